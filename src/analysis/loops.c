/* Finds loops by a depth-first search: a link to a block that is still being searched closes one.
 * A backward branch proves nothing, since compilers move cold code past its join. */
#include "analysis/graph.h"

#include "base/error.h"

#include <stdlib.h>

struct visit {
	enum {
		UNSEEN,
		OPEN,
		CLOSED
	} state;
	size_t links_followed;
	struct block *parent;
};

static void search_from(struct graph *graph, struct visit *visits, struct block *block)
{
	if (visits[block - graph->blocks].state != UNSEEN)
		return;
	while (block) {
		struct visit *visit = &visits[block - graph->blocks];

		if (visit->links_followed == block->link_count) {
			visit->state = CLOSED;
			block = visit->parent;
			continue;
		}

		struct link *link = &graph->links[block->first_link + visit->links_followed++];
		struct visit *next = &visits[link->to - graph->blocks];

		visit->state = OPEN;
		if (next->state == OPEN) {
			link->closes_loop = true;
			link->to->backflow += link->count;
		} else if (next->state == UNSEEN) {
			next->parent = block;
			block = link->to;
		}
	}
}

int find_loops(struct graph *graph)
{
	struct visit *visits = calloc(graph->block_count + 1, sizeof *visits);
	struct block *blocks = graph->blocks, *end = blocks + graph->block_count;

	if (!visits)
		return fail_no_memory();
	for (struct block *block = blocks; block < end; block++)
		if (is_entry(block->function, block->start))
			search_from(graph, visits, block);
	/* Where regions, filters and gaps let execution in. */
	for (struct block *block = blocks; block < end; block++)
		if (block->count > block->inflow)
			search_from(graph, visits, block);
	free(visits);
	return 0;
}
