/* The blocks of one program, linked to their successors. One reader at a time has a cache to
 * itself, so it needs no lock. */
#ifndef DECODE_CACHE_H
#define DECODE_CACHE_H

#include "base/hash.h"
#include "decode/block.h"

/* A block's ID is even, and its two ways out are numbered ID + taken. */
typedef uint32_t block_id;

enum {
	WAY_UNLINKED, /* not yet taken, or rare: the general walker handles it */
	WAY_INDIRECT, /* the trace gives the target */
	WAY_LEAVES,   /* a direct branch out of the filter */
	FIRST_BLOCK = 4,
	MOST_BLOCKS = 1 << 19, /* a full cache is emptied */
};

/* x86 can scale an index within a load. The compiler would spend an instruction on that instead, so
 * the next two functions each hide a value from it. In the walk, one instruction costs 2 to 3%. */
#ifdef __x86_64__
#define HIDE(value) __asm__("" : "+r"(value))
#else
#define HIDE(value)
#endif

static ALWAYS_INLINE size_t follow_way(const block_id *ways, size_t block, size_t taken)
{
	ways += taken;
	HIDE(ways);
	return ways[block];
}

static ALWAYS_INLINE const struct cstrace_branch *way_record(const struct cstrace_branch *records,
							     size_t way)
{
	size_t words = way * (sizeof *records / sizeof(uint64_t));

	HIDE(words);
	return (const struct cstrace_branch *)((const uint64_t *)records + words);
}

struct cache_slot {
	uint64_t location;
	uint32_t tagged_id; /* the ID, plus 1 if the block is inside the filter; 0 in a free slot */
	uint32_t target_name;
};

struct cache {
	const struct program *program;
	instruction_types atom_types; /* on any unit that has used it */
	uint32_t counters;   /* the size of the coverage map that edges are numbered for, or 0 */
	struct tally *tally; /* exists once they are */

	size_t count, capacity; /* in blocks; the ways before FIRST_BLOCK are unlinked */
	struct block *blocks;

	/* By way: the next block or a WAY_ value, and the rest only if that is not WAY_UNLINKED. */
	block_id *ways;
	struct cstrace_branch *records;
	uint32_t *edges; /* if numbered: a direct way's counter, or an indirect one's branch name */

	struct cache_slot *slots; /* a hash table by location */
	unsigned slot_shift;
};

void cache_free(struct cache *cache);

/* Numbers edges for a coverage map, which empties the cache if it was numbered otherwise. */
int cache_number_edges(struct cache *cache, uint32_t counters);

/* Ends blocks at these types too, which empties the cache if any is new. */
void cache_add_atom_types(struct cache *cache, instruction_types types);

/* Brings the coverage map up to date. Freeing or returning the cache does so too. */
void cache_settle(struct cache *cache);

int cache_grow(struct cache *cache);

/* Makes room for the few blocks that one step of the walker adds. IDs and pointers from before
 * the call are void. */
static inline int cache_prepare(struct cache *cache)
{
	return cache->count + 4 <= cache->capacity ? 0 : cache_grow(cache);
}

static ALWAYS_INLINE size_t home_slot(uint64_t location, unsigned slot_shift)
{
	return location * GOLDEN_RATIO >> slot_shift;
}

/* The slot that holds `location`, or else the free one where it belongs. */
static ALWAYS_INLINE struct cache_slot *cache_probe(struct cache_slot *slots, unsigned slot_shift,
						    uint64_t location)
{
	size_t index = home_slot(location, slot_shift);

	while (UNLIKELY(slots[index].location != location) && slots[index].tagged_id)
		index = (index + 1) & (UINT64_MAX >> slot_shift);
	return &slots[index];
}

/* The same, but a block that is found moves to where the search starts. Few blocks are targets of
 * indirect branches, so those soon take one probe. */
static ALWAYS_INLINE struct cache_slot *
cache_probe_and_promote(struct cache_slot *slots, unsigned slot_shift, uint64_t location)
{
	struct cache_slot *home = &slots[home_slot(location, slot_shift)];

	if (UNLIKELY(home->location != location)) {
		struct cache_slot *slot = cache_probe(slots, slot_shift, location), found = *slot;

		if (!found.tagged_id)
			return slot;
		*slot = *home;
		*home = found;
	}
	return home;
}

void cache_add(struct cache *cache, struct cache_slot *free_slot, uint64_t location);

/* Classifies the block if it is new. */
static inline const struct cache_slot *cache_find(struct cache *cache, uint64_t location)
{
	struct cache_slot *slot = cache_probe(cache->slots, cache->slot_shift, location);

	if (!slot->tagged_id)
		cache_add(cache, slot, location);
	return slot;
}

static inline block_id slot_block(const struct cache_slot *slot)
{
	return slot->tagged_id & ~1U;
}

static inline bool slot_is_inside(const struct cache_slot *slot)
{
	return slot->tagged_id & 1;
}

/* A reader borrows one of the program's idle caches, or a new one, and gives it back. */
struct cache *program_borrow_cache(struct program *program);
void program_return_cache(struct program *program, struct cache *cache);

#endif
