/* Each function does one job once, and returns the CPU seconds that it took. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include "workload.h"

double cpu_seconds(void);

double time_read(struct cstrace_trace *trace);
double time_coverage(struct cstrace_trace *trace);
double time_profile(struct cstrace_profile *profile, struct cstrace_trace *trace);

/* A whole process, whose output is thrown away. Negative if it could not do its job. */
double time_process(const char *const arguments[]);

/* Wall-clock seconds for each of `threads` to read its own trace of the workload's program. */
double time_threads(const struct workload *workload, unsigned threads);

double median(double *values, size_t count);

#endif
