/* The walker bumps the counters; what is left to do here is to watch for gaps. */
#include "base/error.h"
#include "decode/reader.h"

#include <cstrace/coverage.h>

int cstrace_coverage(struct cstrace_trace *trace, uint8_t *counters, size_t size)
{
	if (size < 2 || size > UINT32_MAX)
		return fail(EINVAL, "a coverage map cannot have %zu counters", size);

	struct cstrace_branch records[256];
	uint8_t first_counter = counters[0]; /* takes the edges that are not to be counted */
	int gap = 0;
	ssize_t count;

	while ((count = reader_read(trace, records, COUNT_OF(records), counters, size)) > 0)
		for (ssize_t i = 0; i < count; i++)
			if (records[i].kind == CSTRACE_GAP && !gap)
				gap = fail(EIO, "the trace has a gap: %s",
					   cstrace_explain_gap(trace, &records[i]));
	counters[0] = first_counter;
	return count ? (int)count : gap;
}
