#include "decode/cache.h"

#include "base/error.h"
#include "decode/edges.h"
#include "decode/tally.h"

#include <stdlib.h>
#include <string.h>

enum {
	FIRST_CAPACITY = 512,
	SECOND_CAPACITY = 8192, /* malloc() would copy the arrays at each step in between */
	SLOTS_PER_BLOCK = 2
};

void cache_settle(struct cache *cache)
{
	if (cache->tally)
		tally_settle(cache);
}

void cache_free(struct cache *cache)
{
	if (!cache)
		return;
	cache_settle(cache);
	free(cache->tally);
	free(cache->blocks);
	free(cache->ways);
	free(cache->records);
	free(cache->edges);
	free(cache->slots);
	free(cache);
}

static void empty(struct cache *cache)
{
	cache_settle(cache);
	if (cache->tally)
		tally_clear(cache->tally);
	if (cache->slots)
		memset(cache->slots, 0, cache->capacity * SLOTS_PER_BLOCK * sizeof *cache->slots);
	cache->count = FIRST_BLOCK / 2;
}

int cache_number_edges(struct cache *cache, uint32_t counters)
{
	if (cache->counters == counters)
		return 0;
	empty(cache);
	if (!cache->tally && !(cache->tally = tally_new()))
		return fail_no_memory();
	cache->counters = counters;
	return 0;
}

void cache_add_atom_types(struct cache *cache, instruction_types types)
{
	if (types & ~cache->atom_types)
		empty(cache);
	cache->atom_types |= types;
}

static struct cache_slot slot_for(const struct cache *cache, size_t index)
{
	const struct block *block = &cache->blocks[index];

	return (struct cache_slot){.location = block->location,
				   .tagged_id = 2 * index + block->inside,
				   .target_name = block->target_name};
}

/* In place, since most of a new table's cost is in the first touch of its pages. */
static int rehash(struct cache *cache, size_t slot_count)
{
	struct cache_slot *slots = realloc(cache->slots, slot_count * sizeof *slots);

	if (!slots)
		return fail_no_memory();
	cache->slots = memset(slots, 0, slot_count * sizeof *slots);
	cache->slot_shift = 64 - __builtin_ctzll(slot_count);
	for (size_t i = FIRST_BLOCK / 2; i < cache->count; i++)
		*cache_probe(slots, cache->slot_shift, cache->blocks[i].location) =
			slot_for(cache, i);
	return 0;
}

int cache_grow(struct cache *cache)
{
	if (cache->capacity == MOST_BLOCKS) {
		empty(cache);
		return 0;
	}

	size_t capacity =
		cache->capacity ? MAX(SECOND_CAPACITY, 2 * cache->capacity) : FIRST_CAPACITY;
	size_t blocks = cache->capacity, ways = 2 * blocks, records = ways, edges = ways;

	if (RESERVE(cache->blocks, blocks, capacity) || RESERVE(cache->ways, ways, 2 * capacity) ||
	    RESERVE(cache->records, records, 2 * capacity) ||
	    RESERVE(cache->edges, edges, 2 * capacity) || rehash(cache, capacity * SLOTS_PER_BLOCK))
		return -ENOMEM;
	memset(cache->ways, WAY_UNLINKED, FIRST_BLOCK * sizeof *cache->ways);
	memset(cache->records, 0, FIRST_BLOCK * sizeof *cache->records);
	cache->capacity = capacity;
	cache->count = MAX(cache->count, FIRST_BLOCK / 2);
	return 0;
}

void cache_add(struct cache *cache, struct cache_slot *free_slot, uint64_t location)
{
	block_id id = 2 * cache->count;
	struct block *block = &cache->blocks[cache->count++];

	*block = classify_block(cache->program, cache->atom_types, location, LONGEST_BLOCK,
				UINT64_MAX);
	if (cache->counters)
		block->target_name = name_target(cache->program, block);
	if (cache->counters && block->inside && is_branch(&block->last))
		block->edge_name = name_branch(cache->program, block);
	cache->ways[id] = cache->ways[id + 1] = WAY_UNLINKED;
	*free_slot = slot_for(cache, id / 2);
}
