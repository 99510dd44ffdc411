/* The control-flow graph that a profile's edges make. */
#ifndef ANALYSIS_GRAPH_H
#define ANALYSIS_GRAPH_H

#include "analysis/edges.h"

/* Instructions that always ran together. */
struct block {
	struct place start;
	uint64_t end;
	struct function *function;
	uint64_t count;
	uint32_t instructions;

	/* The branch that ends it, if one does. */
	uint16_t branch_size;
	bool is_conditional;
	uint64_t taken, not_taken, calls;

	uint64_t inflow;   /* from blocks of the same function */
	uint64_t backflow; /* the part of that which closes a loop */
	size_t first_link, link_count;
};

/* Flow within a function. It passes over calls. */
struct link {
	struct block *from, *to;
	uint64_t count;
	bool is_taken, closes_loop;
};

struct graph {
	struct block *blocks; /* by module and offset */
	size_t block_count, block_capacity;
	struct link *links; /* by the block that they leave */
	size_t link_count, link_capacity;
};

int graph_init(struct graph *graph, struct edges *edges);
void graph_deinit(struct graph *graph);

/* The first block that ends after `place`, perhaps in a later module, or one past the last. */
struct block *graph_block_from(const struct graph *graph, struct place place);

/* The block that holds `place`, or NULL. */
struct block *graph_block_at(const struct graph *graph, struct place place);

/* How often the hottest instruction between `start` and `end` ran. An empty range stands for the
 * instruction at its start. */
uint64_t graph_peak(const struct graph *graph, struct place start, uint64_t end);

int find_loops(struct graph *graph);

#endif
