/* Exact profiles, which add up any number of traces, and their exports. */
#ifndef CSTRACE_PROFILE_H
#define CSTRACE_PROFILE_H

#include <cstrace/trace.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may use a profile. It does not refer to the traces that were added. */
struct cstrace_profile;

CSTRACE_API int cstrace_profile_new(struct cstrace_profile **profile);
CSTRACE_API void cstrace_profile_free(struct cstrace_profile *profile); /* accepts NULL */

/* Reads the whole trace, or the rest of one that cannot be rewound. Code counts as the same
 * wherever it was loaded. Gaps are no failure: they are counted. Fails as cstrace_read() does;
 * after -EAGAIN, add the same stream again to go on. */
CSTRACE_API int cstrace_profile_add(struct cstrace_profile *profile, struct cstrace_trace *trace);

struct cstrace_place {
	const char *function;
	const char *module;
	const char *file; /* "[unknown]", with line 0, without debug information */
	uint32_t line;
	uint64_t link_address;
};

/* Exclusive counts are the function's own; inclusive ones add its traced callees, and count
 * recursion once. */
struct cstrace_function_counts {
	struct cstrace_place place;
	uint64_t calls;
	uint64_t exclusive_instructions, inclusive_instructions;
	uint64_t exclusive_cycles, inclusive_cycles; /* 0 unless cycles were traced */
};

/* Instructions that always ran together. */
struct cstrace_block_counts {
	struct cstrace_place place;
	uint64_t executions;
	uint32_t instructions;
	uint32_t size; /* in bytes */
};

/* A conditional branch. */
struct cstrace_branch_counts {
	struct cstrace_place place;
	uint64_t taken, not_taken;
};

/* `iterations` counts the executions of the loop's first block, which `place` is. Divided by
 * `entries`, it gives the mean trip count. */
struct cstrace_loop_counts {
	struct cstrace_place place;
	uint64_t entries, iterations;
};

/* Each list starts with the hottest. */
struct cstrace_counts {
	uint64_t regions, instructions, branches, cycles;
	uint64_t gaps;	       /* if there are any, every count is a lower bound */
	const char *first_gap; /* its cause and remedy, or NULL */

	const struct cstrace_function_counts *functions;
	const struct cstrace_block_counts *blocks;
	const struct cstrace_branch_counts *conditionals;
	const struct cstrace_loop_counts *loops;
	size_t function_count, block_count, conditional_count, loop_count;
};

/* The counts last until the profile is added to or freed. */
CSTRACE_API int cstrace_profile_counts(struct cstrace_profile *profile,
				       const struct cstrace_counts **counts);

/* Writes the counts as tables for reading, with up to `rows` rows in each. */
CSTRACE_API int cstrace_profile_report(struct cstrace_profile *profile, size_t rows, FILE *file);

/* A line for each call stack, with its instructions, for flame graphs. */
CSTRACE_API int cstrace_export_folded(struct cstrace_profile *profile, FILE *file);

/* The control-flow graph of a function, or with NULL of the hottest, for Graphviz.
 * -ENOENT: no such function ran. */
CSTRACE_API int cstrace_export_graphviz(struct cstrace_profile *profile, const char *function,
					FILE *file);

/* Line and function coverage of the code within the filters, as an lcov tracefile.
 * -ENODATA: none of it has debug information. */
CSTRACE_API int cstrace_export_lcov(struct cstrace_profile *profile, FILE *file);

/* A text profile for Clang's -fprofile-sample-use. -ENODATA likewise. */
CSTRACE_API int cstrace_export_llvm(struct cstrace_profile *profile, FILE *file);

/* What a timeline shows as one nanosecond. */
enum cstrace_clock {
	CSTRACE_CLOCK_INSTRUCTIONS,
	CSTRACE_CLOCK_CYCLES,
	CSTRACE_CLOCK_TIMESTAMPS,
};

/* Reads a trace from its start, and writes each thread's calls as JSON for Perfetto. Returns how
 * many gaps the timeline marks. -ENODATA: the clock was not traced. */
CSTRACE_API ssize_t cstrace_export_perfetto(struct cstrace_trace *trace, enum cstrace_clock clock,
					    FILE *file);

#ifdef __cplusplus
}
#endif

#endif
