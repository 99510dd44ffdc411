/* Loading and reading a trace through the public API, as every benchmark does it. */
#ifndef BENCH_READING_H
#define BENCH_READING_H

#include <cstrace.h>
#include <err.h>
#include <errno.h>

enum {
	BATCH = 256,
	COUNTERS = 1 << 16
};

struct totals {
	uint64_t records, branches, instructions;
};

static inline void check(ssize_t result)
{
	if (result < 0)
		errx(1, "%s", cstrace_error());
}

/* `symfs` may be NULL. */
static inline struct cstrace_trace *load_trace(const char *path, const char *symfs)
{
	struct cstrace_load_options options = {.size = sizeof options, .symfs = symfs};
	struct cstrace_trace *trace;

	check(cstrace_load(&trace, path, &options));
	return trace;
}

/* Inlined, so that a caller pays only for the totals that it uses. */
__attribute__((always_inline)) static inline struct totals read_all(struct cstrace_trace *trace)
{
	struct cstrace_branch records[BATCH];
	struct totals totals = {0};
	ssize_t count;

	check(cstrace_rewind(trace));
	while ((count = cstrace_read(trace, records, BATCH)) > 0) {
		totals.records += count;
		for (ssize_t i = 0; i < count; i++) {
			totals.instructions += records[i].instructions;
			totals.branches += cstrace_is_branch(&records[i]);
		}
	}
	check(count);
	return totals;
}

static inline void cover_all(struct cstrace_trace *trace, uint8_t counters[COUNTERS])
{
	check(cstrace_rewind(trace));

	int result = cstrace_coverage(trace, counters, COUNTERS);

	if (result != -EIO) /* some inputs have gaps */
		check(result);
}

#endif
