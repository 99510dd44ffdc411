#include "decode/edges.h"

#include "base/hash.h"

/* How far a load-exclusive, its store-exclusive and the branches between them lie apart. */
enum {
	EXCLUSIVE_REACH = 6
};

static uint32_t name_address(const struct program *program, uint64_t address, uint64_t salt)
{
	/* Odd, so that no product of two names is 0. */
	return hash_number(space_identity(program_space(program), address) ^ salt) >> 32 | 1;
}

/* A store-exclusive fails whenever an interrupt strikes, and then its whole loop runs again. The
 * loop's branches are those from a load-exclusive to just after the store. */
static bool is_in_exclusive_loop(const struct space *space, uint64_t branch)
{
	for (uint64_t back = 1; back <= EXCLUSIVE_REACH; back++) {
		uint32_t word;

		if (space_read(space, branch - 4 * back, &word, sizeof word) != sizeof word)
			return false;

		/* Bit 21 without bit 31 makes it CASP, which needs no loop. */
		if ((word & 0x3f800000) == 0x08000000 && (bit(word, 31) || !bit(word, 21)))
			return true;

		struct instruction before = classify_a64(word, 0);

		if (is_branch(&before))
			return false;
	}
	return false;
}

uint32_t name_branch(const struct program *program, const struct block *block)
{
	const struct space *space = program_space(program);
	uint64_t address = last_address(block);

	/* The first call through a PLT takes a detour through the dynamic loader. */
	if (space_role(space, address) != CODE_ORDINARY)
		return 0;
	if (is_a64(block->location) && block->last.conditional &&
	    is_in_exclusive_loop(space, address))
		return 0;
	return name_address(program, address, 0);
}

uint32_t name_target(const struct program *program, const struct block *block)
{
	return block->inside ? name_address(program, address_of(block->location), UINT64_MAX) : 1;
}
