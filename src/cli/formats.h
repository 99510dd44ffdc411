/* The ways in which `cstrace decode` writes records. */
#ifndef CLI_FORMATS_H
#define CLI_FORMATS_H

#include "cli/gaps.h"
#include "cli/output.h"
#include "cli/places.h"

enum {
	BRANCH_KINDS = CSTRACE_EXCEPTION_RETURN + 1
};

struct listing {
	struct cstrace_trace *trace;
	struct places *places; /* NULL if nothing needs symbols */
	struct gaps gaps;

	unsigned trace_id;
	uint64_t position; /* where the next range starts */

	uint64_t instructions, taken, exceptions;
	uint64_t by_kind[BRANCH_KINDS];

	struct output output;
};

/* Each takes the next records, and notes the gaps among them. */
typedef void record_writer(struct listing *listing, const struct cstrace_branch *records,
			   size_t count);

record_writer write_branches, write_json, write_ranges, add_to_summary;

void write_summary(const struct listing *listing);

/* Follows the flow through a record that is not written. */
void skip_record(struct listing *listing, const struct cstrace_branch *record);

#endif
