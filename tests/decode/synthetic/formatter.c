/* Packs bytes into frames. */
#include "formatter.h"

#include <stdlib.h>

enum {
	BYTES_IN_FRAME = 16,
	FLAGS_BYTE = 15,
	REPEAT_PERIOD = 130, /* bytes; silicon repeats an ID after about this many */
	PADDING_ID = 0,
	TRIGGER_ID = 0x7d,
	NO_ID = 0xff,
};

struct tagged_byte {
	uint8_t id, value;
};

struct bus {
	LIST(struct tagged_byte) bytes;
	size_t sent, next_repeat;
	uint8_t current_id;
};

static struct tagged_byte peek(const struct bus *bus, size_t ahead)
{
	if (bus->sent + ahead < bus->bytes.count)
		return bus->bytes.items[bus->sent + ahead];
	return (struct tagged_byte){PADDING_ID, 0};
}

/* An even byte is an ID if its low bit is set, so data there keeps its low bit in the flags. An
 * ID's flag says that the byte after it still belongs to the old ID. */
static void put_frame(byte_list *frames, struct bus *bus)
{
	uint8_t flags = 0;

	for (unsigned even = 0; even < FLAGS_BYTE; even += 2) {
		bool has_odd_byte = even + 1 < FLAGS_BYTE;
		struct tagged_byte first = peek(bus, 0), second = peek(bus, 1);
		bool changes_now = first.id != bus->current_id || frames->count == bus->next_repeat;

		if (changes_now || (has_odd_byte && second.id != first.id)) {
			bus->current_id = changes_now ? first.id : second.id;
			bus->next_repeat = frames->count + REPEAT_PERIOD;
			put_byte(frames, bus->current_id << 1 | 1);
			flags |= !changes_now << (even / 2);
		} else {
			put_byte(frames, first.value & ~1);
			flags |= (first.value & 1) << (even / 2);
			bus->sent++;
		}
		if (has_odd_byte) {
			put_byte(frames, peek(bus, 0).value);
			bus->sent++;
		}
	}
	put_byte(frames, flags);
}

static void add_noise(struct bus *bus, uint8_t trace_id, struct dice *dice)
{
	const uint8_t others[] = {PADDING_ID, TRIGGER_ID, trace_id + 1, trace_id ^ 0x40};
	uint8_t id = others[roll(dice, COUNT_OF(others))];
	bool has_data = id != PADDING_ID && id != TRIGGER_ID;

	for (size_t count = 1 + roll(dice, once_in(dice, 4) ? 40 : 3); count; count--)
		MUST_APPEND(bus->bytes, (struct tagged_byte){id, has_data ? roll(dice, 256) : 0});
}

void put_frames(byte_list *frames, const byte_list *raw, uint8_t trace_id, struct dice *dice)
{
	struct bus bus = {.current_id = NO_ID};
	unsigned usual_run = 2 << roll(dice, 7);

	for (size_t i = 0; i < raw->count; i++) {
		while (once_in(dice, usual_run))
			add_noise(&bus, trace_id, dice);
		MUST_APPEND(bus.bytes, (struct tagged_byte){trace_id, raw->items[i]});
	}
	while (bus.sent < bus.bytes.count)
		put_frame(frames, &bus);
	free(bus.bytes.items);
}

void put_frame_sync(byte_list *frames)
{
	put_little_endian(frames, 0x7fffffff, 4);
}

void put_barrier(byte_list *frames)
{
	for (int i = 0; i < 4; i++)
		put_frame_sync(frames);
}

void scatter_frame_syncs(byte_list *frames, struct dice *dice)
{
	byte_list result = {0};

	for (size_t i = 0; i < frames->count; i++) {
		if (i % BYTES_IN_FRAME == 0 && once_in(dice, 4))
			put_frame_sync(&result);
		put_byte(&result, frames->items[i]);
	}
	free(frames->items);
	*frames = result;
}
