#include "decode/roster.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static struct flow *enlist(struct roster *roster, struct flow *flow)
{
	flow->next = roster->unclosed;
	roster->unclosed = flow;
	return flow;
}

static bool has_markers(const struct roster *roster)
{
	return roster->markers.start || roster->markers.end;
}

static struct flow *marked_flow(struct roster *roster)
{
	struct flow *flow = &roster->marked_flow;

	if (roster->has_marked_flow)
		return flow;
	roster->has_marked_flow = true;
	flow->runner.tid = roster->markers.tid;
	flow->region = roster->markers.start ? BEFORE_REGION : IN_REGION;
	flow->ends_at_marker = roster->markers.end;
	return enlist(roster, flow);
}

static int compare_tids(const void *left, const void *right)
{
	const struct flow *a = left, *b = right;

	return (a->runner.tid > b->runner.tid) - (a->runner.tid < b->runner.tid);
}

struct flow *roster_flow(struct roster *roster, int tid, struct flow *nameless)
{
	if (has_markers(roster) && (!roster->markers.tid || tid == roster->markers.tid))
		return marked_flow(roster);
	if (!tid)
		return nameless;

	struct flow key = {.runner.tid = tid};
	struct flow **found = tfind(&key, &roster->flows_by_tid, compare_tids);

	if (found)
		return *found;

	struct flow *flow = malloc(sizeof *flow);

	if (!flow)
		return NULL;
	*flow = key;
	if (tsearch(flow, &roster->flows_by_tid, compare_tids))
		return enlist(roster, flow);
	free(flow);
	return NULL;
}

struct flow *roster_unclosed_flow(struct roster *roster)
{
	if (has_markers(roster))
		marked_flow(roster);
	return roster->unclosed;
}

static struct program *empty_program(struct roster *roster)
{
	struct space *space;

	if (!roster->empty_program && !space_new(&space, NULL)) {
		program_new(&roster->empty_program, space, NULL);
		space_release(space);
	}
	return roster->empty_program;
}

struct cache *roster_cache(struct roster *roster, struct program *program, uint32_t counters)
{
	struct borrowed_cache *caches = roster->caches;
	size_t at = 0;

	if (!program && !(program = empty_program(roster)))
		return NULL;
	while (at < MOST_BORROWED_CACHES - 1 && caches[at].program && caches[at].program != program)
		at++;

	struct borrowed_cache entry = caches[at];

	if (entry.program != program) {
		struct cache *cache = program_borrow_cache(program);

		if (!cache)
			return NULL;
		cache_free(entry.cache);
		entry = (struct borrowed_cache){program, cache};
	}
	if (at)
		memmove(caches + 1, caches, at * sizeof *caches);
	caches[0] = entry;
	return counters && cache_number_edges(entry.cache, counters) ? NULL : entry.cache;
}

void roster_return_caches(struct roster *roster)
{
	for (size_t i = 0; i < MOST_BORROWED_CACHES && roster->caches[i].program; i++) {
		program_return_cache(roster->caches[i].program, roster->caches[i].cache);
		roster->caches[i] = (struct borrowed_cache){0};
	}
}

void roster_clear(struct roster *roster)
{
	roster_return_caches(roster);
	program_release(roster->empty_program);
	tdestroy(roster->flows_by_tid, free);
}
