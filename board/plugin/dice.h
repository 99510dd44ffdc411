/* Repeatable random choices. */
#ifndef BOARD_DICE_H
#define BOARD_DICE_H

#include <stdbool.h>
#include <stdint.h>

struct dice {
	uint64_t state;
};

/* A number below `sides`, from the high bits of a linear congruential generator. */
static inline uint32_t roll(struct dice *dice, uint32_t sides)
{
	dice->state = dice->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (dice->state >> 32) * sides >> 32;
}

static inline bool chance(struct dice *dice, unsigned percent)
{
	return roll(dice, 100) < percent;
}

#endif
