/* The flight recorder, and regions that end in a crash. */
#include "capture/truth_check.h"

#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	RING_SIZE = 32 << 10,
	STEPS_IN_THE_RING = RING_SIZE / 8, /* at least */
	FEW_STEPS = 100,
	REPORT_SIZE = 8192,
	LAST_BRANCHES = 12,
};

static struct cstrace *open_recorder(uint32_t flags)
{
	return open_for_walk(
		OPTIONS(.flags = CSTRACE_FLIGHT_RECORDER | flags, .buffer_size = RING_SIZE));
}

/* Asserts that the trace has no gap, and is the end of an unbroken walk of `steps` from seed 1.
 * Returns how many whole steps it holds. */
static uint64_t assert_ends_walk(struct cstrace_trace *trace, uint64_t steps)
{
	struct records records = read_all(trace);
	size_t branches = 0, first = records.count;

	for (size_t i = 0; i < records.count; i++) {
		assert_not_gap(trace, &records.at[i]);
		branches += is_in_a_step(&records.at[i]);
	}
	branches -= branches % BRANCHES_PER_STEP;
	for (size_t counted = 0; counted < branches;)
		counted += is_in_a_step(&records.at[--first]);

	uint64_t held = branches / BRANCHES_PER_STEP;
	struct summary summary = {.walk.seed = seed_after(1, steps - held)};

	for (size_t i = first; i < records.count; i++)
		walk_check_record(&summary.walk, &records.at[i]);
	assert_true(is_whole_walk(summary, held));
	free(records.at);
	cstrace_trace_free(trace);
	return held;
}

static void check_snapshots(struct cstrace *tracer)
{
	struct cstrace_trace *trace;
	uint64_t steps = FEW_STEPS;

	assert_ok(cstrace_begin(tracer));

	uint64_t seed = walk(1, steps);

	assert_ok(cstrace_snapshot(tracer, &trace));
	assert_int_equal(assert_ends_walk(trace, steps), steps);

	/* Legs that fit the ring many times over, and legs that wrap the sink's buffer too. */
	for (uint64_t leg = 1000; leg <= 256000; leg *= 4) {
		for (int i = 0; i < (leg < 10000 ? 10 : 1); i++, steps += leg) {
			move_to_cpu(i % 2);
			seed = walk(seed, leg);
		}
		assert_ok(cstrace_snapshot(tracer, &trace));
		assert_in_range(assert_ends_walk(trace, steps), STEPS_IN_THE_RING / 4, RING_SIZE);
	}
	walk(seed, FEW_STEPS);
	assert_ok(cstrace_end(tracer, &trace));
	assert_in_range(assert_ends_walk(trace, steps + FEW_STEPS), FEW_STEPS, RING_SIZE);
}

static void snapshots_hold_the_newest_trace(void **state)
{
	struct cstrace *tracer = open_recorder(0);

	(void)state;
	check_snapshots(tracer);
	assert_true(is_whole_walk(trace_walk(tracer, 1, FEW_STEPS), FEW_STEPS));
}

static void snapshots_of_all_threads(void **state)
{
	(void)state;
	if (regions_take_turns())
		skip();
	check_snapshots(open_recorder(CSTRACE_ALL_THREADS));
}

struct watch {
	struct cstrace *tracer;
	atomic_bool is_over;
	int snapshots;
};

static void *take_snapshots(void *argument)
{
	struct watch *watch = argument;

	for (int attempt = 0; attempt < 1000 && watch->snapshots < 10; attempt++) {
		struct cstrace_trace *trace;

		usleep(1000);
		if (cstrace_snapshot(watch->tracer, &trace) < 0)
			continue;

		struct summary summary = summarise(trace, 0);

		if (summary.gaps) {
			print_error("gap: %s\n", summary.explanation);
			break;
		}
		watch->snapshots += summary.branches > 0;
	}
	watch->is_over = true;
	return NULL;
}

static void another_thread_takes_snapshots_meanwhile(void **state)
{
	struct watch watch = {.tracer = open_recorder(0)};
	struct cstrace_trace *trace;
	pthread_t thread;
	uint64_t steps = 0;

	(void)state;
	assert_ok(cstrace_begin(watch.tracer));
	pthread_create(&thread, NULL, take_snapshots, &watch);
	for (uint64_t seed = 1; !watch.is_over; steps += FEW_STEPS) {
		seed = walk(seed, FEW_STEPS);
		usleep(50);
	}
	pthread_join(thread, NULL);
	assert_ok(cstrace_end(watch.tracer, &trace));
	assert_int_equal(watch.snapshots, 10);
	assert_true(assert_ends_walk(trace, steps) > 0);
}

static int *volatile nowhere;
static volatile bool keep_going = true;

__attribute__((noinline)) static void touch_nowhere(void)
{
	*nowhere = 1;
}

__attribute__((noinline)) static void overflow_the_stack(void)
{
	volatile char frame[4096];

	frame[0] = 0;
	if (keep_going)
		overflow_the_stack();
	frame[1] = frame[0];
}

/* glibc notices this while it holds the heap's lock. */
__attribute__((noinline)) static void corrupt_the_heap(void)
{
	size_t *volatile block = malloc(8 * KIB);
	volatile size_t *next_size = block + malloc_usable_size(block) / sizeof(size_t);

	close(STDERR_FILENO);
	*next_size = 1;
	free(block);
}

static void *touch_nowhere_later(void *unused)
{
	touch_nowhere();
	return unused;
}

__attribute__((noinline)) static void crash_on_another_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, touch_nowhere_later, NULL);
	pthread_join(thread, NULL);
}

struct crash {
	void (*cause)(void);
	uint32_t flags;
};

static bool crash_in_a_region(void *context, int report_fd)
{
	const struct crash *crash = context;
	struct cstrace *tracer;

	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	if (cstrace_open(&tracer, OPTIONS(.flags = crash->flags)) < 0 ||
	    cstrace_report_crashes(tracer, report_fd, LAST_BRANCHES) < 0 ||
	    cstrace_begin(tracer) < 0)
		return false;
	walk(1, 10000);
	crash->cause();
	return false;
}

static void assert_reported(struct crash crash, int signal_number, const char *function)
{
	char report[REPORT_SIZE] = "";
	FILE *file = tmpfile();
	int status = wait_for(start_child(crash_in_a_region, &crash, fileno(file)));

	if (pread(fileno(file), report, sizeof report - 1, 0) <= 0)
		fail_msg("no report that names %s; the status is %#x", function, status);
	fclose(file);
	assert_true(WIFSIGNALED(status));
	assert_int_equal(WTERMSIG(status), signal_number);
	assert_contains(report, "The last 12 records");
	assert_contains(report, function);
	assert_null(strstr(report, "gap"));
	assert_null(strstr(report, "handle_crash"));
}

static void a_crash_writes_its_last_branches(void **state)
{
	(void)state;
	assert_reported((struct crash){touch_nowhere, 0}, SIGSEGV, "touch_nowhere+");
	assert_reported((struct crash){overflow_the_stack, CSTRACE_FLIGHT_RECORDER}, SIGSEGV,
			"overflow_the_stack+");
	assert_reported((struct crash){corrupt_the_heap, CSTRACE_FLIGHT_RECORDER}, SIGABRT,
			"raise+");
	assert_reported((struct crash){crash_on_another_thread,
				       CSTRACE_ALL_THREADS | CSTRACE_ALLOW_ONE_CPU},
			SIGSEGV, "touch_nowhere");
}

static struct cstrace *crashing_tracer;
static struct cstrace_trace *crashed_trace;
static sigjmp_buf after_crash;

static void end_and_escape(int number)
{
	// NOLINTNEXTLINE(bugprone-signal-handler): it is made for this
	cstrace_end_in_handler(crashing_tracer, &crashed_trace);
	siglongjmp(after_crash, number);
}

static void a_handler_gets_the_trace_up_to_the_crash(void **state)
{
	sighandler_t former = signal(SIGSEGV, end_and_escape);

	(void)state;
	crashing_tracer = open_for_walk(NULL);
	if (!sigsetjmp(after_crash, true)) {
		assert_ok(cstrace_begin(crashing_tracer));
		walk(1, FEW_STEPS);
		touch_nowhere();
	}
	signal(SIGSEGV, former);
	assert_true(is_whole_walk(summarise(crashed_trace, 1), FEW_STEPS));
	assert_recovered(crashing_tracer);
}

static volatile sig_atomic_t signals_passed_on;

static void count_signal(int number)
{
	signals_passed_on += number == SIGTRAP;
}

static void handlers_are_chained_and_given_back(void **state)
{
	struct sigaction action;

	signal(SIGTRAP, count_signal);
	assert_ok(cstrace_report_crashes(open_tracer(NULL), STDERR_FILENO, 1));
	assert_fails(cstrace_report_crashes(open_tracer(NULL), STDERR_FILENO, 1), EBUSY, "another");
	raise(SIGTRAP);
	assert_int_equal(signals_passed_on, 1);
	clean_up(state);
	sigaction(SIGTRAP, NULL, &action);
	assert_true(action.sa_handler == count_signal);
	signal(SIGTRAP, SIG_DFL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		board_test(snapshots_hold_the_newest_trace),
		board_test(snapshots_of_all_threads),
		board_test(another_thread_takes_snapshots_meanwhile),
		board_test(a_crash_writes_its_last_branches),
		board_test(a_handler_gets_the_trace_up_to_the_crash),
		board_test(handlers_are_chained_and_given_back),
	};

	return run_tests_on_board(tests);
}
