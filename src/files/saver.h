/* The state of cstrace_save(). save.c walks the trace, save_perf.c writes what stock perf reads,
 * and save_section.c what only libcstrace does. */
#ifndef FILES_SAVER_H
#define FILES_SAVER_H

#include "base/list.h"
#include "base/table.h"
#include "decode/frames.h"
#include "files/perf_format.h"
#include "files/saved_format.h"
#include "files/spool.h"

struct saver_lane {
	/* As the trace gave them. The decoder may ask for one before it has walked the last. */
	struct chunk chunk, previous_chunk;
	uint64_t chunk_number, previous_number;
	bool reframes;
	struct deframer deframer;
	LIST(struct saved_context) contexts; /* the last saved for each key, in this chunk */
};

/* A unit, a program or an image. */
struct numbered {
	uint64_t key; /* its address */
	int number;   /* from 1 */
};

struct saver_thread {
	uint64_t key; /* its ID */
	struct perf_thread id;
	int index;
	uint64_t ring_size; /* the bytes written for it so far */
};

/* A process, with a program that it ran. */
struct tenancy {
	struct {
		int32_t pid;
		uint32_t program;
	} key;
};

struct saver_cause {
	struct saved_cause key;
};

/* One AUXTRACE record, which grows for as long as chunks carry on from one another. */
struct run {
	const struct saver_lane *lane; /* NULL if no run is open */
	uint64_t offset;
	struct saver_thread *thread;
	uint64_t flags;
};

struct saver {
	struct cstrace_trace *trace;
	struct saver_lane *lanes;
	uint64_t chunks;

	struct spool *out;
	struct spool *index;   /* of AUXTRACE records */
	struct spool *entries; /* for chunks and contexts */
	struct run run;

	struct table units, programs, images; /* of struct numbered */
	struct table threads, tenancies, causes;

	/* A copy of a program whose code comes from a callback, and what that has given. */
	struct program *watched, *watcher;
	struct space *code_read;
	int error; /* met where it cannot be returned */

	/* Stands in for the trace when it must be decoded to be saved. */
	struct cstrace_trace shadow;
	struct source shadow_source;
	bool has_first_chunk, was_cut;
};

/* Numbers things in the order in which they are first seen, and NULL as 0. May give -ENOMEM. */
static inline int number_of(struct table *table, const void *thing)
{
	if (!thing)
		return 0;

	struct numbered *item = table_get(table, &(uint64_t){(uintptr_t)thing});

	if (item && !item->number)
		item->number = table->count;
	return item ? item->number : -ENOMEM;
}

static inline void *numbered(const struct table *table, size_t number)
{
	return (void *)(uintptr_t)((const struct numbered *)table->items[number - 1])->key;
}

int perf_begin(struct saver *saver);

/* NULL if memory ran out. */
struct saver_thread *perf_note_runner(struct saver *saver, struct saved_runner runner);

/* Writes the bytes of the lane's chunk, and says in `saved` where and how. */
int perf_add_chunk(struct saver *saver, struct saver_lane *lane, struct saved_chunk *saved);
int perf_end(struct saver *saver);

int write_entry(struct spool *spool, enum saved_type type, const void *fields, size_t size,
		const char *name, struct bytes tail);
int number_images(struct saver *saver);
int write_saved_section(struct saver *saver);

#endif
