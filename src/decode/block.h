/* A block: straight code, up to an instruction that may have an atom or up to a filter's edge. */
#ifndef DECODE_BLOCK_H
#define DECODE_BLOCK_H

#include "decode/isa.h"
#include "decode/program.h"

struct block {
	uint64_t location;
	/* Has no atom if the block was cut short. An UNDEFINED or MISSING one follows the block
	 * without being part of it. */
	struct instruction last;
	/* Of its branch and of its start, in a cache that numbers edges. */
	uint32_t edge_name, target_name;
	uint16_t instructions;
	uint16_t size;
	bool inside; /* the filter admits it */
	bool is_marker;
};

enum {
	LONGEST_BLOCK = 4096
};

/* Reads up to one of `atom_types`, but at most `most_instructions`, and none that start at or after
 * `end_address`. */
struct block classify_block(const struct program *program, instruction_types atom_types,
			    uint64_t location, unsigned most_instructions, uint64_t end_address);

static inline uint64_t location_after(const struct block *block)
{
	return location_plus(block->location, block->size);
}

static inline uint64_t last_address(const struct block *block)
{
	return address_of(block->location) + block->size - block->last.size;
}

/* The record of the branch that ends a block. An indirect branch's lacks its `to`. */
struct cstrace_branch branch_record(const struct block *block, bool taken);

#endif
