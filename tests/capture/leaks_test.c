/* Regions, tracers and threads leave nothing behind. Run this with glibc's thread caches off
 * (GLIBC_TUNABLES=glibc.malloc.tcache_count=0), or freed memory counts as in use. */
#include "capture/support.h"

#include <dirent.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>

enum {
	STEPS = 20,
	HEAP_NOISE = 256, /* malloc may hand out a little more than it is asked for */
};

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
	struct holdings before, after;
	int attempts = 0;

	for (uint64_t round = 1; round <= warm_up; round++)
		cycle(tracer, round);
	/* A leak grows every time. The helper's first malloc(), whenever it comes, does so once. */
	do {
		before = holdings();
		for (uint64_t round = 1; round <= rounds; round++)
			cycle(tracer, round);
		after = holdings();
		print_message("%" PRIu64 " rounds: the heap grew by %zd bytes\n", rounds,
			      (ssize_t)(after.heap - before.heap));
	} while (after.heap >= before.heap + HEAP_NOISE && ++attempts < 3);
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
		board_test(regions_leak_nothing),
		board_test(tracers_leak_nothing),
		board_test(threads_leak_nothing),
	};

	return run_tests_on_board(tests);
}
