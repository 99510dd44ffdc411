/* Edges: each distinct record, with the straight run of instructions that it ends. All that an
 * analysis must know about a record is worked out once, when its edge is made. */
#ifndef ANALYSIS_EDGES_H
#define ANALYSIS_EDGES_H

#include "analysis/catalog.h"
#include "decode/program.h"

#include <string.h>

struct edge {
	struct edge_key {
		struct place start;
		uint64_t end; /* the offset after the last instruction */
		struct place to;
		uint32_t instructions;
		uint8_t kind, taken;
		uint16_t branch_size;
	} key;
	uint64_t count;
	bool moves_stack;
	bool reaches_entry;	/* `to` is the first instruction of `target` */
	bool crosses_symbols;	/* the run falls from one function into the next */
	struct function *first; /* holds `start` */
	struct function *last;	/* holds the last instruction */
	struct function *target;
};

/* Finds edges by their records, within one program. */
struct view {
	struct program *program;
	struct edge_slot {
		struct cstrace_branch record;
		struct edge *edge;
	} * slots;
	unsigned shift; /* turns a hash into the index of a slot */
	size_t count;
};

enum {
	KEPT_VIEWS = 16
};

struct edges {
	struct catalog catalog;
	struct table all;
	struct view views[KEPT_VIEWS]; /* the current one first, and then by age */
};

void edges_init(struct edges *edges);
void edges_deinit(struct edges *edges);

/* Makes the program's view the current one. 1 if it is new, 0 if not, or -ENOMEM. */
int edges_enter_program(struct edges *edges, struct program *program);

/* Makes the edge of a record that the view lacks. `start` is where its instructions begin, or
 * 0 if that is unknown. NULL if memory ran out. */
struct edge *edges_add(struct edges *edges, const struct cstrace_branch *record, uint64_t start);

/* The record's slot, or the empty one where it belongs. */
static inline struct edge_slot *view_slot(const struct view *view,
					  const struct cstrace_branch *record)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uint64_t rest, index_mask = UINT64_MAX >> view->shift;

	memcpy(&rest, &record->instructions, sizeof rest);

	uint64_t index =
		((record->from + (record->to << 20) + (rest << 40)) * golden_ratio) >> view->shift;

	for (;; index = (index + 1) & index_mask) {
		struct edge_slot *slot = &view->slots[index];

		if (LIKELY(memcmp(&slot->record, record, sizeof *record) == 0) || !slot->edge)
			return slot;
	}
}

static inline bool is_call(uint8_t kind)
{
	return kind == CSTRACE_CALL || kind == CSTRACE_INDIRECT_CALL;
}

static inline bool ends_in_branch(const struct edge *edge)
{
	return edge->key.kind < CSTRACE_ENTER;
}

/* The branch, or for any other record the first instruction that was not counted. */
static inline struct place edge_from(const struct edge *edge)
{
	return (struct place){edge->key.start.module, edge->key.end - edge->key.branch_size};
}

/* How many of the edge's instructions lie between two offsets within it. */
uint32_t instructions_between(const struct edge *edge, uint64_t start, uint64_t end);

#endif
