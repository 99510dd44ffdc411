/* The state of cstrace_save(). save.c walks the trace, save_perf.c writes what stock perf reads,
 * and save_section.c what only libcstrace does. */
#ifndef FILES_SAVER_H
#define FILES_SAVER_H

#include "decode/frames.h"
#include "files/numbering.h"
#include "files/perf_format.h"
#include "files/saved_format.h"
#include "files/spool.h"

struct saver_lane {
	struct chunk chunk; /* the latest, as the trace gave it */
	uint64_t chunk_number;
	bool reframes;
	struct deframer deframer;
	LIST(struct saved_context) contexts; /* the last saved for each key, in this chunk */
};

struct saver_thread {
	struct perf_thread id;
	uint64_t ring_size; /* the bytes written for it so far */
};

/* One AUXTRACE record, which grows for as long as chunks carry on from one another. */
struct run {
	const struct saver_lane *lane; /* NULL if no run is open */
	uint64_t offset;
	int thread;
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

	struct numbering units, programs, images;
	struct numbering thread_numbers;
	LIST(struct saver_thread) threads;
	struct numbering tenancies; /* each process with each program that it ran */
	struct numbering causes;    /* of gaps, each with its value */

	/* A copy of a program whose code comes from a callback, and what that has given. */
	struct program *watched, *watcher;
	struct space *code_read;
	int error; /* met where it cannot be returned */

	/* Stands in for the trace when it must be decoded to be saved. */
	struct cstrace_trace shadow;
	struct source shadow_source;
	bool has_first_chunk, was_cut;
};

static inline uint64_t pack(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

int perf_begin(struct saver *saver);

/* The thread's number, or a negative errno. */
int perf_note_runner(struct saver *saver, struct saved_runner runner);

/* Writes the bytes of the lane's chunk, and says in `saved` where and how. */
int perf_add_chunk(struct saver *saver, struct saver_lane *lane, struct saved_chunk *saved);
int perf_end(struct saver *saver);

int write_entry(struct spool *spool, enum saved_type type, const void *fields, size_t size,
		const char *name, struct bytes tail);
int number_images(struct saver *saver);
int write_saved_section(struct saver *saver);

#endif
