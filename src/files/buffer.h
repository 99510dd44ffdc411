/* The whole contents of one sink, as a snapshot or a raw dump holds them. */
#ifndef FILES_BUFFER_H
#define FILES_BUFFER_H

#include "decode/frames.h"
#include "files/file.h"

/* A trace source that writes to the buffer. */
struct writer {
	const struct cstrace_unit *unit; /* NULL for software trace, which is skipped */
	int trace_id;			 /* -1 if unknown, as only software trace's may be */
	int cpu;
	struct program *program;
	size_t origin;
};

/* Appends to the first lane a chunk for each writer that has bytes in the buffer, and a gap for
 * each other trace ID. An unformatted buffer has one writer. */
int list_buffer(struct file *file, struct bytes bytes, bool formatted, const struct writer *writers,
		size_t count);

static inline struct listed_chunk loss_chunk(enum cstrace_gap cause, uint64_t value)
{
	return (struct listed_chunk){
		.chunk = {.cpu = -1, .lost_before = cause, .loss_value = value}};
}

#endif
