/* On the board, where time means nothing: the arm64 instructions that warm decoding takes. */
#include "reading.h"
#include "truth.h"

#include <stdio.h>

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
	static uint8_t counters[COUNTERS];

	if (argc < 2)
		errx(2, "usage: count-instructions INPUT [SYMFS]");

	struct cstrace_trace *trace = load_trace(argv[1], argv[2]);

	cover_all(trace, counters);

	board_truth_start_counting();
	uint64_t records = read_all(trace).records;
	board_truth_stop();
	report("cstrace_read, warm", records);

	board_truth_start_counting();
	cover_all(trace, counters);
	board_truth_stop();
	report("cstrace_coverage, warm", records);
	cstrace_trace_free(trace);
	return 0;
}
