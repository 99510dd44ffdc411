/* A lane: the chunks of one CPU or thread, in order, made into elements a round at a time. */
#ifndef DECODE_LANE_H
#define DECODE_LANE_H

#include "decode/frames.h"
#include "decode/parser.h"

struct lane {
	struct cstrace_trace *trace;
	size_t index;

	struct chunk chunk, next_chunk;
	size_t consumed; /* of the chunk's bytes */
	bool has_next_chunk, has_ended;
	bool is_running; /* the unit has started, and its stop is yet to be queued */

	/* The queued elements begin a chunk, or a unit's output. The reader clears these. */
	bool is_new_chunk, is_new_start;

	/* For telling why a lane gave nothing. */
	uint64_t bytes_in, bytes_of_unit;
	uint8_t other_id;

	struct deframer deframer;
	size_t kept; /* bytes of a packet that is not yet whole */
	uint8_t bytes[ELEMENTS_PER_ROUND + LONGEST_PACKET];
	struct parser parser;
};

void lane_init(struct lane *lane, struct cstrace_trace *trace, size_t index);

/* 1 once elements are ready, 0 at the lane's end, or the source's error. */
int lane_fill(struct lane *lane);

/* The timestamp that comes next in this run of trace, or 0 if none is near. Moves the elements. */
uint64_t lane_peek_time(struct lane *lane);

#endif
