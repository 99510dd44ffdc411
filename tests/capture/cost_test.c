/* What a tracer and a region cost, counted by the board. */
#include "capture/support.h"

#include "truth.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>

enum {
	MOST_INSTRUCTIONS = 2000,
	MOST_SYSTEM_CALLS = 3,
	TURN_SYSTEM_CALLS = 4,
	SAMPLES = 21,
	STEPS = 1000,
	MOST_SETUP_INSTRUCTIONS = 10000000,
	MOST_SETUP_KIB = 10 * 1024,
};

/* Makes this a program of 100 MB. */
__asm__(".pushsection .text\n.fill 25000000, 4, 0xd503201f\n.popsection");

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

static long peak_kib(void)
{
	struct rusage usage;

	assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
	return usage.ru_maxrss;
}

/* Pages of the program that are read count in the peak, and so would a copy. */
static void a_large_program_is_not_read_whole(void **state)
{
	long before = peak_kib();

	(void)state;
	board_truth_start_counting();

	struct summary summary = trace_walk(open_for_walk(NULL), 1, STEPS);

	board_truth_stop();

	uint64_t instructions = board_truth_counts().instructions;

	print_message("from open to the last record: %" PRIu64 " instructions, %ld KiB\n",
		      instructions, peak_kib() - before);
	assert_true(is_whole_walk(summary, STEPS));
	assert_in_range(instructions, 1, MOST_SETUP_INSTRUCTIONS);
	assert_in_range(peak_kib() - before, 1, MOST_SETUP_KIB);
}

/* A region that is preempted does more, so most of the samples must fit, not all. */
static void an_empty_region_is_cheap(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	uint64_t most_calls = MOST_SYSTEM_CALLS + regions_take_turns() * TURN_SYSTEM_CALLS;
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
		within_budget += counts.instructions <= MOST_INSTRUCTIONS &&
				 counts.system_calls <= most_calls && allocations == 1;
		if (counts.instructions < least.instructions)
			least = counts;
		cstrace_trace_free(trace);
	}
	print_message("begin and end: %" PRIu64 " instructions, %" PRIu64 " system calls\n",
		      least.instructions, least.system_calls);
	assert_true(within_budget > SAMPLES / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		board_test(a_large_program_is_not_read_whole),
		board_test(an_empty_region_is_cheap),
	};

	return run_tests_on_board(tests);
}
