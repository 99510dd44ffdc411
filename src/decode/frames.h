/* The CoreSight formatter's 16-byte frames, which interleave the bytes of several trace IDs. */
#ifndef DECODE_FRAMES_H
#define DECODE_FRAMES_H

#include "decode/id_set.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	FRAME_SIZE = 16,
	FLAGS_BYTE = FRAME_SIZE - 1,
};

/* Each gives the same bytes. */
enum frame_path {
	FRAMES_BY_BYTE,
	FRAMES_BY_VECTOR, /* SSE2 or NEON */
	FRAMES_BY_AVX2,
};

struct deframer {
	enum frame_path path;
	uint8_t wanted_id;
	uint8_t current_id;
	uint8_t other_id; /* some other source that has been seen, or 0 */
	uint8_t partial[FRAME_SIZE];
	uint8_t partial_size;
	uint8_t sync_bytes;  /* 0xff bytes read of a sync that is not yet complete */
	uint8_t frame_syncs; /* in a row, just before this point */
	bool from_port;	     /* syncs pad the frames, as a trace port's do */
	bool at_barrier;     /* the last call stopped at a barrier: trace was lost there */
};

void deframer_start(struct deframer *deframer, uint8_t wanted_id);

/* Consumes input from `*input` up to `end`, and appends the wanted ID's bytes at `output`, stopping
 * early at a barrier or when less than FRAME_SIZE bytes are left before `output_end`. Returns the
 * end of what it wrote. */
uint8_t *deframe(struct deframer *deframer, const uint8_t **input, const uint8_t *end,
		 uint8_t *output, const uint8_t *output_end);

/* The trace IDs that have bytes in a buffer. */
id_set frames_census(const uint8_t *bytes, size_t size);

#endif
