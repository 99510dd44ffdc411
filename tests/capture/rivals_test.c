/* What an administrator or another tool does to the machine. The program starts as root, to do
 * those things, but traces as an ordinary user. */
#include "capture/support.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEVICES "/sys/bus/coresight/devices/"
#define PARANOID "/proc/sys/kernel/perf_event_paranoid"
#define CPU2_ONLINE "/sys/devices/system/cpu/cpu2/online"

enum {
	ORDINARY_USER = 1000,
	STEPS = 100,
	RIVAL_CPU = 3,
};

static void write_as_root(const char *path, const char *text)
{
	assert_int_equal(seteuid(0), 0);

	int code = write_text(path, text);

	assert_int_equal(seteuid(ORDINARY_USER), 0);
	if (code)
		fail_msg("cannot write %s to %s: %s", text, path, strerror(code));
}

static void no_permission(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL), *refused;
	char *report;

	(void)state;
	write_as_root(PARANOID, "3");
	assert_fails(cstrace_open(&refused, OPTIONS(.flags = CSTRACE_RETURN_STACK)), EACCES,
		     "sysctl kernel.perf_event_paranoid=2");
	assert_int_equal(cstrace_diagnose(NULL, &report), 1);
	assert_contains(report, "perf_event_paranoid is 3");
	free(report);
	assert_fails(cstrace_begin(tracer), EACCES, "perf_event_paranoid");
	write_as_root(PARANOID, "2");
	assert_recovered(tracer);
}

static void hold_sink_through_sysfs(const char *value)
{
	write_as_root(DEVICES "tmc_etr0/enable_sink", value);
	write_as_root(DEVICES "etm3/enable_source", value);
}

static void sysfs_holds_the_sink(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);

	(void)state;
	for (int cpu = 0; cpu < 2; cpu++) {
		move_to_cpu(cpu);
		hold_sink_through_sysfs("1");

		struct summary first = trace_walk(tracer, 1, STEPS);
		struct summary second = trace_walk(tracer, 1, STEPS);

		hold_sink_through_sysfs("0");
		assert_gap(first, CSTRACE_GAP_SINK_BUSY, "tmc_etr0/enable_sink");
		assert_gap(second, CSTRACE_GAP_SINK_BUSY, "tmc_etr0/enable_sink");
		assert_recovered(tracer);
	}
}

static void tracing_resumes_when_the_sink_is_let_go(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	struct cstrace_trace *trace;

	(void)state;
	move_to_cpu(1);
	hold_sink_through_sysfs("1");
	assert_ok(cstrace_begin(tracer));
	hold_sink_through_sysfs("0");

	/* The trace has a gap for each time that the helper restarted it, and then no more. */
	for (int i = 0; i < 20; i++)
		wait_for_helper();
	walk(1, STEPS);
	assert_ok(cstrace_end(tracer, &trace));

	struct summary summary = summarise(trace, 1);

	assert_gap(summary, CSTRACE_GAP_SINK_BUSY, "held the sink");
	assert_true(summary.branches_after_gaps > STEPS * BRANCHES_PER_STEP);
}

/* Holds the sink about half of the time. */
static int be_the_rival(void)
{
	move_to_cpu(RIVAL_CPU);
	if (write(STDOUT_FILENO, "", 1) != 1)
		return 1;
	for (char byte; read(STDIN_FILENO, &byte, 1) < 0; usleep(1000))
		walk(1, 100 * STEPS);
	return 0;
}

static pid_t start_perf_record(int *stop_fd)
{
	int to_rival[2], from_rival[2];
	char program[PATH_MAX] = "", byte;

	assert_true(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
	assert_int_equal(pipe2(to_rival, O_NONBLOCK | O_CLOEXEC), 0);
	assert_int_equal(pipe(from_rival), 0);

	pid_t perf = fork();

	if (perf == 0) {
		dup2(to_rival[0], STDIN_FILENO);
		dup2(from_rival[1], STDOUT_FILENO);
		if (seteuid(0) == 0 && setuid(ORDINARY_USER) == 0)
			execlp("perf", "perf", "record", "-q", "-B", "-N", "--synth=no",
			       "--no-bpf-event", "-e", "cs_etm//u", "--per-thread", "-o",
			       "/dev/null", program, "--rival", NULL);
		_exit(1);
	}
	close(to_rival[0]);
	close(from_rival[1]);
	assert_int_equal(read(from_rival[0], &byte, 1), 1);
	close(from_rival[0]);
	*stop_fd = to_rival[1];
	return perf;
}

static void perf_record_competes_for_the_sink(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	uint64_t whole = 0, busy = 0;
	int stop_fd;
	pid_t perf = start_perf_record(&stop_fd);

	(void)state;
	move_to_cpu(1);
	while (whole + busy < amount(100, 16000) || (!busy && whole < 20000)) {
		struct cstrace_trace *trace;

		assert_ok(cstrace_begin(tracer));

		uint64_t seed = walk(1, STEPS);

		usleep(200);
		walk(seed, STEPS);
		assert_ok(cstrace_end(tracer, &trace));

		struct summary summary = summarise(trace, 1);

		assert_whole_or_gap(summary, 2 * STEPS, CSTRACE_GAP_SINK_BUSY, "perf record");
		*(summary.gaps ? &busy : &whole) += 1;
	}
	close(stop_fd);
	assert_int_equal(wait_for(perf), 0);
	print_message("%zu whole, %zu told of a busy sink\n", (size_t)whole, (size_t)busy);
	assert_true(busy > 0);
	assert_recovered(tracer);
}

static void the_cpu_goes_offline_under_a_region(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	struct cstrace_trace *trace;

	(void)state;
	move_to_cpu(2);
	assert_ok(cstrace_begin(tracer));

	uint64_t seed = walk(1, STEPS);

	write_as_root(CPU2_ONLINE, "0");
	seed = walk(seed, STEPS);
	write_as_root(CPU2_ONLINE, "1");
	move_to_cpu(2);
	walk(seed, STEPS);
	assert_ok(cstrace_end(tracer, &trace));
	assert_true(is_whole_walk(summarise(trace, 1), 3 * STEPS));
	assert_recovered(tracer);
}

static void a_cpu_comes_online_after_the_tracer_is_opened(void **state)
{
	(void)state;
	write_as_root(CPU2_ONLINE, "0");

	struct cstrace *tracer = open_for_walk(NULL);

	write_as_root(CPU2_ONLINE, "1");
	move_to_cpu(2);
	assert_true(is_whole_walk(trace_walk(tracer, 1, STEPS), STEPS));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		board_test(no_permission),
		board_test(sysfs_holds_the_sink),
		board_test(tracing_resumes_when_the_sink_is_let_go),
		board_test(perf_record_competes_for_the_sink),
		board_test(the_cpu_goes_offline_under_a_region),
		board_test(a_cpu_comes_online_after_the_tracer_is_opened),
	};

	if (argc > 1 && strcmp(argv[1], "--rival") == 0)
		return be_the_rival();
	if (seteuid(ORDINARY_USER) != 0) {
		perror("run this with cstrace-board --root");
		return 1;
	}
	return run_tests_on_board(tests);
}
