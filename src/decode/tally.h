/* Code repeats itself: in a typical trace, four atoms in five belong to a run that came before.
 * Coverage therefore counts whole runs, and walks each only once, to pass its count on to its
 * edges. */
#ifndef DECODE_TALLY_H
#define DECODE_TALLY_H

#include "decode/cache.h"

enum {
	TALLY_BITS = 15,
	TALLY_RUNS = 1 << TALLY_BITS
};

/* Atoms that lead from one block to another along direct, linked ways. */
struct run {
	uint64_t atoms;
	block_id start; /* plus 1 if the last atom is left out */
	block_id end;	/* plus the low bit of the atoms that are left */
};

struct tally {
	uint8_t *counters; /* the map that is owed the hits */
	size_t owed_count;
	uint16_t owed[TALLY_RUNS + 1]; /* the runs that have hits */
	uint8_t hits[TALLY_RUNS];
	struct run runs[TALLY_RUNS]; /* by hash; a new run replaces one that has no hits */
};

static ALWAYS_INLINE size_t tally_index(block_id start, uint64_t atoms)
{
	return (atoms + ((uint64_t)start << 40)) * 0x9e3779b97f4a7c15 >> (64 - TALLY_BITS);
}

/* Counters stop at 255, so that a busy edge never looks idle. */
static ALWAYS_INLINE void count_hits(uint8_t *counter, uint8_t hits)
{
	uint8_t sum;
	bool wrapped = __builtin_add_overflow(*counter, hits, &sum);

	*counter = sum | -wrapped;
}

/* Pays the hits that are owed. The cache's ways must be those along which the runs were found. */
void tally_settle(struct tally *tally, const struct way *ways);

#endif
