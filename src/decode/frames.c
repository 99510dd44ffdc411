/* In a frame, each even byte is an ID change (low bit 1) or data. The last byte holds one more bit
 * for each: the data's low bit, or whether the change takes effect only after the next byte. */
#include "decode/frames.h"

#include "base/util.h"
#include "decode/steady_frames.h"

enum {
	SYNC_BYTE = 0xff, /* as an ID change it would name 0x7f, which is reserved for syncs */
	SYNC_END = 0x7f,
	SYNCS_IN_BARRIER = 4,
};

/* Where data bytes go: to the output if their ID is wanted, or else to a census. */
struct destination {
	uint8_t *output;
	bool is_census;
	id_set seen;
};

void deframer_start(struct deframer *deframer, uint8_t wanted_id)
{
	*deframer = (struct deframer){.path = best_frame_path(), .wanted_id = wanted_id};
}

static ALWAYS_INLINE void deliver(struct destination *to, uint8_t wanted_id, uint8_t id,
				  uint8_t byte)
{
	if (to->is_census) {
		to->seen |= only_id(id);
	} else {
		*to->output = byte;
		to->output += id == wanted_id;
	}
}

static ALWAYS_INLINE void unpack_frame(struct deframer *deframer, const uint8_t *frame,
				       struct destination *to)
{
	uint8_t id = deframer->current_id, wanted_id = deframer->wanted_id;

	for (unsigned at = 0; at < FLAGS_BYTE; at += 2) {
		bool flag = bit(frame[FLAGS_BYTE], at / 2);
		uint8_t next_byte_id = id;

		if (frame[at] & 1) {
			id = frame[at] >> 1;
			if (id != wanted_id && id && id < FIRST_RESERVED_ID)
				deframer->other_id = id;
			next_byte_id = flag ? next_byte_id : id;
		} else {
			deliver(to, wanted_id, id, frame[at] | flag);
		}
		if (at + 1 < FLAGS_BYTE)
			deliver(to, wanted_id, next_byte_id, frame[at + 1]);
	}
	deframer->current_id = id;
}

static ALWAYS_INLINE bool holds_sync(const uint8_t *frame)
{
	bool found = false;

	for (unsigned at = 0; at < FLAGS_BYTE; at += 2)
		found |= frame[at] == SYNC_BYTE;
	return found;
}

/* Unpacks frames where they lie, up to the first that holds a sync. */
static ALWAYS_INLINE const uint8_t *unpack_whole_frames(struct deframer *deframer,
							const uint8_t *input, size_t frames,
							struct destination *to)
{
	const uint8_t *end = input + frames * FRAME_SIZE;

	while (input < end) {
		const uint8_t *first = input;
		uint8_t id = deframer->current_id;

		if (!to->is_census && id == deframer->wanted_id)
			input = unpack_steady_frames(deframer->path, id, input, end, &to->output);
		else
			input = skip_steady_frames(id, input, end);
		if (to->is_census && input > first)
			to->seen |= only_id(id);
		if (input == end || holds_sync(input))
			break;
		unpack_frame(deframer, input, to);
		input += FRAME_SIZE;
	}
	return input;
}

static void meet_barrier(struct deframer *deframer)
{
	deframer->at_barrier = true;
	deframer->current_id = 0;
}

/* A frame sync is ff ff ff 7f, and a half sync, which is padding, ff 7f. */
static void read_sync_byte(struct deframer *deframer, uint8_t byte)
{
	if (byte == SYNC_BYTE) {
		deframer->sync_bytes = MIN(deframer->sync_bytes + 1, 3);
		return;
	}
	if (byte == SYNC_END && deframer->sync_bytes == 1) {
		deframer->from_port = true;
	} else {
		if (byte != SYNC_END || deframer->partial_size)
			meet_barrier(deframer); /* a frame was cut short */
		deframer->partial_size = 0;
		deframer->frame_syncs = MIN(deframer->frame_syncs + 1, SYNCS_IN_BARRIER + 1);
	}
	deframer->sync_bytes = 0;
}

/* Linux marks a wrapped buffer with exactly four frame syncs. A port sends any number. */
static void end_frame_syncs(struct deframer *deframer)
{
	if (deframer->frame_syncs == SYNCS_IN_BARRIER && !deframer->from_port)
		meet_barrier(deframer);
	else
		deframer->from_port = true;
	deframer->frame_syncs = 0;
}

static ALWAYS_INLINE void unpack(struct deframer *deframer, const uint8_t **position,
				 const uint8_t *end, struct destination *to,
				 const uint8_t *output_end)
{
	const uint8_t *input = *position;

	deframer->at_barrier = false;
	while (input < end && !deframer->at_barrier) {
		size_t room = to->is_census ? SIZE_MAX : (size_t)(output_end - to->output);
		size_t frames = MIN(room, (size_t)(end - input)) / FRAME_SIZE;

		if (room < FRAME_SIZE)
			break;
		if (deframer->sync_bytes ||
		    (*input == SYNC_BYTE && !(deframer->partial_size & 1))) {
			read_sync_byte(deframer, *input++);
			continue;
		}
		if (deframer->frame_syncs) {
			end_frame_syncs(deframer);
			continue;
		}
		if (!deframer->partial_size && deframer->path != FRAMES_BY_BYTE) {
			const uint8_t *start = input;

			input = unpack_whole_frames(deframer, input, frames, to);
			if (input != start)
				continue;
		}
		deframer->partial[deframer->partial_size++] = *input++;
		if (deframer->partial_size == FRAME_SIZE) {
			unpack_frame(deframer, deframer->partial, to);
			deframer->partial_size = 0;
		}
	}
	*position = input;
}

uint8_t *deframe(struct deframer *deframer, const uint8_t **input, const uint8_t *end,
		 uint8_t *output, const uint8_t *output_end)
{
	struct destination to = {.output = output};

	unpack(deframer, input, end, &to, output_end);
	return to.output;
}

id_set frames_census(const uint8_t *bytes, size_t size)
{
	struct destination to = {.is_census = true};
	struct deframer deframer;

	deframer_start(&deframer, 0);
	for (const uint8_t *input = bytes; (size_t)(input - bytes) < size;)
		unpack(&deframer, &input, bytes + size, &to, NULL);
	return to.seen;
}
