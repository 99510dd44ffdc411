/*
 * Builds frames. An even byte is a source's ID if its low bit is set. Otherwise it is data, whose
 * low bit is kept in the frame's last byte. There, an ID's bit says that it takes effect a byte
 * late.
 */
#include "formatter.h"

#include <string.h>

#define AUXILIARY_BYTE (FRAME_SIZE - 1)
#define PADDING_ID 0
#define FRAMES_BETWEEN_IDS 8 /* a reader that starts in the middle needs one soon */
#define END_OF_RAW_TRACE 0x01

static void append(struct formatter *formatter, uint8_t byte)
{
	formatter->frame[formatter->filled++] = byte;
	if (formatter->filled < (formatter->bypassed ? FRAME_SIZE : AUXILIARY_BYTE))
		return;
	formatter->deliver(formatter->owner, formatter->frame);
	memset(formatter->frame, 0, FRAME_SIZE);
	formatter->filled = 0;
	formatter->frames_since_id++;
}

static void append_data(struct formatter *formatter, uint8_t byte)
{
	if (!formatter->bypassed && formatter->filled % 2 == 0) {
		formatter->frame[AUXILIARY_BYTE] |= (byte & 1) << formatter->filled / 2;
		byte &= ~1;
	}
	append(formatter, byte);
}

static void append_id(struct formatter *formatter, uint8_t id)
{
	uint8_t byte = id << 1 | 1;

	formatter->id = id;
	formatter->frames_since_id = 0;
	if (formatter->filled % 2) {
		/* An ID cannot stand here, so it changes places with the byte before. */
		uint8_t *previous = &formatter->frame[formatter->filled - 1];
		uint8_t *auxiliary = &formatter->frame[AUXILIARY_BYTE];
		unsigned bit = formatter->filled / 2;
		uint8_t data = *previous | (*auxiliary >> bit & 1);

		*previous = byte;
		*auxiliary |= 1 << bit;
		byte = data;
	}
	append(formatter, byte);
}

static bool needs_id(const struct formatter *formatter, uint8_t id)
{
	return !formatter->bypassed &&
	       (id != formatter->id || formatter->frames_since_id >= FRAMES_BETWEEN_IDS);
}

void formatter_put(struct formatter *formatter, uint8_t id, const uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (needs_id(formatter, id))
			append_id(formatter, id);
		append_data(formatter, bytes[i]);
	}
}

void formatter_stop(struct formatter *formatter)
{
	if (formatter->bypassed)
		append(formatter, END_OF_RAW_TRACE);
	else if (formatter->filled)
		append_id(formatter, PADDING_ID);
	while (formatter->filled)
		append(formatter, 0);
}
