/* Collects a trace's gaps, to report each cause once. */
#ifndef CLI_GAPS_H
#define CLI_GAPS_H

#include <cstrace.h>

enum {
	GAP_CAUSES = 32,
	EXAMPLES_OF_A_CAUSE = 5,
};

struct gap_example {
	uint64_t key;
	uint64_t count;
	char *sentence;
};

/* Starts zeroed. */
struct gaps {
	uint64_t total;
	struct {
		struct gap_example examples[EXAMPLES_OF_A_CAUSE];
		uint64_t others;
	} causes[GAP_CAUSES];
};

/* Takes a CSTRACE_GAP record of the batch last read. */
void gaps_note(struct gaps *gaps, struct cstrace_trace *trace, const struct cstrace_branch *gap);

/* Prints the causes to standard error, frees them, and gives the exit status. */
int gaps_report(struct gaps *gaps);

#endif
