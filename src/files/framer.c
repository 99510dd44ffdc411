/* A frame's even bytes are an ID (odd values) or data less its lowest bit, which is in the last. */
#include "files/framer.h"

#include "decode/frames.h"

enum {
	FLAGS_AT = FRAME_SIZE - 1,
	FRAME_PAYLOAD = FRAME_SIZE - 2,
	PADDING_ID_BYTE = 1,
};

static void write_frame(struct spool *out, uint8_t trace_id, struct bytes bytes)
{
	uint8_t frame[FRAME_SIZE] = {trace_id << 1 | 1};
	size_t last = bytes.size;

	for (size_t at = 1; at <= last; at++) {
		uint8_t byte = bytes.data[at - 1];

		if (at % 2) {
			frame[at] = byte;
		} else if (at == last && last < FRAME_PAYLOAD) {
			/* A set flag lets one more byte of the old ID follow the new one. */
			frame[at] = PADDING_ID_BYTE;
			frame[at + 1] = byte;
			frame[FLAGS_AT] |= 1 << at / 2;
		} else {
			frame[at] = byte & ~1;
			frame[FLAGS_AT] |= (byte & 1) << at / 2;
		}
	}
	if (last % 2)
		frame[last + 1] = PADDING_ID_BYTE;
	spool_write(out, frame, sizeof frame);
}

void write_frames(struct spool *out, uint8_t trace_id, struct bytes bytes)
{
	for (size_t at = 0; at < bytes.size; at += FRAME_PAYLOAD)
		write_frame(out, trace_id, bytes_part(bytes, at, FRAME_PAYLOAD));
}

void write_padding_frame(struct spool *out)
{
	static const uint8_t padding[FRAME_SIZE] = {PADDING_ID_BYTE};

	spool_write(out, padding, sizeof padding);
}

void write_barrier(struct spool *out)
{
	static const uint32_t barrier[] = {INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX};

	/* The padding keeps two barriers from reading as a trace port's syncs. */
	spool_write(out, barrier, sizeof barrier);
	write_padding_frame(out);
}
