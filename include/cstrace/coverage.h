/* Edge coverage for fuzzers, straight from a trace. */
#ifndef CSTRACE_COVERAGE_H
#define CSTRACE_COVERAGE_H

#include <cstrace/trace.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Decodes the trace, and adds 1 to a counter for each branch. The counter depends only on `size`
 * and on the branch's and the target's files and offsets, so it is the same in every process.
 * Counters stop at 255, and the first is left alone. Branches of PLTs, the dynamic loader, IFUNC
 * resolvers and store-exclusive loops, which vary from run to run, are not counted.
 * `size` is from 2 to UINT32_MAX. Keep to one size for a tracer: a change empties its cache.
 * -EINVAL: records have been read from the trace since it was last rewound.
 * -EIO: the trace has a gap. The rest of it is counted.
 * -ENODATA: the region never entered its filters. */
CSTRACE_API int cstrace_coverage(struct cstrace_trace *trace, uint8_t *counters, size_t size);

#ifdef __cplusplus
}
#endif

#endif
