/* The truth: each thread's record of what it executed. It shares no state with the tracers. */
#ifndef BOARD_RECORD_H
#define BOARD_RECORD_H

#include <stdio.h>

#include "truth.h"

struct record {
	bool active;
	enum board_mark mode;
	FILE *file; /* takes the entries if set */
	uint32_t thread_id;
	uint64_t position;     /* the first instruction that is not counted yet */
	uint32_t instructions; /* counted, but in no entry yet */
	bool in_kernel;
	struct board_branch exception; /* waits to learn where the thread goes on */
	struct board_counts counts;
	struct board_branch *entries;
	size_t count, capacity;
};

struct thread {
	struct record region; /* between the thread's own marks */
	struct record whole;  /* for --truth */
	struct thread *next;
};

/* Returns the thread with this ID, if anything is recorded about it. */
struct thread *thread_find(uint32_t id);
struct thread *thread_get(uint32_t id);
/* No thread but the caller may be in user space. */
void threads_forget(void);

void record_start(struct record *record, enum board_mark mode, uint64_t position);
void record_stop(struct record *record, uint64_t position);
void record_branch(struct record *record, enum board_kind kind, uint64_t from, uint64_t to,
		   bool taken);
void record_exception(struct record *record, enum board_kind kind, uint64_t return_address);
void record_resume(struct record *record, uint64_t address);
size_t record_take(struct record *record, struct board_branch *entries, size_t capacity);

#endif
