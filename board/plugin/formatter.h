/* The CoreSight trace formatter: interleaves the sources' bytes in frames of 16. */
#ifndef BOARD_FORMATTER_H
#define BOARD_FORMATTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FRAME_SIZE 16

struct formatter {
	void (*deliver)(void *owner, const uint8_t *frame);
	void *owner;
	bool bypassed; /* the bytes pass as they are, though still 16 at a time */
	uint8_t frame[FRAME_SIZE];
	unsigned filled;
	unsigned frames_since_id;
	uint8_t id;
};

void formatter_put(struct formatter *formatter, uint8_t id, const uint8_t *bytes, size_t count);
/* Pads the frame in hand, and delivers it. */
void formatter_stop(struct formatter *formatter);

#endif
