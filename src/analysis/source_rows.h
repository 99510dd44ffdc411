/* The line tables of a profile's modules, for the exports that speak of source code. */
#ifndef ANALYSIS_SOURCE_ROWS_H
#define ANALYSIS_SOURCE_ROWS_H

#include "analysis/profile.h"
#include "image/lines.h"

struct counted_row {
	const struct line_row *row;
	struct place start;
	struct function *function;
	uint64_t count; /* of its hottest instruction */
};

typedef int row_visitor(void *context, const struct counted_row *row);

/* Visits the rows that lie within the filters, in the modules that ran. -ENODATA if none does. */
int visit_source_rows(struct cstrace_profile *profile, row_visitor *visit, void *context);

#endif
