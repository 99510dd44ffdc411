#include "decode/tally.h"

#include "decode/element.h"

void tally_settle(struct tally *tally, const struct way *ways)
{
	uint8_t *counters = tally->counters;

	for (size_t i = 0, count = tally->owed_count; i < count; i++) {
		const struct run *run = &tally->runs[tally->owed[i]];
		uint8_t hits = tally->hits[tally->owed[i]];
		size_t block = run->start & ~1U;
		uint64_t last = run->start & 1 ? ONE_TAKEN_ATOM : NO_ATOMS;

		tally->hits[tally->owed[i]] = 0;
		for (uint64_t atoms = run->atoms; atoms > last; atoms >>= 1) {
			struct way way = way_from(ways, block, atoms & 1);

			count_hits(&counters[way.edge], hits);
			block = way.next;
		}
	}
	tally->owed_count = 0;
}
