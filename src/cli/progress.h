/* A percentage on the terminal while a long file is read. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <cstrace.h>
#include <pthread.h>
#include <semaphore.h>

struct progress {
	const struct cstrace_trace *trace;
	bool is_running;
	pthread_t thread;
	sem_t ended;
};

/* `prints_meanwhile` says that standard output is written as the trace is read, which is progress
 * enough if that may reach the terminal. */
void progress_start(struct progress *progress, const struct cstrace_trace *trace,
		    bool prints_meanwhile);

/* Erases the percentage. Call it before printing anything else, or freeing the trace. */
void progress_end(struct progress *progress);

#endif
