/* What regions cost, counted by the board, and that they leave nothing behind. */
#include "capture/support.h"

#include "truth.h"

#include <dirent.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	MOST_INSTRUCTIONS = 2000,
	MOST_SYSTEM_CALLS = 3,
	TURN_INSTRUCTIONS = 125,
	TURN_SYSTEM_CALLS = 4,
	SAMPLES = 21,
	STEPS = 20,
	/* Freed memory that glibc keeps in its caches counts as in use. */
	HEAP_NOISE = 32 << 10,
};

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static _Thread_local unsigned allocations;

void *malloc(size_t size)
{
	allocations++;
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	allocations++;
	return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
	allocations++;
	return __libc_realloc(block, size);
}

/* A region that is preempted does more, so most of the samples must fit, not all. */
static void an_empty_region_is_cheap(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	uint64_t turns = regions_take_turns();
	uint64_t most_instructions = MOST_INSTRUCTIONS + turns * TURN_INSTRUCTIONS;
	uint64_t most_calls = MOST_SYSTEM_CALLS + turns * TURN_SYSTEM_CALLS;
	struct board_counts least = {.instructions = UINT64_MAX};
	int within_budget = 0;

	(void)state;
	assert_ok(cstrace_prepare(tracer));
	for (int i = 0; i < SAMPLES; i++) {
		struct cstrace_trace *trace;

		allocations = 0;
		board_truth_start_counting();

		int error = cstrace_begin(tracer);

		error |= cstrace_end(tracer, &trace);
		board_truth_stop();

		struct board_counts counts = board_truth_counts();

		assert_ok(error);
		assert_true(counts.instructions > 0 && allocations > 0);
		within_budget += counts.instructions <= most_instructions &&
				 counts.system_calls <= most_calls && allocations == 1;
		if (counts.instructions < least.instructions)
			least = counts;
		cstrace_trace_free(trace);
	}
	print_message("begin and end: %" PRIu64 " instructions, %" PRIu64 " system calls\n",
		      least.instructions, least.system_calls);
	assert_true(within_budget > SAMPLES / 2);
}

struct holdings {
	size_t descriptors, mappings, heap;
};

static size_t count_entries(const char *path)
{
	DIR *folder = opendir(path);
	size_t count = 0;

	assert_non_null(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

/* The rings and the images. Stacks and heaps, which glibc keeps for reuse, have no file. */
static size_t count_file_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[PATH_MAX];
	size_t count = 0;

	assert_non_null(maps);
	while (fgets(line, sizeof line, maps))
		count += strchr(line, '/') || strstr(line, "perf_event");
	fclose(maps);
	return count;
}

static struct holdings holdings(void)
{
	struct mallinfo2 heap = mallinfo2();

	return (struct holdings){.descriptors = count_entries("/proc/self/fd"),
				 .mappings = count_file_mappings(),
				 .heap = heap.uordblks + heap.hblkhd};
}

static void assert_no_leak(void (*cycle)(struct cstrace *tracer, uint64_t round),
			   struct cstrace *tracer, uint64_t rounds)
{
	const uint64_t warm_up = 8;

	for (uint64_t round = 1; round <= warm_up; round++)
		cycle(tracer, round);

	struct holdings before = holdings();

	for (uint64_t round = 1; round <= rounds; round++)
		cycle(tracer, round);

	struct holdings after = holdings();

	print_message("%" PRIu64 " rounds: the heap grew by %zd bytes\n", rounds,
		      (ssize_t)(after.heap - before.heap));
	assert_int_equal(after.descriptors, before.descriptors);
	assert_int_equal(after.mappings, before.mappings);
	assert_true(after.heap < before.heap + HEAP_NOISE);
}

static void one_region(struct cstrace *tracer, uint64_t round)
{
	assert_true(is_whole_walk(trace_walk(tracer, round, STEPS), STEPS));
}

static void regions_leak_nothing(void **state)
{
	(void)state;
	assert_no_leak(one_region, open_for_walk(NULL), amount(1000, 100000));
}

static void open_trace_and_close(struct cstrace *unused, uint64_t round)
{
	static const uint32_t flags[] = {0, CSTRACE_FLIGHT_RECORDER, 0,
					 CSTRACE_ALL_THREADS | CSTRACE_ALLOW_ONE_CPU};

	(void)unused;
	one_region(open_for_walk(OPTIONS(.flags = flags[round % 4], .buffer_size = 64 * KIB)),
		   round);
	clean_up(NULL);
}

static void tracers_leak_nothing(void **state)
{
	size_t descriptors = count_entries("/proc/self/fd");

	(void)state;
	assert_no_leak(open_trace_and_close, NULL, amount(12, 1000));
	assert_int_equal(count_entries("/proc/self/fd"), descriptors);
}

static bool trace_once(void *tracer, int index)
{
	return is_whole_walk(trace_walk(tracer, index + 1, STEPS), STEPS);
}

static void one_thread(struct cstrace *tracer, uint64_t round)
{
	(void)round;
	assert_int_equal(count_failures_on_threads(1, trace_once, tracer), 0);
}

static void threads_leak_nothing(void **state)
{
	(void)state;
	assert_no_leak(one_thread, open_for_walk(OPTIONS(.buffer_size = 64 * KIB)),
		       amount(20, 1000));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		board_test(an_empty_region_is_cheap),
		board_test(regions_leak_nothing),
		board_test(tracers_leak_nothing),
		board_test(threads_leak_nothing),
	};

	return run_tests_on_board(tests);
}
