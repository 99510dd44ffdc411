/* Turns a seed into a tracer's habits. Every seed but 0 has each habit, more or less often. */
#include "style.h"

#include "dice.h"

#define RAREST 20
#define COMMONEST 80

static unsigned some_chance(struct dice *dice)
{
	return RAREST + roll(dice, COMMONEST - RAREST);
}

struct style choose_style(const struct variation *variation)
{
	static const unsigned atom_batches[] = {3, 5, 12, MAX_ATOMS_IN_PACKET};
	struct dice dice = {variation->seed};
	struct style style = {
		.whole_block_edges = variation->edges == BOARD_EDGES_BLOCK,
		.atom_batch = MAX_ATOMS_IN_PACKET,
		.timestamp_interval = 64,
	};

	if (!variation->seed)
		return style;
	if (variation->edges == BOARD_EDGES_BY_SEED)
		style.whole_block_edges = variation->seed % 2 == 0;
	style.atom_batch = atom_batches[roll(&dice, sizeof(atom_batches) / sizeof(*atom_batches))];
	style.sync_shift = roll(&dice, 4);
	style.timestamp_interval = 8 << roll(&dice, 4);
	style.uncompressed_address = some_chance(&dice) / 4;
	style.separate_context = some_chance(&dice) / 2;
	style.repeated_context = some_chance(&dice);
	style.address_on_enable = some_chance(&dice);
	style.packet_after_exception = some_chance(&dice);
	style.shared_exception_address = some_chance(&dice);
	style.trace_on_in_sync = some_chance(&dice);
	style.atom_in_sync = some_chance(&dice) / 2;
	style.exception_at_entry = some_chance(&dice);
	return style;
}
