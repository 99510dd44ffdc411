#include "decode/program.h"

#include "base/error.h"
#include "base/ranges.h"
#include "decode/cache.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
	MOST_IDLE_CACHES = 32
};

struct program {
	atomic_uint references;
	struct space *space;
	struct filter filter;
	/* Swapped atomically, since a lock could be held across a fork. */
	_Atomic(struct cache *) idle_caches[MOST_IDLE_CACHES];
	struct address_range ranges[];
};

int program_new(struct program **result, struct space *space, const struct filter *filter)
{
	size_t count = filter ? filter->count : 0;
	struct program *program = calloc(1, sizeof *program + count * sizeof *program->ranges);

	if (!program)
		return fail_no_memory();
	atomic_init(&program->references, 1);
	program->space = space_hold(space);
	if (filter)
		program->filter = *filter;
	for (size_t i = 0; i < count; i++)
		program->ranges[i] = filter->ranges[i];
	program->filter.ranges = program->ranges;
	program->filter.count = merge_ranges(program->ranges, count);
	*result = program;
	return 0;
}

struct program *program_hold(struct program *program)
{
	atomic_fetch_add(&program->references, 1);
	return program;
}

void program_release(struct program *program)
{
	if (!program || atomic_fetch_sub(&program->references, 1) != 1)
		return;
	for (size_t i = 0; i < MOST_IDLE_CACHES; i++)
		cache_free(program->idle_caches[i]);
	space_release(program->space);
	free(program);
}

struct space *program_space(const struct program *program)
{
	return program->space;
}

const struct filter *program_filter(const struct program *program)
{
	return &program->filter;
}

static bool ranges_admit(const struct filter *filter, uint64_t address, uint64_t *until)
{
	size_t low = 0, high = filter->count;

	while (low < high) { /* find the first range that ends above the address */
		size_t middle = low + (high - low) / 2;

		if (filter->ranges[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == filter->count) {
		*until = UINT64_MAX;
		return !filter->count;
	}

	bool inside = address >= filter->ranges[low].start;

	*until = inside ? filter->ranges[low].end : filter->ranges[low].start;
	return inside;
}

bool program_admits(const struct program *program, uint64_t address, uint64_t *until)
{
	const struct filter *filter = &program->filter;
	const uint64_t edges[] = {filter->stubs.start, filter->stubs.end, filter->start_marker,
				  filter->end_marker};
	bool inside = ranges_admit(filter, address, until);

	for (size_t i = 0; i < COUNT_OF(edges); i++)
		if (edges[i] > address)
			*until = MIN(*until, edges[i]);
	return inside && !range_holds(filter->stubs, address);
}

struct cache *program_borrow_cache(struct program *program)
{
	struct cache *cache = NULL;

	for (size_t i = 0; !cache && i < MOST_IDLE_CACHES; i++)
		if (program->idle_caches[i])
			cache = atomic_exchange(&program->idle_caches[i], NULL);
	if (!cache && (cache = calloc(1, sizeof *cache)))
		cache->program = program;
	return cache;
}

void program_return_cache(struct program *program, struct cache *cache)
{
	cache_settle(cache);
	for (size_t i = 0; i < MOST_IDLE_CACHES; i++) {
		struct cache *none = NULL;

		if (atomic_compare_exchange_strong(&program->idle_caches[i], &none, cache))
			return;
	}
	cache_free(cache);
}
