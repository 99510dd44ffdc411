/* Names for coverage edges, the same in every process that runs the same files. An edge's counter
 * comes from the product of its branch's name and its target's. */
#ifndef DECODE_EDGES_H
#define DECODE_EDGES_H

#include "decode/block.h"

/* Zero for a branch that does not depend on the program's input; its edges fall on counter 0. */
uint32_t name_branch(const struct program *program, const struct block *block);

/* Everything outside the filter has one name. */
uint32_t name_target(const struct program *program, const struct block *block);

static inline uint32_t edge_counter(uint32_t branch_name, uint32_t target_name, uint32_t counters)
{
	return (uint64_t)(branch_name * target_name) * counters >> 32;
}

#endif
