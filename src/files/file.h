/* What every kind of file is read into: lanes of chunks, and the things that they point to. */
#ifndef FILES_FILE_H
#define FILES_FILE_H

#include "base/list.h"
#include "decode/source.h"
#include "files/spool.h"

#include <cstrace/file.h>

enum {
	MOST_LANES = 1024
};

/* See perf_recording.h for moments. */
struct span {
	uint64_t begin, end;
};

struct listed_chunk {
	struct chunk chunk;

	/* What the format needs to identify the chunk's runners. */
	size_t origin;
	struct span span;
};

struct file_lane {
	LIST(struct listed_chunk) chunks;
	size_t next;
	size_t bytes_given; /* of the next chunk, if that is given in parts */
	size_t bytes_out;   /* with the reader now */

	/* The reader may still be in one chunk when it asks for the next. */
	struct listed_chunk latest[2];
};

struct binaries;
struct file;

/* All are optional. */
struct format {
	/* Lists further chunks: 1 if it may have, 0 once there are no more, or a negative errno. */
	int (*list_more)(struct file *file);

	/* Needed with `list_more`, since chunks are then dropped once given. */
	void (*restart)(struct file *file);

	void (*identify)(struct file *file, const struct listed_chunk *listed,
			 const struct context *context, uint64_t time, struct runner *runner);
	const char *(*explain)(const struct file *file, const struct cstrace_branch *gap);
	void (*free)(void *state);
};

struct file {
	struct cstrace_trace trace;
	struct source source;
	struct format format;
	void *state; /* the format's own */
	char *name;

	struct file_lane *lanes;
	size_t busy_lane, chunks_held;
	uint64_t bytes_unlisted, bytes_listed, bytes_read;
	_Atomic double progress; /* any thread may read it */

	struct space *given_code; /* lies over every other space */
	size_t mappings_made;
	LIST(struct bytes) contents;
	LIST(struct program *) programs;
	LIST(struct image *) images;
};

int file_new(struct file **file, const char *name);
void file_set_format(struct file *file, struct format format, void *state);
int file_set_lanes(struct file *file, size_t count);
int file_list(struct file *file, size_t lane, struct listed_chunk listed);

/* These take over their argument, even when they fail, and keep it until the trace is freed. */
int file_keep_bytes(struct file *file, struct bytes bytes);
int file_keep_image(struct file *file, struct image *image);

/* Maps a spool for as long as the trace lasts. */
int file_keep_spool(struct file *file, struct spool *spool, struct bytes *bytes);

/* Counts work towards the limit on mappings. */
int file_count_mappings(struct file *file, size_t count);

/* Like space_new() and space_map(), within the limit on mappings. */
int file_new_space(struct file *file, struct space **space, const struct space *original);
int file_map(struct file *file, struct space *space, struct mapping mapping);
int file_map_all(struct file *file, struct space *space, const struct space *mappings);

/* Completes a space with the caller's code, and makes a program that lasts as long as the trace. */
int file_new_program(struct file *file, struct space *space, const struct filter *filter,
		     struct program **program);

/* Whether two mappings put the same bytes wherever they overlap. */
static inline bool mappings_agree(const struct mapping *one, const struct mapping *other)
{
	return one->image == other->image &&
	       one->range.start - one->offset == other->range.start - other->offset;
}

/* Each fills in a new file. */
int snapshot_load(struct file *file, const char *folder);
int perf_load(struct binaries *binaries, struct bytes contents);
int saved_load(struct binaries *binaries, struct bytes contents, struct bytes section);
int dump_load(struct binaries *binaries, struct bytes contents);

#endif
