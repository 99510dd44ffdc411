/* cstrace doctor: describes the machine, and then tries the library on it. */
#include "base/clock.h"
#include "base/util.h"
#include "cli/command.h"

#include <argp.h>
#include <cstrace.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	SHORT_REGION_CALLS = 1000,
	LONG_REGION_CALLS = 2000000,
	TIMED_REGIONS = 201,
	BATCH_SIZE = 1024,
	SLEEP_MICROSECONDS = 2000,
	PROBLEM_SIZE = 1024,
	OPTION_ROOT = 0x100,
};

static const struct argp_option options[] = {
	{"root", OPTION_ROOT, "DIR", 0,
	 "Describe the machine whose /sys and /proc/sys are copied under DIR, with no self-test",
	 0},
	{0},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	if (key != OPTION_ROOT)
		return ARGP_ERR_UNKNOWN;
	*(char **)state->input = argument;
	return 0;
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Say what CoreSight hardware this machine has, what stands in the way of tracing "
	       "and how to mend it. Then trace a known pattern on each CPU, and time an empty "
	       "region.\v"
	       "Exit status: 0 all is well; 1 tracing works, but not everywhere or not whole; "
	       "2 it does not work.",
};

static volatile unsigned heads_seen, tails_seen;

__attribute__((noinline)) static void heads(void)
{
	heads_seen++;
}

__attribute__((noinline)) static void tails(void)
{
	tails_seen++;
}

static void (*const volatile sides[])(void) = {heads, tails};

/* The Thue-Morse sequence, in which a lost or repeated stretch shows. */
static void (*side_for(uint64_t toss))(void)
{
	return sides[__builtin_parityll(toss)];
}

static void toss_coins(void *count)
{
	uint64_t tosses = *(uint64_t *)count;

	for (uint64_t toss = 0; toss < tosses; toss++) {
		if (toss == tosses / 2)
			usleep(SLEEP_MICROSECONDS);
		side_for(toss)();
	}
}

/* NULL if the trace is exact. */
static const char *find_problem(struct cstrace_trace *trace, uint64_t tosses)
{
	static char problem[PROBLEM_SIZE];
	struct cstrace_branch batch[BATCH_SIZE];
	uint64_t seen = 0;
	ssize_t count;

	while ((count = cstrace_read(trace, batch, BATCH_SIZE)) > 0) {
		for (const struct cstrace_branch *record = batch; record < batch + count;
		     record++) {
			bool is_toss =
				record->kind == CSTRACE_INDIRECT_CALL &&
				(record->to == (uintptr_t)heads || record->to == (uintptr_t)tails);

			if (record->kind == CSTRACE_GAP) {
				snprintf(problem, sizeof problem,
					 "a gap after %" PRIu64 " calls: %s", seen,
					 cstrace_explain_gap(trace, record));
				return problem;
			}
			if (is_toss && record->to != (uintptr_t)side_for(seen++))
				return "WRONG, with no gap; please report this";
		}
	}
	if (count < 0)
		return cstrace_error();
	return seen == tosses ? NULL : "SHORT OR LONG, with no gap; please report this";
}

static bool try_region(struct cstrace *tracer, uint64_t tosses)
{
	struct cstrace_trace *trace;
	const char *problem = cstrace_call(tracer, toss_coins, &tosses, &trace) < 0
				      ? cstrace_error()
				      : find_problem(trace, tosses);

	puts(problem ? problem : "exact");
	cstrace_trace_free(trace);
	return !problem;
}

/* Returns how many CPUs failed, and leaves the thread on those that passed. */
static int try_each_cpu(struct cstrace *tracer, cpu_set_t *passed)
{
	cpu_set_t allowed, one;
	int failures = 0;

	CPU_ZERO(&allowed);
	CPU_ZERO(passed);
	sched_getaffinity(0, sizeof allowed, &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (!CPU_ISSET(cpu, &allowed) || sched_setaffinity(0, sizeof one, &one) != 0)
			continue;
		printf("  CPU %d, %d calls: ", cpu, SHORT_REGION_CALLS);
		if (try_region(tracer, SHORT_REGION_CALLS))
			CPU_SET(cpu, passed);
		else
			failures++;
	}
	sched_setaffinity(0, sizeof *passed, passed);
	return failures;
}

static int compare_times(const void *one, const void *other)
{
	return ORDER(*(const uint64_t *)one, *(const uint64_t *)other);
}

static bool time_empty_regions(struct cstrace *tracer)
{
	uint64_t times[TIMED_REGIONS];

	printf("  Begin and end: ");
	for (size_t i = 0; i < TIMED_REGIONS; i++) {
		uint64_t start = clock_now();

		if (cstrace_begin(tracer) < 0 || cstrace_end(tracer, NULL) < 0) {
			puts(cstrace_error());
			return false;
		}
		times[i] = clock_now() - start;
	}
	qsort(times, TIMED_REGIONS, sizeof *times, compare_times);

	uint64_t median = times[TIMED_REGIONS / 2];

	printf("%.1f microseconds, the median of %d\n", (double)median / MICROSECOND,
	       TIMED_REGIONS);
	return true;
}

static int self_test(void)
{
	struct cstrace *tracer;
	cpu_set_t passed;

	puts("Self-test:");
	if (cstrace_open(&tracer, NULL) < 0) {
		printf("  Cannot start: %s.\n", cstrace_error());
		return STATUS_UNUSABLE;
	}

	int failures = try_each_cpu(tracer, &passed);

	if (CPU_COUNT(&passed)) {
		printf("  A long region, %d calls: ", LONG_REGION_CALLS);
		failures += !try_region(tracer, LONG_REGION_CALLS);
		failures += !time_empty_regions(tracer);
	}
	cstrace_close(tracer);
	if (!CPU_COUNT(&passed))
		return STATUS_UNUSABLE;
	return failures ? STATUS_GAPS : STATUS_WHOLE;
}

int doctor_command(int argc, char **argv)
{
	char *root = NULL, *report;

	argp_parse(&argp, argc, argv, 0, NULL, &root);

	int obstacles = cstrace_diagnose(root, &report);

	if (obstacles < 0)
		return complain("%s", cstrace_error());
	printf("cstrace " CSTRACE_VERSION "\n%s", report);
	free(report);

	int status = root ? STATUS_WHOLE : self_test();

	return MAX(status, obstacles ? STATUS_GAPS : STATUS_WHOLE);
}
