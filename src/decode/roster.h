/* What a reader keeps for the threads and programs that it has met. */
#ifndef DECODE_ROSTER_H
#define DECODE_ROSTER_H

#include "decode/cache.h"
#include "decode/flow.h"

/* Past this many programs, the cache used longest ago is freed. */
enum {
	MOST_BORROWED_CACHES = 16
};

struct borrowed_cache {
	struct program *program;
	struct cache *cache;
};

struct roster {
	struct markers markers;
	struct flow marked_flow; /* of the thread that passes the markers */
	bool has_marked_flow;
	void *flows_by_tid; /* the others, in a tsearch() tree */
	struct flow *unclosed;

	struct borrowed_cache caches[MOST_BORROWED_CACHES]; /* newest first */
	struct program *empty_program;
};

/* The thread's flow; `nameless` if `tid` is 0. NULL if memory ran out. */
struct flow *roster_flow(struct roster *roster, int tid, struct flow *nameless);

/* The head of `unclosed`, which holds the marked thread even if the trace never showed it. */
struct flow *roster_unclosed_flow(struct roster *roster);

/* A cache for the program, which may be NULL; with its edges numbered if `counters` is not 0.
 * NULL if memory ran out. */
struct cache *roster_cache(struct roster *roster, struct program *program, uint32_t counters);

void roster_return_caches(struct roster *roster);
void roster_clear(struct roster *roster);

#endif
