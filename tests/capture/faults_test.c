/* A machine with faults. CPU 1 is a little core, CPU 2 has no tracer, and CPU 3's has no path. An
 * ETF lies before the ETR, and the kernel runs at EL2. */
#include "capture/support.h"

#include <stdlib.h>
#include <unistd.h>

enum {
	LITTLE_CPU = 1,
	CPU_WITHOUT_TRACER,
	CPU_WITHOUT_PATH,
	STEPS = 100,
};

/* Walks on each of three CPUs in turn. */
static struct summary trace_tour(struct cstrace *tracer, int first, int second, int third)
{
	const int cpus[] = {first, second, third};
	struct cstrace_trace *trace;
	uint64_t seed = 1;

	move_to_cpu(first);
	assert_ok(cstrace_begin(tracer));
	for (int i = 0; i < 3; i++) {
		move_to_cpu(cpus[i]);
		seed = walk(seed, STEPS);
	}
	assert_ok(cstrace_end(tracer, &trace));
	return summarise(trace, 1);
}

static void unlike_cores_give_one_trace(void **state)
{
	struct cstrace *tracer = open_for_walk(OPTIONS(.flags = CSTRACE_TIMESTAMPS));

	(void)state;
	/* That makes more ranges than the little core has comparators. */
	assert_ok(cstrace_filter_function(tracer, "trace_tour"));
	assert_ok(cstrace_filter_function(tracer, "usleep"));
	assert_true(is_whole_walk(trace_tour(tracer, 0, LITTLE_CPU, 0), 3 * STEPS));
}

static void an_option_that_one_core_lacks_is_refused(void **state)
{
	struct cstrace *tracer;

	(void)state;
	assert_fails(cstrace_open(&tracer, OPTIONS(.flags = CSTRACE_BRANCH_BROADCAST)), ENOTSUP,
		     "CPU 1's tracer");
	assert_fails(cstrace_open(&tracer, OPTIONS(.flags = CSTRACE_RETURN_STACK)), ENOTSUP,
		     "CSTRACE_RETURN_STACK");
}

static void check_untraced(int cpu, const char *words)
{
	struct cstrace *tracer = open_for_walk(NULL);
	struct summary visit = trace_tour(tracer, 0, cpu, LITTLE_CPU);

	assert_gap(visit, CSTRACE_GAP_UNTRACED_CPU, words);
	assert_int_equal(visit.walk.branches + visit.walk.wrong, 2 * STEPS * BRANCHES_PER_STEP);
	assert_recovered(tracer);
	assert_gap(trace_tour(tracer, cpu, 0, 0), CSTRACE_GAP_UNTRACED_CPU, words);
	assert_recovered(tracer);
	assert_gap(trace_tour(tracer, 0, 0, cpu), CSTRACE_GAP_UNTRACED_CPU, words);
	assert_recovered(tracer);
	assert_gap(trace_tour(tracer, cpu, cpu, cpu), CSTRACE_GAP_UNTRACED_CPU, words);
	assert_recovered(tracer);
}

static void time_on_a_cpu_without_a_tracer_is_a_gap(void **state)
{
	(void)state;
	check_untraced(CPU_WITHOUT_TRACER, "CPU 2 has no tracer");
}

static void time_on_a_cpu_without_a_path_is_a_gap(void **state)
{
	(void)state;
	check_untraced(CPU_WITHOUT_PATH, "CPU 3's tracer, etm3, has no path to a sink");
}

static void all_threads_move_to_a_cpu_that_is_traced(void **state)
{
	struct cstrace *tracer =
		open_for_walk(OPTIONS(.flags = CSTRACE_ALL_THREADS | CSTRACE_ALLOW_ONE_CPU));

	(void)state;
	move_to_cpu(CPU_WITHOUT_PATH);
	assert_true(is_whole_walk(trace_walk(tracer, 1, STEPS), STEPS));
}

static void the_etf_as_a_sink(void **state)
{
	struct cstrace *tracer = open_for_walk(OPTIONS(.sink = "tmc_etf0"));
	const uint64_t many_steps = 100000;

	(void)state;
	assert_true(is_whole_walk(trace_tour(tracer, 0, LITTLE_CPU, 0), 3 * STEPS));

	struct summary summary = trace_walk(tracer, 1, many_steps);

	assert_whole_or_gap(summary, many_steps, CSTRACE_GAP_BUFFER_FULL, "on-chip memory");
	assert_recovered(tracer);
}

static void the_diagnosis_names_the_cpus(void **state)
{
	char *report;

	(void)state;
	assert_int_equal(cstrace_diagnose(NULL, &report), 2);
	assert_contains(report, ", 2 address ranges");
	assert_contains(report, "Obstacle: CPU 2 has no tracer");
	assert_contains(report, "Obstacle: CPU 3's tracer");
	assert_contains(report, "Sink tmc_etf0: on-chip memory, 64 KiB; reached by 2 of 4 CPUs");
	assert_contains(report, "cstrace_sink");
	free(report);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		board_test(unlike_cores_give_one_trace),
		board_test(an_option_that_one_core_lacks_is_refused),
		board_test(time_on_a_cpu_without_a_tracer_is_a_gap),
		board_test(time_on_a_cpu_without_a_path_is_a_gap),
		board_test(all_threads_move_to_a_cpu_that_is_traced),
		board_test(the_etf_as_a_sink),
		board_test(the_diagnosis_names_the_cpus),
	};

	return run_tests_on_board(tests);
}
