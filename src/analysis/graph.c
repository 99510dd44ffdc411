/* Cuts the edges' runs of instructions, which overlap, into blocks, and links those. */
#include "analysis/graph.h"

#include "base/error.h"
#include "base/list.h"

#include <stdlib.h>

/* Where an edge's run starts or ends. */
struct boundary {
	struct place place;
	const struct edge *edge;
	bool is_start;
};

static int compare_places(struct place a, struct place b)
{
	int order = ORDER(a.module->number, b.module->number);

	return order ? order : ORDER(a.offset, b.offset);
}

static int compare_boundaries(const void *left, const void *right)
{
	const struct boundary *a = left, *b = right;

	return compare_places(a->place, b->place);
}

static struct place end_of(const struct edge *edge)
{
	return (struct place){edge->key.start.module, edge->key.end};
}

static bool has_run(const struct edge *edge)
{
	return edge->count && edge->key.end > edge->key.start.offset;
}

/* Adds what lies between `start` and `end`, all of which `edge` covers. */
static int add_blocks(struct graph *graph, struct edges *edges, const struct edge *edge,
		      struct place start, uint64_t end, uint64_t count)
{
	while (start.offset < end) {
		uint64_t next = next_symbol_start(start, end);
		struct function *function = catalog_function(&edges->catalog, start);

		if (!function ||
		    RESERVE(graph->blocks, graph->block_capacity, graph->block_count + 1) < 0)
			return -ENOMEM;
		graph->blocks[graph->block_count++] = (struct block){
			.start = start,
			.end = next,
			.function = function,
			.count = count,
			.instructions = instructions_between(edge, start.offset, next),
		};
		start.offset = next;
	}
	return 0;
}

static int sweep(struct graph *graph, struct edges *edges, const struct boundary *boundaries,
		 size_t count)
{
	const struct edge *furthest = NULL;
	uint64_t executions = 0;

	for (size_t i = 0; i + 1 < count; i++) {
		const struct edge *edge = boundaries[i].edge;

		executions += boundaries[i].is_start ? edge->count : -edge->count;
		if (!furthest || compare_places(end_of(edge), end_of(furthest)) > 0)
			furthest = edge;
		if (executions && add_blocks(graph, edges, furthest, boundaries[i].place,
					     boundaries[i + 1].place.offset, executions) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int find_blocks(struct graph *graph, struct edges *edges)
{
	struct boundary *boundaries = calloc(2 * edges->all.count + 1, sizeof *boundaries);
	size_t count = 0;

	if (!boundaries)
		return fail_no_memory();
	for (size_t i = 0; i < edges->all.count; i++) {
		const struct edge *edge = edges->all.items[i];

		if (!has_run(edge))
			continue;
		boundaries[count++] = (struct boundary){edge->key.start, edge, true};
		boundaries[count++] = (struct boundary){end_of(edge), edge, false};
	}
	qsort(boundaries, count, sizeof *boundaries, compare_boundaries);

	int result = sweep(graph, edges, boundaries, count);

	free(boundaries);
	return result;
}

static int compare_end_with_place(const void *item, const void *place)
{
	const struct block *block = item;

	return compare_places((struct place){block->start.module, block->end},
			      *(const struct place *)place);
}

struct block *graph_block_from(const struct graph *graph, struct place place)
{
	return graph->blocks + upper_bound(graph->blocks, graph->block_count, sizeof *graph->blocks,
					   &place, compare_end_with_place);
}

static bool starts_before(const struct graph *graph, const struct block *block, struct place place)
{
	return block < graph->blocks + graph->block_count &&
	       compare_places(block->start, place) < 0;
}

struct block *graph_block_at(const struct graph *graph, struct place place)
{
	struct block *block = graph_block_from(graph, place);

	place.offset++;
	return starts_before(graph, block, place) ? block : NULL;
}

uint64_t graph_peak(const struct graph *graph, struct place start, uint64_t end)
{
	struct place limit = {start.module, MAX(end, start.offset + 1)};
	uint64_t peak = 0;

	for (struct block *block = graph_block_from(graph, start);
	     starts_before(graph, block, limit); block++)
		peak = MAX(peak, block->count);
	return peak;
}

static int add_link(struct graph *graph, struct link link)
{
	if (!link.to || !link.count || link.to->function != link.from->function)
		return 0;
	if (RESERVE(graph->links, graph->link_capacity, graph->link_count + 1) < 0)
		return -ENOMEM;
	link.to->inflow += link.count;
	graph->links[graph->link_count++] = link;
	return 0;
}

static int link_branch(struct graph *graph, const struct edge *edge)
{
	struct block *block = graph_block_at(graph, edge_from(edge));
	uint8_t kind = edge->key.kind;

	if (!block)
		return 0;
	block->branch_size = edge->key.branch_size;
	block->is_conditional |= kind == CSTRACE_CONDITIONAL || !edge->key.taken;
	*(edge->key.taken ? &block->taken : &block->not_taken) += edge->count;
	if (edge->key.taken && is_call(kind))
		block->calls += edge->count;
	if (edge->key.taken &&
	    (is_call(kind) || kind == CSTRACE_RETURN || kind == CSTRACE_EXCEPTION_RETURN))
		return 0;
	return add_link(graph, (struct link){block, graph_block_at(graph, edge->key.to),
					     edge->count, .is_taken = edge->key.taken});
}

/* A call that did not return gives less flow than there were calls. */
static int link_to_next(struct graph *graph, struct block *block)
{
	struct block *next = graph_block_at(graph, (struct place){block->start.module, block->end});
	uint64_t leaving = block->branch_size ? block->calls : block->count;
	uint64_t unexplained = next && next->count > next->inflow ? next->count - next->inflow : 0;

	return add_link(graph, (struct link){block, next, .count = MIN(leaving, unexplained)});
}

static int compare_links(const void *left, const void *right)
{
	const struct link *a = left, *b = right;
	int order = ORDER(a->from, b->from);

	order = order ? order : ORDER(a->to, b->to);
	return order ? order : ORDER(a->is_taken, b->is_taken);
}

/* Runs with different starts end in the same branch, and so give the same link. */
static void merge_links(struct graph *graph)
{
	size_t kept = 0;

	if (graph->link_count)
		qsort(graph->links, graph->link_count, sizeof *graph->links, compare_links);
	for (size_t i = 0; i < graph->link_count; i++) {
		struct link link = graph->links[i];

		if (kept && compare_links(&graph->links[kept - 1], &link) == 0) {
			graph->links[kept - 1].count += link.count;
			continue;
		}
		if (link.from->link_count++ == 0)
			link.from->first_link = kept;
		graph->links[kept++] = link;
	}
	graph->link_count = kept;
}

static int find_links(struct graph *graph, const struct edges *edges)
{
	for (size_t i = 0; i < edges->all.count; i++) {
		const struct edge *edge = edges->all.items[i];

		if (has_run(edge) && ends_in_branch(edge) && link_branch(graph, edge) < 0)
			return -ENOMEM;
	}
	for (size_t i = 0; i < graph->block_count; i++)
		if (link_to_next(graph, &graph->blocks[i]) < 0)
			return -ENOMEM;
	merge_links(graph);
	return 0;
}

int graph_init(struct graph *graph, struct edges *edges)
{
	*graph = (struct graph){0};
	edges_collect_counts(edges);
	if (RESERVE(graph->blocks, graph->block_capacity, 1) == 0 &&
	    find_blocks(graph, edges) == 0 && find_links(graph, edges) == 0 &&
	    find_loops(graph) == 0)
		return 0;
	graph_deinit(graph);
	return -ENOMEM;
}

void graph_deinit(struct graph *graph)
{
	free(graph->blocks);
	free(graph->links);
	*graph = (struct graph){0};
}
