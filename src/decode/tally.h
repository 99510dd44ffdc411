/* Code repeats itself: in a typical trace, four atoms in five belong to a run that came before.
 * Coverage therefore counts whole runs, and walks each only once, to pass its count on to its
 * edges. */
#ifndef DECODE_TALLY_H
#define DECODE_TALLY_H

#include "base/hash.h"
#include "decode/cache.h"
#include "decode/element.h"

enum {
	TALLY_RUNS = UINT16_MAX + 1,
	TALLY_HASH_BITS = 17
};

/* An element as it was once walked from a block. All its atoms but the last follow direct ways. */
struct run {
	_Alignas(32) uint64_t atoms;
	block_id start;
	block_id end;	    /* WAY_LEAVES if the last atom leaves the filter */
	uint64_t value;	    /* beside `atoms`, GCC would load both as one vector, which is slower */
	uint32_t last_edge; /* the counter of the last atom */
	uint8_t kind;
	uint8_t hits;
};

struct tally {
	/* A ring, in the order of first use, so that a path that repeats reads memory in order. It
	 * comes first because arm64 pays for large offsets. */
	struct run runs[TALLY_RUNS];

	uint16_t by_hash[1 << TALLY_HASH_BITS];
	uint16_t owed[TALLY_RUNS + 1]; /* the runs that have hits */
	uint8_t *counters;	       /* the map that is owed the hits */
	size_t owed_count;
	size_t added_count;
};

/* NULL if memory ran out. */
struct tally *tally_new(void);

/* Pays the hits that the cache's tally owes, along the ways on which its runs were found. */
void tally_settle(const struct cache *cache);

/* Forgets the runs of a tally that owes nothing. */
void tally_clear(struct tally *tally);

/* Where the index of an element's run belongs. `origin` stands for its start, but may be known
 * sooner. */
static ALWAYS_INLINE uint16_t *tally_entry(struct tally *tally, uint64_t origin,
					   const struct element *element)
{
	uint64_t key = (origin << 30) + (element->value << 12) + element->atoms;

	return &tally->by_hash[key * GOLDEN_RATIO >> (64 - TALLY_HASH_BITS)];
}

static ALWAYS_INLINE bool is_run_of(const struct run *run, block_id start,
				    const struct element *element)
{
	return run->atoms == element->atoms && run->value == element->value &&
	       run->start == start && run->kind == element->kind;
}

/* The run takes the place of the oldest, unless that has hits. */
static ALWAYS_INLINE void tally_add(struct tally *tally, uint16_t *entry, const struct run *run)
{
	size_t index = ++tally->added_count % TALLY_RUNS;

	if (tally->added_count < TALLY_RUNS || !tally->runs[index].hits) {
		tally->runs[index] = *run;
		*entry = index;
	}
}

/* Counters stop at 255, so that a busy edge never looks idle. */
static ALWAYS_INLINE void count_hits(uint8_t *counter, uint8_t hits)
{
	uint8_t sum;
	bool wrapped = __builtin_add_overflow(*counter, hits, &sum);

	*counter = sum | -wrapped;
}

static ALWAYS_INLINE void count_hit(uint8_t *counter)
{
	*counter += *counter < UINT8_MAX;
}

#endif
