#include "decode/tally.h"

#include <stdlib.h>
#include <string.h>

struct tally *tally_new(void)
{
	struct tally *tally = aligned_alloc(_Alignof(struct tally), sizeof *tally);

	if (tally)
		tally_clear(tally);
	return tally;
}

void tally_settle(const struct cache *cache)
{
	struct tally *tally = cache->tally;
	const block_id *ways = cache->ways;
	const uint32_t *edges = cache->edges;
	uint8_t *counters = tally->counters;

	for (size_t i = 0, count = tally->owed_count; i < count; i++) {
		struct run *run = &tally->runs[tally->owed[i]];
		uint8_t hits = run->hits;
		size_t block = run->start;

		run->hits = 0;
		count_hits(&counters[run->last_edge], hits);
		for (uint64_t atoms = run->atoms; atoms > ONE_TAKEN_ATOM; atoms >>= 1) {
			count_hits(&counters[edges[block + (atoms & 1)]], hits);
			block = follow_way(ways, block, atoms & 1);
		}
	}
	tally->owed_count = 0;
}

/* Every hash then leads to a run that matches nothing, and no other is read before it is added. */
void tally_clear(struct tally *tally)
{
	memset(tally->by_hash, 0, sizeof tally->by_hash);
	tally->runs[0] = (struct run){0};
	tally->counters = NULL;
	tally->owed_count = tally->added_count = 0;
}
