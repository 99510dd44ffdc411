/* On the board, where time means nothing: the arm64 instructions that warm decoding takes. */
#include "truth.h"

#include <cstrace.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>

static void check(long result)
{
	if (result < 0 && result != -EIO) /* some inputs have gaps */
		errx(1, "%s", cstrace_error());
}

static uint64_t read_all(struct cstrace_trace *trace)
{
	struct cstrace_branch records[256];
	uint64_t total = 0;
	ssize_t count;

	check(cstrace_rewind(trace));
	while ((count = cstrace_read(trace, records, 256)) > 0)
		total += count;
	check(count);
	return total;
}

static void cover(struct cstrace_trace *trace)
{
	static uint8_t counters[1 << 16];

	check(cstrace_rewind(trace));
	check(cstrace_coverage(trace, counters, sizeof counters));
}

static void report(const char *job, uint64_t records)
{
	uint64_t instructions = board_truth_counts().instructions;

	if (!instructions)
		errx(1, "instructions can be counted only on cstrace-board");
	printf("  %-34s %8.1f arm64 instructions a record\n", job,
	       (double)instructions / (double)records);
}

int main(int argc, char **argv)
{
	struct cstrace_load_options options = {.size = sizeof options,
					       .symfs = argc > 2 ? argv[2] : NULL};
	struct cstrace_trace *trace;

	if (argc < 2)
		errx(2, "usage: count-instructions INPUT [SYMFS]");
	check(cstrace_load(&trace, argv[1], &options));
	cover(trace);

	board_truth_start_counting();
	uint64_t records = read_all(trace);
	board_truth_stop();
	report("cstrace_read, warm", records);

	board_truth_start_counting();
	cover(trace);
	board_truth_stop();
	report("cstrace_coverage, warm", records);
	cstrace_trace_free(trace);
	return 0;
}
