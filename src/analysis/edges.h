/* Edges: each distinct record, with the straight run of instructions that it ends. All that an
 * analysis must know about a record is worked out once, when its edge is made. */
#ifndef ANALYSIS_EDGES_H
#define ANALYSIS_EDGES_H

#include "analysis/catalog.h"
#include "base/hash.h"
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
	uint64_t count; /* as of edges_collect_counts() */
	uint32_t number;
	bool moves_stack;
	bool reaches_entry;   /* `to` is the first instruction of `target` */
	bool crosses_symbols; /* the run falls from one function into the next */
	struct function *target;
	struct function *first; /* holds `start` */
	struct function *last;	/* holds the last instruction */
};

/* All that counting a record needs. */
struct edge_slot {
	struct cstrace_branch record;
	uint32_t count; /* not yet added to the edge's */
	unsigned moves_stack : 1;
	unsigned number : 31; /* the edge's index plus one */
};

/* Finds edges by their records, within one program. */
struct view {
	struct program *program;
	/* In the order of first use, so that a path that repeats reads memory in order. The first
	 * matches no record. */
	LIST(struct edge_slot) slots;
	uint32_t *by_hash; /* indexes of slots; 0 where there is none */
	size_t mask;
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

/* Makes the program's view the current one; a gap may have no program. 1 if it is new, 0 if not, or
 * -ENOMEM. */
int edges_enter_program(struct edges *edges, struct program *program);

/* Makes the edge of a record that the view lacks. `start` is where its instructions begin, or
 * 0 if that is unknown. The slot lasts until the next is added. NULL if memory ran out. */
struct edge_slot *edges_add(struct edges *edges, const struct cstrace_branch *record,
			    uint64_t start);

void edges_collect_counts(struct edges *edges);

static inline struct edge *slot_edge(const struct edges *edges, const struct edge_slot *slot)
{
	return edges->all.items[slot->number - 1];
}

static ALWAYS_INLINE void slot_count_one(const struct edges *edges, struct edge_slot *slot)
{
	if (UNLIKELY(++slot->count == 0))
		slot_edge(edges, slot)->count += UINT64_C(1) << 32;
}

static inline uint64_t last_word(const struct cstrace_branch *record)
{
	uint64_t word;

	memcpy(&word, (const char *)record + offsetof(struct cstrace_branch, instructions),
	       sizeof word);
	return word;
}

static inline uint64_t first_probe(const struct cstrace_branch *record)
{
	const int32_t odd = 0x2545f491;

	return (record->from * odd + record->to + last_word(record)) * GOLDEN_RATIO >> 32;
}

static ALWAYS_INLINE bool slot_holds(const struct edge_slot *slot,
				     const struct cstrace_branch *record)
{
	return slot->record.from == record->from && slot->record.to == record->to &&
	       last_word(&slot->record) == last_word(record);
}

static ALWAYS_INLINE struct edge_slot *view_find(const struct view *view,
						 const struct cstrace_branch *record)
{
	for (uint64_t probe = first_probe(record);; probe++) {
		uint32_t index = view->by_hash[probe & view->mask];
		struct edge_slot *slot = &view->slots.items[index];

		if (LIKELY(slot_holds(slot, record)))
			return slot;
		if (!index)
			return NULL;
	}
}

/* view_find() in two halves. With a batch of guesses made first, their cache misses overlap. */
static ALWAYS_INLINE uint32_t view_guess(const struct view *view,
					 const struct cstrace_branch *record)
{
	return view->by_hash[first_probe(record) & view->mask];
}

static ALWAYS_INLINE struct edge_slot *
view_find_from(const struct view *view, const struct cstrace_branch *record, uint32_t guess)
{
	struct edge_slot *slot = &view->slots.items[guess];

	return LIKELY(slot_holds(slot, record)) ? slot : view_find(view, record);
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
