/* Threads and processes each get their own trace, on a shared sink and on a sink for each CPU. */
#include "capture/support.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
	STEPS = 200,
	MANY_THREADS = 64,
};

struct party {
	struct cstrace *tracer;
	pthread_barrier_t barrier;
	pthread_mutex_t lock;
	atomic_int finished;
};

static int count_failures_in_party(struct cstrace *tracer, int count, thread_work *work)
{
	struct party party = {.tracer = tracer, .lock = PTHREAD_MUTEX_INITIALIZER};

	pthread_barrier_init(&party.barrier, NULL, count);
	return count_failures_on_threads(count, work, &party);
}

static bool trace_many_regions(void *tracer, int index)
{
	for (uint64_t region = 1; region <= amount(60, 1000); region++)
		if (!is_whole_walk(trace_walk(tracer, region << 8 | index, STEPS), STEPS))
			return false;
	return true;
}

static void eight_threads_share_a_tracer(void **state)
{
	(void)state;
	assert_int_equal(count_failures_on_threads(8, trace_many_regions, open_for_walk(NULL)), 0);
}

static void four_processes_inherit_a_tracer(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	pid_t children[4];

	(void)state;
	for (int i = 0; i < 4; i++)
		children[i] = start_child(trace_many_regions, tracer, i);
	for (int i = 0; i < 4; i++)
		assert_int_equal(wait_for(children[i]), 0);
}

/* The third thread runs the filtered code too, but in no region. */
static bool trace_or_make_noise(void *context, int index)
{
	struct party *party = context;

	move_to_cpu(index);
	if (index < 2) {
		bool succeeded = trace_many_regions(party->tracer, index);

		party->finished++;
		return succeeded;
	}
	while (party->finished < 2)
		walk(index, STEPS);
	return true;
}

static void pinned_threads_get_nothing_from_a_third(void **state)
{
	(void)state;
	assert_int_equal(count_failures_in_party(open_for_walk(NULL), 3, trace_or_make_noise), 0);
}

static bool trace_alone_and_stay(void *context, int index)
{
	struct party *party = context;

	pthread_mutex_lock(&party->lock);

	bool succeeded = is_whole_walk(trace_walk(party->tracer, index + 1, STEPS), STEPS);

	pthread_mutex_unlock(&party->lock);
	pthread_barrier_wait(&party->barrier);
	return succeeded;
}

static void idle_rings_are_reclaimed_for_64_threads(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);

	(void)state;
	assert_int_equal(count_failures_in_party(tracer, MANY_THREADS, trace_alone_and_stay), 0);
	assert_recovered(tracer);
}

static bool walk_untraced(void *context, int index)
{
	(void)context;
	return walk(index + 2, STEPS);
}

static void threads_started_in_a_region_are_not_traced(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	struct cstrace_trace *trace;

	assert_ok(cstrace_begin(tracer));
	count_failures_on_threads(2, walk_untraced, state);
	walk(1, STEPS);
	assert_ok(cstrace_end(tracer, &trace));
	assert_true(is_whole_walk(summarise(trace, 1), STEPS));
}

static bool begin_and_leave(void *tracer, int index)
{
	return cstrace_begin(tracer) == 0 && walk(index + 1, STEPS);
}

static void a_thread_may_exit_inside_a_region(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);

	(void)state;
	assert_int_equal(count_failures_on_threads(4, begin_and_leave, tracer), 0);
	assert_recovered(tracer);
}

static void tracers_with_different_options_share_a_thread(void **state)
{
	struct cstrace *tracers[] = {open_for_walk(NULL), open_tracer(NULL),
				     open_for_walk(OPTIONS(.flags = CSTRACE_BRANCH_BROADCAST))};

	(void)state;
	for (int i = 1; i < 10; i++)
		assert_true(is_whole_walk(trace_walk(tracers[i % 3], i, STEPS), STEPS));
}

static bool hold_a_region(void *tracer, int ready_fd)
{
	if (cstrace_begin(tracer) == 0 && write(ready_fd, "", 1) == 1)
		pause();
	return false;
}

static pid_t start_holder(struct cstrace *tracer)
{
	int ready[2];
	char byte;

	assert_int_equal(pipe(ready), 0);

	pid_t holder = start_child(hold_a_region, tracer, ready[1]);

	close(ready[1]);
	assert_int_equal(read(ready[0], &byte, 1), 1);
	close(ready[0]);
	return holder;
}

static int64_t milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void waiting_is_bounded_and_death_frees_the_turn(void **state)
{
	struct cstrace *hasty = open_for_walk(OPTIONS(.flags = CSTRACE_NO_WAIT));
	struct cstrace *patient = open_for_walk(OPTIONS(.wait_ms = 50));
	pid_t holder = start_holder(hasty);

	(void)state;
	if (regions_take_turns()) {
		int64_t start = milliseconds();

		assert_fails(cstrace_begin(patient), EBUSY, "after 50 ms");
		assert_true(milliseconds() - start >= 50);
		assert_fails(cstrace_begin(hasty), EBUSY, "cstrace_sink");
	} else {
		assert_recovered(hasty);
	}
	kill(holder, SIGKILL);
	wait_for(holder);
	assert_recovered(hasty);
}

static bool fork_or_trace(void *context, int index)
{
	struct party *party = context;
	bool succeeded = true;

	if (index > 0)
		return trace_many_regions(party->tracer, index);
	for (uint64_t i = 0; i < amount(5, 50); i++)
		succeeded &= wait_for(start_child(begin_and_leave, party->tracer, 0)) == 0;
	return succeeded;
}

static void one_thread_forks_while_others_trace(void **state)
{
	(void)state;
	assert_int_equal(count_failures_in_party(open_for_walk(NULL), 3, fork_or_trace), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		board_test(eight_threads_share_a_tracer),
		board_test(four_processes_inherit_a_tracer),
		board_test(pinned_threads_get_nothing_from_a_third),
		board_test(idle_rings_are_reclaimed_for_64_threads),
		board_test(threads_started_in_a_region_are_not_traced),
		board_test(a_thread_may_exit_inside_a_region),
		board_test(tracers_with_different_options_share_a_thread),
		board_test(waiting_is_bounded_and_death_frees_the_turn),
		board_test(one_thread_forks_while_others_trace),
	};

	return run_tests_on_board(tests);
}
