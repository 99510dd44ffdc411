/* Owners, CPUs and the module come and go. The board fails the run on any kernel warning. */
#include "module/bystander.h"
#include "module/tests.h"

#include "hardware/sysfs.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#define CPU_3_ONLINE "/sys/devices/system/cpu/cpu3/online"

/* Stays on the CPU for several of the module's ticks. */
static void hop_for_a_while(struct owner *owner)
{
	for (uint64_t end = clock_now() + 10 * MILLISECOND; clock_now() < end;)
		owner_hop(owner, 4);
}

static bool hop_until_killed(void *pipe_ends, int index)
{
	struct owner owner;

	move_to_cpu(index % cpu_count());
	owner_open(&owner, 0, 64 * KIB, index % 2);
	owner_enable(&owner, true);
	if (write(((int *)pipe_ends)[1], "", 1) != 1)
		return false;
	for (;;)
		hop_for_a_while(&owner);
}

static void an_owner_is_killed_inside_a_region(void **state)
{
	int pipe_ends[2];
	char ready;

	(void)state;
	use_module("buffer_kb=16384");
	assert_int_equal(pipe(pipe_ends), 0);
	bystander_start();
	for (uint64_t i = 0; i < amount(4, 100); i++) {
		pid_t child = start_child(hop_until_killed, pipe_ends, i);

		assert_int_equal(read(pipe_ends[0], &ready, 1), 1);
		usleep(2000);
		kill(child, SIGKILL);
		assert_int_equal(wait_for(child), SIGKILL);
	}
	close(pipe_ends[0]);
	close(pipe_ends[1]);
	assert_true(is_whole_walk(bystander_finish(), BYSTANDER_STEPS));
}

static void a_cpu_goes_offline_under_its_owners(void **state)
{
	struct cstrace_trace *trace;
	uint64_t seed = 1, rounds = amount(2, 20);

	(void)state;
	use_module("");

	struct cstrace *tracer = open_for_walk(NULL);

	bystander_start();
	assert_ok(cstrace_begin(tracer));
	for (uint64_t i = 0; i < rounds; i++) {
		move_to_cpu(3);
		seed = walk(seed, 100);
		assert_int_equal(write_text(CPU_3_ONLINE, "0"), 0);
		seed = walk(seed, 100);
		assert_int_equal(write_text(CPU_3_ONLINE, "1"), 0);
	}
	assert_ok(cstrace_end(tracer, &trace));
	assert_true(is_whole_walk(bystander_finish(), BYSTANDER_STEPS));
	assert_true(is_whole_walk(summarise(trace, 1), rounds * 200));
}

/* Unlike a thread's event, this one is still running when its CPU is taken down. */
static void a_cpu_goes_offline_under_a_cpu_wide_event(void **state)
{
	struct ring ring;

	(void)state;
	use_module("");

	int fd = open_event(-1, 3, false);

	assert_int_equal(ring_map(&ring, fd, 64 * KIB, true, false), 0);
	assert_int_equal(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0), 0);
	assert_int_equal(write_text(CPU_3_ONLINE, "0"), 0);
	usleep(5000); /* several of the module's ticks */
	assert_int_equal(write_text(CPU_3_ONLINE, "1"), 0);
	for (uint64_t end = clock_now() + PATIENCE; !ring_head(&ring) && clock_now() < end;)
		usleep(1000);
	assert_true(ring_head(&ring) > 0);
	ring_unmap(&ring);
	close(fd);
	assert_recovered(open_for_walk(NULL));
}

static void an_owner_mistreats_its_ring(void **state)
{
	static const uint64_t tails[] = {1, UINT64_MAX, 1ULL << 63, 64 * KIB + 7, 0};
	struct owner owner;

	(void)state;
	use_module("buffer_kb=16384");
	bystander_start();
	for (size_t i = 0; i < sizeof tails / sizeof *tails; i++) {
		owner_open(&owner, 0, 64 * KIB, false);
		owner_enable(&owner, true);
		ring_free_to(&owner.ring, tails[i]);
		hop_for_a_while(&owner);
		ring_unmap(&owner.ring);
		hop_for_a_while(&owner);
		close(owner.fd);
	}
	assert_true(is_whole_walk(bystander_finish(), BYSTANDER_STEPS));
}

static bool sleep_until_killed(void *unused, int index)
{
	(void)unused, (void)index;
	return pause();
}

static bool spin_until_killed(void *spins, int cpu)
{
	move_to_cpu(cpu);
	for (;;)
		++*(atomic_ulong *)spins;
	return false;
}

static void wait_until_it_runs(atomic_ulong *spins)
{
	for (int i = 0; i < 10; i++)
		for (unsigned long before = *spins; *spins == before;)
			usleep(2000);
}

/* Perf stops an event whose output moves, but not the copies that children have inherited. */
static void output_moves_under_a_running_child(void **state)
{
	atomic_ulong *spins = mmap(NULL, sizeof *spins, PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t children[3];
	struct ring rings[2];
	int holders[2];

	(void)state;
	use_module("");
	move_to_cpu(1);
	for (int i = 0; i < 2; i++) {
		children[i] = start_child(sleep_until_killed, NULL, i);
		holders[i] = open_event(children[i], 3, false);
		assert_int_equal(ring_map(&rings[i], holders[i], 64 * KIB, true, false), 0);
	}

	int fd = open_event(0, 3, true);

	assert_int_equal(ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, holders[0]), 0);
	assert_int_equal(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0), 0);
	children[2] = start_child(spin_until_killed, spins, 3);
	wait_until_it_runs(spins);
	assert_int_equal(ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, holders[1]), 0);
	wait_until_it_runs(spins);
	for (int i = 0; i < 3; i++) {
		kill(children[i], SIGKILL);
		assert_int_equal(wait_for(children[i]), SIGKILL);
	}
	for (int i = 0; i < 2; i++) {
		ring_unmap(&rings[i]);
		close(holders[i]);
	}
	close(fd);
	munmap(spins, sizeof *spins);
	assert_recovered(open_for_walk(NULL));
}

static void unloading_is_refused_while_in_use(void **state)
{
	(void)state;
	use_module("");
	bystander_start();

	int code = unload("cstrace_sink");

	assert_true(is_whole_walk(bystander_finish(), BYSTANDER_STEPS));
	assert_int_equal(code, EWOULDBLOCK);
}

static void a_session_through_sysfs_is_refused(void **state)
{
	(void)state;
	use_module("");
	assert_int_equal(write_text(CORESIGHT "cstrace_sink0/enable_sink", "1"), 0);
	assert_int_equal(write_text(CORESIGHT "etm0/enable_source", "1"), EOPNOTSUPP);
	assert_int_equal(write_text(CORESIGHT "cstrace_sink0/enable_sink", "0"), 0);
}

static void bad_parameters_are_refused(void **state)
{
	static const char *const bad[] = {"buffer_kb=8", "buffer_kb=100", "buffer_kb=131072",
					  "drain_us=0"};

	(void)state;
	use_stock_driver();
	assert_int_equal(load_module(all_etrs()), EBUSY);
	use_no_driver();
	assert_int_equal(load_module(""), EINVAL);
	assert_int_equal(load_module(PATH_OF("%s,no-such.etr", all_etrs())), ENODEV);
	for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
		assert_int_equal(load_module(PATH_OF("%s %s", all_etrs(), bad[i])), EINVAL);
}

static void load_and_trace(void)
{
	struct owner owner;

	use_module("");
	owner_open(&owner, 0, 16 * KIB, false);
	owner_enable(&owner, true);
	owner_hop(&owner, 100);
	owner_close(&owner);
	assert_true(holds_all_its_own(&owner));
}

static int64_t free_memory(void)
{
	struct sysinfo system;

	sysinfo(&system);
	return (int64_t)system.freeram * system.mem_unit;
}

static void reloading_leaks_nothing_and_the_stock_driver_works_again(void **state)
{
	(void)state;
	load_and_trace();

	int64_t before = free_memory(), cycles = amount(10, 50);

	for (int i = 0; i < cycles; i++)
		load_and_trace();
	/* Each CPU keeps some free pages uncounted, so only a loss of buffers would show. */
	assert_true(before - free_memory() < cycles * sink_count_of("buffer_size") / 2);
	use_stock_driver();
	assert_recovered(open_for_walk(NULL));
}

int test_lifecycle(void)
{
	const struct CMUnitTest lifecycle[] = {
		board_test(an_owner_is_killed_inside_a_region),
		board_test(a_cpu_goes_offline_under_its_owners),
		board_test(a_cpu_goes_offline_under_a_cpu_wide_event),
		board_test(an_owner_mistreats_its_ring),
		board_test(output_moves_under_a_running_child),
		board_test(unloading_is_refused_while_in_use),
		board_test(a_session_through_sysfs_is_refused),
		board_test(bad_parameters_are_refused),
		board_test(reloading_leaks_nothing_and_the_stock_driver_works_again),
	};

	return run_tests_on_board(lifecycle);
}
