/* Regions larger than the ring are whole while the helper keeps up, and have gaps otherwise. */
#include "capture/support.h"

#include "truth.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SAVED "/dev/shm/long.data"

enum {
	STEPS_IN_A_MEGABYTE = 200000,
	FEW_STEPS = 100,
};

typedef struct summary long_region(struct cstrace *tracer, uint64_t seed, uint64_t steps);

static void assert_can_be_whole(long_region *region, struct cstrace *tracer, uint64_t steps)
{
	struct summary summary;
	int attempts = 0;

	do
		summary = region(tracer, ++attempts, steps);
	while (summary.causes == 1 << CSTRACE_GAP_BUFFER_FULL &&
	       attempts < ATTEMPTS_ON_A_BUSY_HOST);
	assert_true(is_whole_walk(summary, steps));
	print_message("%" PRIu64 " branches, whole at attempt %d\n", summary.walk.branches,
		      attempts);
}

static void through_the_default_ring(void **state)
{
	(void)state;
	assert_can_be_whole(trace_walk, open_for_walk(NULL),
			    amount(4 * STEPS_IN_A_MEGABYTE, 100000000 / BRANCHES_PER_STEP + 1));
}

struct follower {
	pthread_t thread;
	struct cstrace_trace *trace;
	struct summary summary;
};

static void *read_as_it_comes(void *argument)
{
	struct follower *follower = argument;

	follower->summary = summarise(follower->trace, follower->summary.walk.seed);
	return NULL;
}

static void walk_while(void *(*consume)(void *), struct follower *follower, struct cstrace *tracer,
		       uint64_t steps)
{
	uint64_t seed = follower->summary.walk.seed;

	assert_ok(cstrace_follow(tracer, &follower->trace));
	pthread_create(&follower->thread, NULL, consume, follower);
	assert_ok(cstrace_begin(tracer));
	walk(seed, steps);
	assert_ok(cstrace_end(tracer, NULL));
	pthread_join(follower->thread, NULL);
}

static struct summary follow_walk(struct cstrace *tracer, uint64_t seed, uint64_t steps)
{
	struct follower follower = {.summary.walk.seed = seed};

	walk_while(read_as_it_comes, &follower, tracer, steps);
	return follower.summary;
}

static void to_a_consumer(void **state)
{
	(void)state;
	assert_can_be_whole(follow_walk, open_for_walk(OPTIONS(.buffer_size = 512 * KIB)),
			    2 * STEPS_IN_A_MEGABYTE);
}

static void *save_as_it_comes(void *argument)
{
	struct follower *follower = argument;

	follower->summary.error = cstrace_save(follower->trace, SAVED);
	cstrace_trace_free(follower->trace);
	return NULL;
}

static struct summary save_and_load_walk(struct cstrace *tracer, uint64_t seed, uint64_t steps)
{
	struct follower follower = {.summary.walk.seed = seed};
	struct cstrace_trace *loaded;

	walk_while(save_as_it_comes, &follower, tracer, steps);
	assert_int_equal(follower.summary.error, 0);
	assert_ok(cstrace_load(&loaded, SAVED, NULL));
	return summarise(loaded, seed);
}

static void to_a_file(void **state)
{
	uint64_t steps = amount(STEPS_IN_A_MEGABYTE, 100000000 / BRANCHES_PER_STEP + 1);
	struct stat saved;

	(void)state;
	assert_can_be_whole(save_and_load_walk,
			    open_for_walk(OPTIONS(.buffer_size = amount(512 * KIB, 0))), steps);
	assert_int_equal(stat(SAVED, &saved), 0);
	unlink(SAVED);

	/* The walk is as hard on the ring as real code. */
	double bytes_per_branch = (double)saved.st_size / (double)(steps * BRANCHES_PER_STEP);

	print_message("%.2f bytes a branch\n", bytes_per_branch);
	assert_true(bytes_per_branch >= 0.6);
}

/* The limit is far below the trace, so this passes only if bytes are freed as they are read. */
static void a_consumer_frees_what_it_has_read(void **state)
{
	struct cstrace *tracer = open_for_walk(OPTIONS(.trace_limit = 64 * KIB));
	struct walk_check check = {.seed = 1};
	struct cstrace_trace *trace;
	struct cstrace_branch record;
	uint64_t seed = 1, legs = 20, steps = 2000;

	(void)state;
	assert_ok(cstrace_follow(tracer, &trace));
	assert_fails(cstrace_follow(tracer, &(struct cstrace_trace *){0}), EALREADY, "followed");
	assert_ok(cstrace_begin(tracer));
	for (uint64_t leg = 0; leg < legs; leg++) {
		seed = walk(seed, steps);
		while (check.branches < leg * steps * BRANCHES_PER_STEP) {
			assert_int_equal(cstrace_read(trace, &record, 1), 1);
			walk_check_record(&check, &record);
			assert_true(record.kind != CSTRACE_GAP && !check.wrong);
		}
	}
	assert_fails(cstrace_rewind(trace), ESPIPE, "cannot be rewound");
	cstrace_trace_free(trace); /* before the region ends */
	walk(seed, steps);
	assert_ok(cstrace_end(tracer, NULL));
}

static void a_followed_region_that_is_cancelled_is_cut_short(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	struct cstrace_trace *trace;

	(void)state;
	assert_ok(cstrace_follow(tracer, &trace));
	assert_ok(cstrace_begin(tracer));
	walk(1, FEW_STEPS);
	cstrace_cancel(tracer);
	assert_gap(summarise(trace, 1), CSTRACE_GAP_CUT_SHORT, "cancelled");
}

static void starve_helper(struct cstrace *tracer, int cpu)
{
	cpu_set_t cpus;

	assert_ok(cstrace_prepare(tracer));

	int helper = idle_helper_tid();

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	move_to_cpu(cpu);
	assert_int_equal(sched_setaffinity(helper, sizeof cpus, &cpus), 0);
	assert_int_equal(sched_setscheduler(helper, SCHED_IDLE, &(struct sched_param){0}), 0);
}

/* The kernel treats an overflow differently on CPU 0. */
static void a_starved_helper_leaves_a_gap_and_tracing_goes_on(void **state)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		struct cstrace *tracer = open_for_walk(OPTIONS(.buffer_size = 16 * KIB));
		struct cstrace_trace *trace;

		starve_helper(tracer, cpu);
		assert_ok(cstrace_begin(tracer));
		walk(1, STEPS_IN_A_MEGABYTE);
		for (int i = 0; i < 5; i++)
			wait_for_helper();
		walk(1, FEW_STEPS);
		assert_ok(cstrace_end(tracer, &trace));

		struct summary summary = summarise(trace, 1);

		assert_gap(summary, CSTRACE_GAP_BUFFER_FULL, "buffer_size");
		assert_true(summary.branches_after_gaps > FEW_STEPS * BRANCHES_PER_STEP);
		assert_recovered(tracer);
		clean_up(state);
	}
}

/* Around the ring's size lie all the ways of just fitting and just not. */
static void every_overflow_is_told(void **state)
{
	struct cstrace *tracer = open_for_walk(OPTIONS(.buffer_size = 8 * KIB));
	int whole = 0, gapped = 0;

	(void)state;
	starve_helper(tracer, 1);
	for (uint64_t steps = 1000; steps < 4000; steps += amount(40, 1)) {
		struct summary summary = trace_walk(tracer, steps, steps);

		assert_whole_or_gap(summary, steps, CSTRACE_GAP_BUFFER_FULL, "buffer_size");
		*(summary.gaps ? &gapped : &whole) += 1;
		assert_recovered(tracer);
	}
	assert_true(whole && gapped);
}

static bool bounce(void *pipes, int index)
{
	int(*ends)[2] = pipes;
	char byte = 0;

	for (int i = 0; i < 1000; i++)
		if (write(ends[index][1], &byte, 1) != 1 || read(ends[!index][0], &byte, 1) != 1)
			return false;
	return true;
}

static void *bounce_back(void *pipes)
{
	bounce(pipes, 1);
	return NULL;
}

static void a_storm_of_context_switches_is_whole_or_told(void **state)
{
	struct cstrace *tracer = open_for_walk(OPTIONS(.buffer_size = 256 * KIB));
	struct cstrace_trace *trace;
	pthread_t partner;
	int pipes[2][2];

	(void)state;
	assert_true(pipe(pipes[0]) == 0 && pipe(pipes[1]) == 0);
	starve_helper(tracer, 1);
	pthread_create(&partner, NULL, bounce_back, pipes);
	assert_ok(cstrace_begin(tracer));
	assert_true(bounce(pipes, 0));
	walk(1, FEW_STEPS);
	assert_ok(cstrace_end(tracer, &trace));
	pthread_join(partner, NULL);

	struct summary summary = summarise(trace, 1);

	assert_whole_or_gap(summary, FEW_STEPS, CSTRACE_GAP_RECORDS_LOST, "switched too often");
	assert_recovered(tracer);
}

static void past_the_trace_limit_is_a_gap(void **state)
{
	struct cstrace *tracer = open_for_walk(OPTIONS(.trace_limit = 16 * KIB));

	(void)state;
	assert_gap(trace_walk(tracer, 1, STEPS_IN_A_MEGABYTE / 10), CSTRACE_GAP_BUFFER_FULL,
		   "trace_limit");
	assert_recovered(tracer);
}

static void a_fifo_overflow_is_a_gap(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);

	(void)state;
	board_set_overflow(1000);

	struct summary summary = trace_walk(tracer, 1, 1000);

	board_set_overflow(0);
	assert_gap(summary, CSTRACE_GAP_FIFO_OVERFLOW, "FIFO");
	assert_recovered(tracer);
}

static void assert_switching_off_is_told(bool switches_on_again)
{
	struct cstrace *tracer = open_for_walk(NULL);
	struct cstrace_trace *trace;

	assert_ok(cstrace_begin(tracer));
	walk(1, FEW_STEPS);
	prctl(PR_TASK_PERF_EVENTS_DISABLE, 0, 0, 0, 0);
	walk(1, FEW_STEPS);
	if (switches_on_again)
		prctl(PR_TASK_PERF_EVENTS_ENABLE, 0, 0, 0, 0);
	walk(1, FEW_STEPS);
	assert_ok(cstrace_end(tracer, &trace));
	assert_gap(summarise(trace, 1), CSTRACE_GAP_CUT_SHORT, "prctl");
	assert_recovered(tracer);
}

static void an_event_that_is_switched_off_unannounced_is_a_gap(void **state)
{
	(void)state;
	assert_switching_off_is_told(false);
}

static void trace_lost_while_an_event_was_off_is_a_gap(void **state)
{
	(void)state;
	assert_switching_off_is_told(true);
}

static void an_event_that_is_switched_on_between_regions_does_no_harm(void **state)
{
	struct cstrace *tracer = open_for_walk(OPTIONS(.buffer_size = 64 * KIB));

	(void)state;
	assert_recovered(tracer);
	prctl(PR_TASK_PERF_EVENTS_ENABLE, 0, 0, 0, 0);
	walk(1, STEPS_IN_A_MEGABYTE / 8);
	assert_recovered(tracer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		board_test(through_the_default_ring),
		board_test(to_a_consumer),
		board_test(to_a_file),
		board_test(a_consumer_frees_what_it_has_read),
		board_test(a_followed_region_that_is_cancelled_is_cut_short),
		board_test(a_starved_helper_leaves_a_gap_and_tracing_goes_on),
		board_test(every_overflow_is_told),
		board_test(a_storm_of_context_switches_is_whole_or_told),
		board_test(past_the_trace_limit_is_a_gap),
		board_test(a_fifo_overflow_is_a_gap),
		board_test(an_event_that_is_switched_off_unannounced_is_a_gap),
		board_test(trace_lost_while_an_event_was_off_is_a_gap),
		board_test(an_event_that_is_switched_on_between_regions_does_no_harm),
	};

	return run_tests_on_board(tests);
}
