/* The general walker's moves: through a block, to a target, and into a gap. */
#ifndef DECODE_POSITION_H
#define DECODE_POSITION_H

#include "decode/walker.h"

static inline bool is_located(const struct walker *walker)
{
	return walker->position == POSITION_KNOWN || walker->position == POSITION_JUMPED;
}

/* The location of an element's address, in the current execution state. */
static inline uint64_t locate(const struct walker *walker, uint64_t address)
{
	if (address & LOCATION_T32)
		return (uint32_t)address;
	return walker->aarch64 ? address & ~3ULL : (uint32_t)address | LOCATION_A32;
}

/* Gives a gap. The position is unknown until the next address. */
void lose_track(struct walker *walker, struct output *output, enum cstrace_gap cause,
		uint64_t value);

/* The trace gave an address. */
void move_to(struct walker *walker, struct output *output, uint64_t address);

/* No address will come for the pending branch: the return stack has it, or it stays unknown. */
void predict_target(struct walker *walker, struct output *output);
void abandon_target(struct walker *walker, struct output *output);

/* Before an element that says that code ran: whether it is known where. If not, that is told. */
bool find_footing(struct walker *walker, struct output *output);

/* Runs the block at the current position, and moves on. `id` is 0 if it is not from the cache.
 * False if that gave a gap. */
bool run_block(struct walker *walker, struct output *output, const struct block *block, block_id id,
	       bool taken);

#endif
