#include "decode/edges.h"

#include "base/hash.h"
#include "decode/retries.h"

static uint32_t name_address(const struct program *program, uint64_t address, uint64_t salt)
{
	/* Odd, so that no product of two names is 0. */
	return hash_number(space_identity(program_space(program), address) ^ salt) >> 32 | 1;
}

/* The first call through a PLT takes a detour through the dynamic loader, and maybe a resolver. */
static bool binds_symbols(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);

	return space_role(space, address) != CODE_ORDINARY ||
	       (mapping && image_has_resolver_at(mapping->image, mapping_offset(mapping, address)));
}

uint32_t name_branch(const struct program *program, const struct block *block)
{
	const struct space *space = program_space(program);
	uint64_t address = last_address(block);

	if (binds_symbols(space, address) ||
	    (is_a64(block->location) && is_in_retry_loop(space, address)))
		return 0;
	return name_address(program, address, 0);
}

uint32_t name_target(const struct program *program, const struct block *block)
{
	return block->inside ? name_address(program, address_of(block->location), UINT64_MAX) : 1;
}
