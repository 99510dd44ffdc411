/* A trace whose bytes the caller feeds. */
#include "base/error.h"
#include "decode/frames.h"
#include "decode/source.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Small feeds share a piece, so that feeding byte by byte costs no more memory. */
enum {
	SMALLEST_PIECE = 4096
};

struct piece {
	struct piece *next;
	size_t size, capacity;
	bool restarts, follows_loss;
	uint8_t bytes[];
};

struct stream {
	struct cstrace_trace trace;
	struct cstrace_stream_options options;
	struct space *space;
	struct program *program;
	bool is_read, has_ended;

	struct piece *first, *last;
	struct piece *reading; /* NULL before the first */
	size_t given;	       /* of its bytes */
};

static struct stream *stream_of(struct cstrace_trace *trace)
{
	return CONTAINER_OF(trace, struct stream, trace);
}

static void free_pieces(struct stream *stream, const struct piece *first_kept)
{
	while (stream->first != first_kept) {
		struct piece *piece = stream->first;

		stream->first = piece->next;
		free(piece);
	}
}

static int next_chunk(struct cstrace_trace *trace, size_t lane, struct chunk *chunk)
{
	(void)lane;
	struct stream *stream = stream_of(trace);
	struct piece *piece = stream->reading;
	bool is_new = !piece || stream->given == piece->size;

	stream->is_read |= piece || stream->first;
	if (is_new) {
		piece = piece ? piece->next : stream->first;
		if (!piece)
			return stream->has_ended
				       ? 0
				       : fail(EAGAIN, "the stream needs more bytes, or its end");
		stream->reading = piece;
		stream->given = 0;
		if (!stream->options.keep_bytes)
			free_pieces(stream, piece);
	}
	*chunk = (struct chunk){
		.bytes = piece->bytes + stream->given,
		.size = piece->size - stream->given,
		.unit = &stream->options.unit,
		.runner.program = stream->program,
		.cpu = -1,
		.formatted = stream->options.formatted,
		.continues = !(is_new && piece->restarts),
		.lost_before = is_new && piece->follows_loss ? CSTRACE_GAP_BUFFER_FULL : 0,
	};
	stream->given = piece->size;
	return 1;
}

static int rewind_stream(struct cstrace_trace *trace)
{
	struct stream *stream = stream_of(trace);

	if (stream->reading && !stream->options.keep_bytes)
		return fail(ESPIPE,
			    "the stream's bytes are gone; open it with keep_bytes to rewind");
	stream->reading = NULL;
	return 0;
}

static void free_stream(struct cstrace_trace *trace)
{
	struct stream *stream = stream_of(trace);

	free_pieces(stream, NULL);
	program_release(stream->program);
	space_release(stream->space);
	free(stream);
}

static const struct source stream_source = {
	.next_chunk = next_chunk,
	.rewind = rewind_stream,
	.free = free_stream,
};

static int read_options(struct cstrace_stream_options *options,
			const struct cstrace_stream_options *given)
{
	int error = copy_options(options, sizeof *options, given, "cstrace_stream_options");

	if (!error)
		error = unit_check(&options->unit);
	if (!error && options->formatted &&
	    (!options->unit.trace_id || options->unit.trace_id >= FIRST_RESERVED_ID))
		return fail(EINVAL, "frames cannot carry trace ID %#x; give one from 0x1 to 0x6f",
			    options->unit.trace_id);
	return error;
}

int cstrace_stream_open(struct cstrace_trace **trace, const struct cstrace_stream_options *options)
{
	struct stream *stream = calloc(1, sizeof *stream);

	*trace = NULL;
	if (!stream)
		return fail_no_memory();
	stream->trace = (struct cstrace_trace){.source = &stream_source, .lanes = 1};

	int error = read_options(&stream->options, options);

	if (!error)
		error = space_new(&stream->space, NULL);
	if (!error)
		error = program_new(&stream->program, stream->space, NULL);
	if (error) {
		free_stream(&stream->trace);
		return error;
	}
	space_set_reader(stream->space, stream->options.read_code, stream->options.context);
	*trace = &stream->trace;
	return 0;
}

static int check_stream(const struct cstrace_trace *trace)
{
	if (!trace || trace->source != &stream_source)
		return fail(EINVAL, "the trace did not come from cstrace_stream_open()");
	return 0;
}

static int check_code_may_change(struct cstrace_trace *trace)
{
	int error = check_stream(trace);

	if (!error && stream_of(trace)->is_read)
		return fail(EBUSY, "decoding has begun; add a stream's code before reading it");
	return error;
}

int cstrace_stream_add_code(struct cstrace_trace *trace, uint64_t address, const void *code,
			    size_t size)
{
	struct mapping mapping = {.range = {address, address + size}};
	int error = check_code_may_change(trace);

	if (!error && mapping.range.end < address)
		return fail(EINVAL, "the code runs past the end of the address space");
	if (!error)
		error = image_copy(&mapping.image, code, size, "[memory]");
	if (!error)
		error = space_map(stream_of(trace)->space, mapping);
	image_release(mapping.image);
	return error;
}

int cstrace_stream_add_elf(struct cstrace_trace *trace, const char *path, uint64_t bias)
{
	struct image *image = NULL;
	int error = check_code_may_change(trace);

	if (!error)
		error = image_open(&image, path, path);
	if (!error)
		error = space_map_elf(stream_of(trace)->space, image, bias);
	image_release(image);
	return error;
}

static int check_open(struct cstrace_trace *trace)
{
	int error = check_stream(trace);

	if (!error && stream_of(trace)->has_ended)
		return fail(EPIPE, "the stream has been ended");
	return error;
}

static int append_piece(struct stream *stream, size_t capacity)
{
	struct piece *piece = capacity < SSIZE_MAX ? malloc(sizeof *piece + capacity) : NULL;

	if (!piece)
		return fail_no_memory();
	*piece = (struct piece){.capacity = capacity};
	*(stream->last ? &stream->last->next : &stream->first) = piece;
	stream->last = piece;
	return 0;
}

int cstrace_stream_feed(struct cstrace_trace *trace, const void *bytes, size_t size)
{
	int error = check_open(trace);

	if (error || !size)
		return error;

	struct stream *stream = stream_of(trace);

	if (!stream->last || stream->last->capacity - stream->last->size < size)
		error = append_piece(stream, MAX(size, SMALLEST_PIECE));
	if (error)
		return error;
	memcpy(stream->last->bytes + stream->last->size, bytes, size);
	stream->last->size += size;
	return 0;
}

int cstrace_stream_restart(struct cstrace_trace *trace, bool lost)
{
	int error = check_open(trace);

	if (!error)
		error = append_piece(stream_of(trace), 0);
	if (error)
		return error;
	stream_of(trace)->last->restarts = true;
	stream_of(trace)->last->follows_loss = lost;
	return 0;
}

int cstrace_stream_end(struct cstrace_trace *trace)
{
	int error = check_stream(trace);

	if (!error)
		stream_of(trace)->has_ended = true;
	return error;
}
