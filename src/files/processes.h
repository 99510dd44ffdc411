/* The processes of a recording, and the code that each had at each moment. */
#ifndef FILES_PROCESSES_H
#define FILES_PROCESSES_H

#include "files/perf_recording.h"

/* Plays the recording's changes through. Free the result even if this fails. */
int processes_new(struct processes **processes, struct perf_recording *recording);
void processes_free(struct processes *processes); /* accepts NULL */

/* 0 if the thread is unknown. */
int process_of(const struct processes *processes, int tid, uint64_t moment);

/* All the code that a process had during a span. Where other code took the place of some, nothing
 * says which ran when, so the program has neither. An unknown process has the kernel alone. */
int process_program(struct processes *processes, int pid, struct span span,
		    struct program **program);

struct program *program_without_code(const struct processes *processes);

#endif
