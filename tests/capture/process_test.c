/* A region of all threads holds each thread's own path, under that thread's ID. */
#include "capture/support.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	THREADS = 4,
	LEGS = 16,
	STEPS_PER_LEG = 40,
	STEPS_PER_LONG_LEG = 5000,
	BATCH_SIZE = 256,
	ALL_THREADS = CSTRACE_ALL_THREADS | CSTRACE_ALLOW_ONE_CPU,
};

struct runner {
	pthread_t thread;
	_Atomic int tid;
	uint64_t seed;
	uint64_t steps_per_leg;
	pthread_barrier_t *start; /* to wait at, or NULL */
	struct runner *child;	  /* to start, or NULL */
};

static void *run(void *argument)
{
	struct runner *runner = argument;
	uint64_t seed = runner->seed;

	runner->tid = gettid();
	if (runner->start)
		pthread_barrier_wait(runner->start);
	if (runner->child)
		pthread_create(&runner->child->thread, NULL, run, runner->child);
	for (int leg = 0; leg < LEGS; leg++) {
		seed = walk(seed, runner->steps_per_leg);
		if (runner->steps_per_leg == STEPS_PER_LONG_LEG)
			wait_for_helper();
		else if (leg % 2)
			usleep(100);
		else
			sched_yield();
	}
	if (runner->child)
		pthread_join(runner->child->thread, NULL);
	return NULL;
}

enum variant {
	PLAIN,
	NESTED,
	FOLLOWED,
	LIMITED
};

struct reading {
	struct cstrace_trace *trace;
	const struct runner *runners;
	struct summary summaries[THREADS + 1]; /* the last is for any other thread */
	int first_gap, error;
};

static struct summary *summary_of(struct reading *reading, int tid)
{
	int index = 0;

	while (index < THREADS && reading->runners[index].tid != tid)
		index++;
	return &reading->summaries[index];
}

static void *read_by_thread(void *argument)
{
	struct reading *reading = argument;
	struct cstrace_branch batch[BATCH_SIZE];
	ssize_t count;
	int tid = 0;

	for (int i = 0; i < THREADS; i++)
		reading->summaries[i].walk.seed = reading->runners[i].seed;
	while ((count = cstrace_read(reading->trace, batch, BATCH_SIZE)) > 0) {
		for (const struct cstrace_branch *record = batch; record < batch + count;
		     record++) {
			if (record->kind == CSTRACE_THREAD) {
				tid = record->to;
			} else if (record->kind != CSTRACE_GAP) {
				walk_check_record(&summary_of(reading, tid)->walk, record);
				summary_of(reading, tid)->branches += cstrace_is_branch(record);
			} else {
				summary_of(reading, tid)->gaps++;
				reading->first_gap = reading->first_gap ?: record->detail;
			}
		}
	}
	reading->error = count;
	cstrace_trace_free(reading->trace);
	return NULL;
}

/* Returns the cause of the first gap, or 0 after asserting that the trace was exact. If LIMITED,
 * a gap excuses only its own thread. */
static int check_reading(const struct reading *reading, enum variant variant)
{
	const struct summary *summaries = reading->summaries;

	assert_int_equal(reading->error, 0);
	assert_int_equal(summaries[THREADS].branches, 0);
	for (int i = 0; i < THREADS; i++) {
		if (variant == LIMITED ? summaries[i].gaps > 0 : reading->first_gap != 0)
			continue;
		assert_true(is_whole_walk(summaries[i], LEGS * reading->runners[i].steps_per_leg));
		/* The filter lets through nothing but the walks and their returns. */
		assert_int_equal(summaries[i].branches, summaries[i].walk.branches + LEGS);
	}
	return reading->first_gap;
}

/* The first runner is this thread, and the second predates the region. The others start inside it,
 * from those two or, if NESTED, one from the other. */
static int trace_runners(struct cstrace *tracer, uint64_t seed, uint64_t steps_per_leg,
			 enum variant variant)
{
	struct runner runners[THREADS];
	struct reading reading = {.runners = runners};
	pthread_barrier_t start;
	pthread_t follower;

	for (int i = 0; i < THREADS; i++)
		runners[i] = (struct runner){.seed = seed << 8 | i, .steps_per_leg = steps_per_leg};
	pthread_barrier_init(&start, NULL, 2);
	runners[0].start = runners[1].start = &start;
	runners[0].child = &runners[2];
	runners[variant == NESTED ? 2 : 1].child = &runners[3];
	pthread_create(&runners[1].thread, NULL, run, &runners[1]);
	if (variant == FOLLOWED) {
		assert_ok(cstrace_follow(tracer, &reading.trace));
		pthread_create(&follower, NULL, read_by_thread, &reading);
	}
	assert_ok(cstrace_begin(tracer));
	run(&runners[0]);
	pthread_join(runners[1].thread, NULL);
	assert_ok(cstrace_end(tracer, variant == FOLLOWED ? NULL : &reading.trace));
	if (variant == FOLLOWED)
		pthread_join(follower, NULL);
	else
		read_by_thread(&reading);
	return check_reading(&reading, variant);
}

static void present_and_future_threads(void **state)
{
	struct cstrace *tracer = open_for_walk(OPTIONS(.flags = ALL_THREADS));

	(void)state;
	for (uint64_t region = 1; region <= amount(8, 100); region++)
		assert_int_equal(trace_runners(tracer, region, STEPS_PER_LEG, PLAIN), 0);
}

static void threads_of_future_threads(void **state)
{
	struct cstrace *tracer = open_for_walk(OPTIONS(.flags = ALL_THREADS));

	(void)state;
	for (uint64_t region = 1; region <= amount(4, 100); region++) {
		int gap = trace_runners(tracer, region, STEPS_PER_LEG, NESTED);

		if (gap != CSTRACE_GAP_RECORDS_LOST || kernel_is_at_least(6, 12))
			assert_int_equal(gap, 0);
	}
}

static void assert_long_legs_are_exact(size_t buffer_size, enum variant variant)
{
	struct cstrace *tracer =
		open_for_walk(OPTIONS(.flags = ALL_THREADS, .buffer_size = buffer_size));
	int gap = CSTRACE_GAP_BUFFER_FULL;

	for (int attempt = 1; attempt <= ATTEMPTS_ON_A_BUSY_HOST && gap == CSTRACE_GAP_BUFFER_FULL;
	     attempt++)
		gap = trace_runners(tracer, attempt, STEPS_PER_LONG_LEG, variant);
	assert_int_equal(gap, 0);
}

static void more_trace_than_the_rings_hold(void **state)
{
	(void)state;
	assert_long_legs_are_exact(256 * KIB, PLAIN);
}

/* With rings this small, cstrace_sink hands a leg over in several parts. */
static void followed_while_it_runs(void **state)
{
	(void)state;
	assert_long_legs_are_exact(128 * KIB, FOLLOWED);
}

static void each_thread_that_passes_the_trace_limit_has_a_gap(void **state)
{
	struct cstrace *tracer =
		open_for_walk(OPTIONS(.flags = ALL_THREADS, .trace_limit = 4 * KIB));

	(void)state;
	assert_int_equal(trace_runners(tracer, 1, STEPS_PER_LEG, LIMITED), CSTRACE_GAP_BUFFER_FULL);
}

static int allowed_cpu_count(void)
{
	cpu_set_t cpus;

	assert_int_equal(sched_getaffinity(0, sizeof cpus, &cpus), 0);
	return CPU_COUNT(&cpus);
}

static void a_shared_sink_needs_leave_to_use_one_cpu(void **state)
{
	struct cstrace *tracer;
	struct cstrace_trace *trace;

	(void)state;
	if (!regions_take_turns()) {
		tracer = open_for_walk(OPTIONS(.flags = CSTRACE_ALL_THREADS));
		assert_ok(cstrace_begin(tracer));
		assert_int_equal(allowed_cpu_count(), cpu_count());
		return;
	}
	assert_fails(cstrace_open(&tracer, OPTIONS(.flags = CSTRACE_ALL_THREADS)), ENOTSUP,
		     "CSTRACE_ALLOW_ONE_CPU");
	tracer = open_for_walk(OPTIONS(.flags = ALL_THREADS));
	assert_ok(cstrace_begin(tracer));
	assert_int_equal(allowed_cpu_count(), 1);
	assert_ok(cstrace_end(tracer, NULL));
	assert_int_equal(allowed_cpu_count(), cpu_count());

	assert_ok(cstrace_begin(tracer));
	move_to_cpu((sched_getcpu() + 1) % cpu_count());
	walk(1, STEPS_PER_LEG);
	assert_ok(cstrace_end(tracer, &trace));
	assert_gap(summarise(trace, 1), CSTRACE_GAP_UNTRACED_CPU, "left the one CPU");
}

static bool cannot_begin(void *tracer, int index)
{
	(void)index;
	return cstrace_begin(tracer) == -EALREADY;
}

static bool walk_in_child(void *unused, int index)
{
	(void)unused;
	return walk(index, STEPS_PER_LEG);
}

static void other_regions_and_processes_stay_out(void **state)
{
	struct cstrace *all = open_for_walk(OPTIONS(.flags = ALL_THREADS));
	struct cstrace *one = open_for_walk(NULL);
	struct cstrace_trace *trace;

	assert_recovered(one);
	assert_ok(cstrace_begin(all));
	assert_int_equal(count_failures_on_threads(1, cannot_begin, one), 0);
	assert_int_equal(wait_for(start_child(walk_in_child, state, 2)), 0);
	walk(1, STEPS_PER_LEG);
	assert_ok(cstrace_end(all, &trace));
	assert_true(is_whole_walk(summarise(trace, 1), STEPS_PER_LEG));
	assert_recovered(one);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		board_test(present_and_future_threads),
		board_test(threads_of_future_threads),
		board_test(more_trace_than_the_rings_hold),
		board_test(followed_while_it_runs),
		board_test(each_thread_that_passes_the_trace_limit_has_a_gap),
		board_test(a_shared_sink_needs_leave_to_use_one_cpu),
		board_test(other_regions_and_processes_stay_out),
	};

	return run_tests_on_board(tests);
}
