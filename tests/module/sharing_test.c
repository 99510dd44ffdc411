/* Many owners trace at once, and each gets all its own bytes and nobody else's. */
#include "module/tests.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	PROCESSES = 4,
	THREADS = 2,
	MEMBERS = PROCESSES * THREADS,
	FIRST_USER = 1000,
	LEGS = 3,
	PATIENCE_MS = 200000,
};

/* Lives in memory that all the processes share. */
struct crowd {
	thread_work *work;
	uint64_t regions; /* for each member */
	bool meets;	  /* inside the first region */
	bool overwrites;
	uint64_t flood_hops; /* what the first member adds to each region */

	pthread_barrier_t meeting;
	atomic_int inside, most_inside;
	atomic_int members_with_gaps;
};

struct household {
	struct crowd *crowd;
	int first_member;
};

static bool run_member(void *context, int thread)
{
	struct household *household = context;

	return household->crowd->work(household->crowd, household->first_member + thread);
}

static bool run_household(void *crowd, int process)
{
	struct household household = {crowd, process * THREADS};

	return setuid(FIRST_USER + process % 2) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0 &&
	       count_failures_on_threads(THREADS, run_member, &household) == 0;
}

/* Asserts that every member succeeds. */
static void run_crowd(struct crowd *plan)
{
	struct crowd *crowd = mmap(NULL, sizeof *crowd, PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_barrierattr_t shared;
	pid_t children[PROCESSES];
	int failures = 0;

	assert_ptr_not_equal(crowd, MAP_FAILED);
	*crowd = *plan;
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&crowd->meeting, &shared, MEMBERS);
	for (int i = 0; i < PROCESSES; i++)
		children[i] = start_child(run_household, crowd, i);
	for (int i = 0; i < PROCESSES; i++)
		failures += wait_for(children[i]) != 0;
	*plan = *crowd;
	munmap(crowd, sizeof *crowd);
	assert_int_equal(failures, 0);
}

static void enter_region(struct crowd *crowd, uint64_t region)
{
	int inside = ++crowd->inside;

	for (int most = crowd->most_inside; most < inside;)
		atomic_compare_exchange_weak(&crowd->most_inside, &most, inside);
	if (crowd->meets && region == 0)
		pthread_barrier_wait(&crowd->meeting);
}

/* Members follow each other onto every CPU, and so use each other's trace IDs. */
static void make_way(int member, uint64_t region, int leg)
{
	if (leg == 0)
		move_to_cpu((member + region) % cpu_count());
	else
		sched_yield();
}

static uint64_t leg_length(int member, uint64_t region)
{
	return 4 * (1 + (member * 37 + region * 11) % 64);
}

static bool walk_in_region(struct crowd *crowd, struct cstrace *tracer, int member, uint64_t region)
{
	uint64_t first_seed = region * MEMBERS + member + 1, seed = first_seed;
	struct cstrace_trace *trace;
	int error = cstrace_begin(tracer);

	enter_region(crowd, region);
	for (int leg = 0; leg < LEGS; leg++) {
		seed = walk(seed, leg_length(member, region));
		make_way(member, region, leg);
	}
	crowd->inside--;
	if (!error)
		error = cstrace_end(tracer, &trace);
	return is_whole_walk(error ? (struct summary){.error = error}
				   : summarise(trace, first_seed),
			     LEGS * leg_length(member, region));
}

static bool walk_in_regions(void *context, int member)
{
	struct crowd *crowd = context;
	struct cstrace *tracer;
	bool whole = true;

	if (cstrace_open(&tracer, OPTIONS(.wait_ms = PATIENCE_MS)) ||
	    cstrace_filter_function(tracer, "walk")) {
		fprintf(stderr, "%s\n", cstrace_error());
		return false;
	}
	for (uint64_t region = 0; region < crowd->regions && whole; region++)
		whole = walk_in_region(crowd, tracer, member, region);
	cstrace_close(tracer);
	return whole;
}

static bool hop_in_regions(void *context, int member)
{
	struct crowd *crowd = context;
	struct owner owner;

	owner_open(&owner, member, 2 * MIB, crowd->overwrites);
	for (uint64_t region = 0; region < crowd->regions; region++) {
		owner_enable(&owner, true);
		enter_region(crowd, region);
		for (int leg = 0; leg < LEGS; leg++) {
			owner_hop(&owner, leg_length(member, region));
			make_way(member, region, leg);
		}
		if (member == 0 && crowd->flood_hops)
			owner_hop(&owner, crowd->flood_hops);
		crowd->inside--;
		owner_enable(&owner, false);
		owner_search(&owner);
	}
	owner_close(&owner);
	crowd->members_with_gaps += owner.found.partial && owner.found.barriers;
	if (crowd->flood_hops && owner.found.partial)
		return holds_only_its_own(&owner);
	return holds_all_its_own(&owner);
}

static void without_the_module_regions_take_turns(void **state)
{
	struct crowd crowd = {.work = walk_in_regions, .regions = amount(3, 100)};

	(void)state;
	use_stock_driver();
	if (!regions_take_turns())
		skip();
	run_crowd(&crowd);
	assert_int_equal(crowd.most_inside, 1);
}

static void assert_crowd_is_served(struct crowd crowd)
{
	use_module("");
	run_crowd(&crowd);
	assert_int_equal(crowd.most_inside, MEMBERS);
	assert_int_equal(sink_count_of("wraps") + sink_count_of("faults"), 0);
}

static void with_it_they_run_at_once_and_are_exact(void **state)
{
	(void)state;
	assert_crowd_is_served((struct crowd){
		.work = walk_in_regions, .regions = amount(400, 10000) / MEMBERS, .meets = true});
}

static void no_ring_holds_anothers_bytes(void **state)
{
	(void)state;
	assert_crowd_is_served((struct crowd){
		.work = hop_in_regions, .regions = amount(200, 10000) / MEMBERS, .meets = true});
}

static void nor_does_an_overwriting_ring(void **state)
{
	(void)state;
	assert_crowd_is_served((struct crowd){.work = hop_in_regions,
					      .regions = amount(10, 250),
					      .meets = true,
					      .overwrites = true});
}

static void nor_any_ring_when_the_etr_wraps(void **state)
{
	struct crowd crowd = {.work = hop_in_regions,
			      .regions = amount(20, 500),
			      .meets = true,
			      .flood_hops = 40 * KIB / BYTES_PER_HOP};

	(void)state;
	use_module("buffer_kb=16" NO_TIMER);
	run_crowd(&crowd);
	assert_true(sink_count_of("wraps") > 0);
	assert_true(crowd.members_with_gaps > 0);
	assert_int_equal(sink_count_of("faults"), 0);
}

int test_sharing(void)
{
	const struct CMUnitTest sharing[] = {
		board_test(without_the_module_regions_take_turns),
		board_test(with_it_they_run_at_once_and_are_exact),
		board_test(no_ring_holds_anothers_bytes),
		board_test(nor_does_an_overwriting_ring),
		board_test(nor_any_ring_when_the_etr_wraps),
	};

	return run_tests_on_board(sharing);
}
