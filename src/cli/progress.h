/* A percentage on the terminal while a long file is read. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <cstrace.h>

struct progress {
	bool enabled, showing;
	double next_time;
};

/* `prints_meanwhile` says that standard output is written as the trace is read, which is progress
 * enough if that may reach the terminal. */
struct progress progress_start(bool prints_meanwhile);

/* Cheap enough to call for each batch. */
void progress_update(struct progress *progress, const struct cstrace_trace *trace);
void progress_end(struct progress *progress);

#endif
