#include "decode/block.h"

#include <string.h>

/* A window on the code, so that the space is searched once for several instructions. */
struct fetcher {
	const struct space *space;
	uint64_t address;
	size_t size;
	uint8_t bytes[64];
};

/* The bytes of one instruction, which may lie across two mappings, or NULL. */
static const uint8_t *fetch(struct fetcher *fetcher, uint64_t address, size_t size)
{
	uint64_t offset = address - fetcher->address;

	if (offset < fetcher->size && size <= fetcher->size - offset)
		return fetcher->bytes + offset;

	fetcher->address = address;
	for (fetcher->size = 0; fetcher->size < size;) {
		size_t room = sizeof fetcher->bytes - fetcher->size;
		size_t got = space_read(fetcher->space, address + fetcher->size,
					fetcher->bytes + fetcher->size, room);

		if (!got)
			return NULL;
		fetcher->size += MIN(got, room);
	}
	return fetcher->bytes;
}

static bool follows_it(const struct space *space, uint64_t address)
{
	uint16_t before[IT_REACH];

	/* Near the start of an image there is less to look back on. */
	for (size_t count = MIN(IT_REACH, address / 2); count; count--)
		if (space_read(space, address - 2 * count, before, 2 * count) == 2 * count)
			return t32_is_in_it_block(before, count);
	return false;
}

static struct instruction fetch_t32(struct fetcher *fetcher, uint64_t location)
{
	uint64_t address = address_of(location);
	const uint8_t *bytes = fetch(fetcher, address, 2);
	uint16_t halves[2] = {0};

	if (!bytes)
		return not_a_branch(INSTRUCTION_MISSING);
	memcpy(halves, bytes, 2);
	bytes = fetch(fetcher, address, t32_size(halves[0]));
	if (!bytes)
		return not_a_branch(INSTRUCTION_MISSING);
	memcpy(halves, bytes, t32_size(halves[0]));

	struct instruction instruction = classify_t32(halves[0], halves[1], location);

	if (instruction.type != INSTRUCTION_PLAIN && follows_it(fetcher->space, address))
		make_conditional(&instruction);
	return instruction;
}

static ALWAYS_INLINE struct instruction fetch_instruction(struct fetcher *fetcher,
							  uint64_t location)
{
	if (location & LOCATION_T32)
		return fetch_t32(fetcher, location);

	const uint8_t *bytes = fetch(fetcher, address_of(location), 4);
	uint32_t word;

	if (!bytes)
		return not_a_branch(INSTRUCTION_MISSING);
	memcpy(&word, bytes, sizeof word);
	if (!is_a64(location))
		return classify_a32(word, location);
	if (a64_is_surely_plain(word))
		return not_a_branch(INSTRUCTION_PLAIN);
	return classify_a64(word, location);
}

struct block classify_block(const struct program *program, instruction_types atom_types,
			    uint64_t location, unsigned most_instructions, uint64_t end_address)
{
	const struct filter *filter = program_filter(program);
	uint64_t address = address_of(location), filter_edge;
	struct block block = {
		.location = location,
		.inside = program_admits(program, address, &filter_edge),
		.is_marker = range_holds(filter->stubs, address) &&
			     (address == filter->start_marker || address == filter->end_marker),
	};
	struct fetcher fetcher;
	uint64_t room = MIN(end_address, filter_edge) - address;

	fetcher.space = program_space(program);
	fetcher.address = fetcher.size = 0;
	do {
		block.last = fetch_instruction(&fetcher, location_after(&block));
		if (block.last.type >= INSTRUCTION_UNDEFINED)
			break;
		block.size += block.last.size;
		block.instructions++;
	} while (!bit(atom_types, block.last.type) && block.size < room &&
		 block.instructions < MIN(most_instructions, LONGEST_BLOCK));
	return block;
}

struct cstrace_branch branch_record(const struct block *block, bool taken)
{
	return (struct cstrace_branch){
		.from = last_address(block),
		.to = address_of(taken ? block->last.target : location_after(block)),
		.instructions = block->instructions,
		.kind = block->last.kind,
		.taken = taken,
		.detail = block->last.size,
	};
}

static bool a64_ends_block(const struct space *space, uint64_t address)
{
	uint32_t word;

	if (space_read(space, address, &word, sizeof word) != sizeof word)
		return true;

	enum instruction_type type = classify_a64(word, address).type;

	return type != INSTRUCTION_PLAIN && type != INSTRUCTION_WAIT;
}

struct address_range widen_to_blocks(const struct space *space, struct address_range range)
{
	range.start &= ~3ULL;
	range.end = range.end > UINT64_MAX - 3 ? range.end : (range.end + 3) & ~3ULL;
	while (range.start && !a64_ends_block(space, range.start - 4))
		range.start -= 4;
	while (!a64_ends_block(space, range.end - 4))
		range.end += 4;
	return range;
}
