/* Takes any bytes as frames, for the vector path and the plain one, and also as one ID's data to be
 * put into frames and got back. */
#include "decode/frames.h"
#include "decode/steady_frames.h"
#include "decode/synthetic/formatter.h"
#include "decode/synthetic/sample.h"
#include "fuzzer.h"

#include <string.h>

enum {
	BARRIER_MARK = 0xba
};

/* A barrier is marked in the result, so that its place is compared too. */
static byte_list unpack(const byte_list *frames, size_t piece_size, size_t room,
			enum frame_path path)
{
	uint8_t *output = calloc(room, 1); /* exact, so that ASan sees an overrun */
	struct deframer deframer;
	byte_list result = {0};

	deframer_start(&deframer, SAMPLE_TRACE_ID);
	deframer.path = path;
	for (size_t done = 0, size; done < frames->count; done += size) {
		size = MIN(piece_size, frames->count - done);

		uint8_t *piece = memcpy(malloc(size), frames->items + done, size);

		for (const uint8_t *input = piece; input < piece + size;) {
			uint8_t *end =
				deframe(&deframer, &input, piece + size, output, output + room);

			for (const uint8_t *byte = output; byte < end; byte++)
				put_byte(&result, *byte);
			if (deframer.at_barrier)
				put_byte(&result, BARRIER_MARK);
		}
		free(piece);
	}
	free(output);
	return result;
}

static void require_unpacks_to(const byte_list *frames, const byte_list *expected,
			       struct dice *dice)
{
	size_t piece_size = 1 + roll(dice, once_in(dice, 2) ? frames->count : 3 * FRAME_SIZE);
	size_t room = FRAME_SIZE + roll(dice, 5 * FRAME_SIZE);

	for (enum frame_path path = FRAMES_BY_VECTOR; path <= best_frame_path(); path++) {
		byte_list actual = unpack(frames, piece_size, room, path);

		REQUIRE(actual.count == expected->count);
		REQUIRE(!actual.count || !memcmp(actual.items, expected->items, actual.count));
		free(actual.items);
	}
}

static bool has_bytes(const byte_list *frames, uint8_t id)
{
	const uint8_t *input = frames->items, *end = input + frames->count;
	uint8_t output[FRAME_SIZE];
	struct deframer deframer;

	deframer_start(&deframer, id);
	deframer.path = FRAMES_BY_BYTE;
	while (input < end)
		if (deframe(&deframer, &input, end, output, output + sizeof output) > output)
			return true;
	return false;
}

/* For each ID that it names, and those that the formatter mostly writes. */
static void require_true_census(const byte_list *frames)
{
	id_set census = frames_census(frames->items, frames->count);
	id_set ids = census | only_id(0) | only_id(SAMPLE_TRACE_ID) | only_id(SAMPLE_TRACE_ID + 1);

	while (ids) {
		unsigned id = take_lowest_id(&ids);

		REQUIRE(has_bytes(frames, id) == ((census & only_id(id)) != 0));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	const byte_list input = {.items = (uint8_t *)data, .count = size};
	struct dice dice = {size << 8 | data[size - 1]};
	byte_list whole = unpack(&input, size, size + FRAME_SIZE, FRAMES_BY_BYTE), frames = {0};

	require_unpacks_to(&input, &whole, &dice);
	require_true_census(&input);

	put_frames(&frames, &input, SAMPLE_TRACE_ID, &dice);
	scatter_frame_syncs(&frames, &dice);
	require_unpacks_to(&frames, &input, &dice);
	require_true_census(&frames);

	free(whole.items);
	free(frames.items);
	return 0;
}
