#include "chunks.h"

#include <stdlib.h>
#include <string.h>

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		err(1, "calloc");
	return memory;
}

/* OpenCSD is reset for each chunk, so it would skip the start of one that continues another. */
static void join(struct chunk *whole, const struct chunk *part)
{
	uint8_t *bytes = realloc((void *)whole->bytes, whole->size + part->size);

	if (!bytes)
		err(1, "realloc");
	memcpy(bytes + whole->size, part->bytes, part->size);
	whole->bytes = bytes;
	whole->size += part->size;
	whole->lost_after = part->lost_after;
}

static bool continues_last(const chunk_list *chunks, const struct chunk *chunk)
{
	return chunk->continues && !chunk->lost_before && chunks->count &&
	       LAST(*chunks).runner.program == chunk->runner.program;
}

void copy_chunks(chunk_list *chunks, struct cstrace_trace *trace)
{
	struct chunk chunk;

	for (size_t lane = 0; lane < trace->lanes; lane++) {
		int result;

		while ((result = trace->source->next_chunk(trace, lane, &chunk)) > 0) {
			if (!chunk.size)
				continue;
			if (continues_last(chunks, &chunk)) {
				join(&LAST(*chunks), &chunk);
			} else {
				chunk.bytes = memcpy(allocate(chunk.size), chunk.bytes, chunk.size);
				MUST_APPEND(*chunks, chunk);
			}
		}
		check(result);
	}
}

void free_chunks(chunk_list *chunks)
{
	for (size_t i = 0; i < chunks->count; i++)
		free((void *)chunks->items[i].bytes);
	free(chunks->items);
}

struct chunk_trace {
	struct cstrace_trace trace;
	const struct chunk *chunks;
	size_t count, given;
	struct program *program;
};

static int next_chunk(struct cstrace_trace *trace, size_t lane, struct chunk *chunk)
{
	(void)lane;
	struct chunk_trace *self = CONTAINER_OF(trace, struct chunk_trace, trace);

	if (self->given == self->count)
		return 0;
	*chunk = self->chunks[self->given++];
	chunk->runner.program = self->program;
	return 1;
}

static int rewind_chunks(struct cstrace_trace *trace)
{
	CONTAINER_OF(trace, struct chunk_trace, trace)->given = 0;
	return 0;
}

static void free_trace(struct cstrace_trace *trace)
{
	free(CONTAINER_OF(trace, struct chunk_trace, trace));
}

struct cstrace_trace *trace_of_chunks(const struct chunk *chunks, size_t count,
				      struct program *program, struct markers markers)
{
	static const struct source source = {
		.next_chunk = next_chunk, .rewind = rewind_chunks, .free = free_trace};
	struct chunk_trace *self = allocate(sizeof *self);

	*self = (struct chunk_trace){.trace = {.source = &source, .lanes = 1, .markers = markers},
				     .chunks = chunks,
				     .count = count,
				     .program = program};
	return &self->trace;
}
