/* The zstd data that `perf record -z` and `simpleperf record -z` write. */
#include "base/error.h"
#include "files/perf_recording.h"

#include <zstd.h>

enum {
	LONGEST_RECORD = UINT16_MAX,

	/* Real recordings shrink to a tenth or so. */
	MOST_GROWTH = 100,
	GROWTH_ALLOWANCE = 64 << 20,
};

struct inflater {
	ZSTD_DStream *stream;
	uint64_t total;
	uint64_t to_skip; /* of a record too long to matter */
	size_t filled;
	uint8_t buffer[2 * LONGEST_RECORD];
};

static int start_inflater(struct perf_recording *recording)
{
	if (recording->inflater)
		return 0;
	recording->inflater = calloc(1, sizeof *recording->inflater);
	if (!recording->inflater || !(recording->inflater->stream = ZSTD_createDStream()))
		return fail_no_memory();
	return 0;
}

/* Adds to the buffer. 1 if there may be more to come from the same input. */
static int inflate_some(struct perf_recording *recording, ZSTD_inBuffer *input)
{
	struct inflater *inflater = recording->inflater;
	ZSTD_outBuffer output = {inflater->buffer, sizeof inflater->buffer, inflater->filled};
	size_t result = ZSTD_decompressStream(inflater->stream, &output, input);

	if (ZSTD_isError(result))
		return fail(EBADMSG, "compressed data are damaged (%s)", ZSTD_getErrorName(result));
	inflater->total += output.pos - inflater->filled;
	inflater->filled = output.pos;
	if (inflater->total > (uint64_t)recording->contents.size * MOST_GROWTH + GROWTH_ALLOWANCE)
		return fail(EFBIG, "compressed data grow to over %d times the file's size",
			    MOST_GROWTH);
	return input->pos < input->size || output.pos == output.size;
}

static int read_whole_records(struct perf_recording *recording)
{
	struct inflater *inflater = recording->inflater;
	struct bytes rest = {inflater->buffer, inflater->filled};
	struct perf_event_header header;
	int error = 0;

	while (!error && rest.size) {
		if (inflater->to_skip) {
			size_t skipped = MIN(inflater->to_skip, rest.size);

			inflater->to_skip -= skipped;
			rest = bytes_from(rest, skipped);
			continue;
		}
		if (!bytes_read(rest, 0, &header, sizeof header))
			break;
		if (header.type >= FIRST_SIMPLEPERF_RECORD && header.misc) {
			inflater->to_skip = (uint64_t)header.misc << 16 | header.size;
			continue;
		}
		if (header.size < sizeof header)
			return fail(EBADMSG, "a compressed record's size is %u", header.size);
		if (header.size > rest.size)
			break;
		error = read_record(recording, header,
				    bytes_part(rest, sizeof header, header.size - sizeof header));
		rest = bytes_from(rest, header.size);
	}
	memmove(inflater->buffer, rest.data, rest.size);
	inflater->filled = rest.size;
	return error;
}

int inflate_records(struct perf_recording *recording, struct bytes compressed)
{
	ZSTD_inBuffer input = {compressed.data, compressed.size, 0};
	int error = start_inflater(recording);

	for (int more = 1; more && !error;) {
		more = inflate_some(recording, &input);
		error = more < 0 ? more : read_whole_records(recording);
	}
	return error;
}

bool inflater_is_drained(const struct inflater *inflater)
{
	return !inflater->filled && !inflater->to_skip;
}

void inflater_free(struct inflater *inflater)
{
	if (inflater)
		ZSTD_freeDStream(inflater->stream);
	free(inflater);
}

static bool is_compressed(struct bytes bytes)
{
	return (uint32_t)bytes_word(bytes, 0) == ZSTD_MAGICNUMBER;
}

/* Leaves the piece with its new size and no data. What is damaged is left out, to show as a gap. */
static int spool_piece(struct perf_recording *recording, struct piece *piece, struct spool *spool)
{
	struct inflater *inflater = recording->inflater;
	size_t frame = ZSTD_findFrameCompressedSize(piece->bytes.data, piece->bytes.size);
	ZSTD_inBuffer input = {piece->bytes.data, ZSTD_isError(frame) ? piece->bytes.size : frame,
			       0};
	int error = 0;

	ZSTD_initDStream(inflater->stream);
	piece->bytes = (struct bytes){0};
	for (int more = 1; more && !error;) {
		inflater->filled = 0;
		more = inflate_some(recording, &input);
		error = more < 0 ? more : spool_write(spool, inflater->buffer, inflater->filled);
		piece->bytes.size += error ? 0 : inflater->filled;
	}
	return error == -EBADMSG ? 0 : error;
}

static int spool_pieces(struct perf_recording *recording, struct spool *spool)
{
	struct bytes rest;
	int error = 0;

	for (size_t i = 0; i < recording->pieces.count && !error; i++)
		if (is_compressed(recording->pieces.items[i].bytes))
			error = spool_piece(recording, &recording->pieces.items[i], spool);
	if (!error)
		error = file_keep_spool(recording->file, spool, &rest);
	for (size_t i = 0; i < recording->pieces.count && !error; i++) {
		struct bytes *bytes = &recording->pieces.items[i].bytes;

		if (!bytes->data) {
			bytes->data = rest.data;
			rest = bytes_from(rest, bytes->size);
		}
	}
	return error;
}

int inflate_pieces(struct perf_recording *recording)
{
	struct spool *spool;

	if (!recording->pieces.count || !is_compressed(recording->pieces.items->bytes))
		return 0;

	int error = start_inflater(recording) ?: spool_open(&spool);

	if (error)
		return error;
	error = spool_pieces(recording, spool);
	spool_close(spool);
	return error;
}
