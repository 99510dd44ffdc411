/* The fast walker's moves: through one element, along ways that the general walker has linked. */
#ifndef DECODE_STRIDE_H
#define DECODE_STRIDE_H

#include "decode/edges.h"
#include "decode/tally.h"
#include "decode/walker.h"

enum consumer {
	TO_NOBODY,
	TO_RECORDS,
	TO_COUNTERS
};

/* Copies of what the loop uses, which the compiler can keep in registers. */
struct stride {
	enum consumer consumer;
	bool has_return_stack;
	const block_id *ways;
	const struct cstrace_branch *records;
	const struct block *blocks;
	struct cache_slot *slots;
	unsigned slot_shift;
	bool inside; /* as every block reached must be */
	bool takes_excursions;
	struct return_stack *returns;
	struct cstrace_branch *out;
	size_t block;
	const struct cache_slot *arrival; /* the last target that was looked up and reached */

	/* For coverage. */
	const uint32_t *edges;
	uint32_t counter_count;
	uint8_t *counters;
	uint32_t last_edge;
	struct tally *tally;
	size_t owed_count;
	uint64_t origin; /* the block's address if an element gave that, and otherwise its ID */
};

static ALWAYS_INLINE void count_edge(struct stride *stride, uint32_t edge)
{
	count_hit(&stride->counters[edge]);
	stride->last_edge = edge;
}

static ALWAYS_INLINE void push_if_call(struct stride *stride, size_t way)
{
	if (stride->has_return_stack && is_call(stride->records[way].kind) && (way & 1))
		push_return(stride->returns, location_after(&stride->blocks[way / 2]));
}

static ALWAYS_INLINE void consume_direct(struct stride *stride, size_t way)
{
	if (stride->consumer == TO_RECORDS)
		*stride->out++ = *way_record(stride->records, way);
	else if (stride->consumer == TO_COUNTERS)
		count_edge(stride, stride->edges[way]);
	push_if_call(stride, way);
}

static ALWAYS_INLINE void consume_indirect(struct stride *stride, size_t way,
					   const struct cache_slot *target)
{
	if (stride->consumer == TO_RECORDS) {
		*stride->out = stride->records[way];
		stride->out++->to = target->location;
	} else if (stride->consumer == TO_COUNTERS) {
		count_edge(stride, edge_counter(stride->edges[way], target->target_name,
						stride->counter_count));
	}
	push_if_call(stride, way);
}

/* The slot of an A64 block that is cached and on that side of the filter, or NULL. */
static ALWAYS_INLINE const struct cache_slot *find_target(const struct stride *stride,
							  uint64_t address, bool inside)
{
	const struct cache_slot *slot = cache_probe(stride->slots, stride->slot_shift, address);

	return LIKELY(slot_is_inside(slot) == inside && slot->tagged_id && is_a64(address)) ? slot
											    : NULL;
}

static ALWAYS_INLINE bool take_direct(struct stride *stride, size_t taken)
{
	size_t next = follow_way(stride->ways, stride->block, taken);

	if (UNLIKELY(next < FIRST_BLOCK))
		return false;
	consume_direct(stride, stride->block + taken);
	stride->block = next;
	return true;
}

static ALWAYS_INLINE bool take_indirect(struct stride *stride, size_t way,
					const struct cache_slot *target, bool is_predicted)
{
	if (!target)
		return false;
	if (is_predicted)
		pop_return(stride->returns);
	consume_indirect(stride, way, target);
	stride->block = slot_block(target);
	stride->arrival = target;
	return true;
}

/* An indirect branch with no address before the next atom went where the return stack says. */
static ALWAYS_INLINE bool take_predicted(struct stride *stride, uint64_t atoms)
{
	size_t way = stride->block + (atoms & 1);
	return stride->has_return_stack && stride->ways[way] == WAY_INDIRECT &&
	       atoms >> 1 != NO_ATOMS && stride->returns->depth &&
	       take_indirect(stride, way,
			     find_target(stride, top_return(stride->returns), stride->inside),
			     true);
}

/* Takes atoms while there are more than `last`. False if it stops short. */
static ALWAYS_INLINE bool take_atoms(struct stride *stride, uint64_t *atoms, uint64_t last)
{
	for (; *atoms > last; *atoms >>= 1)
		if (UNLIKELY(!take_direct(stride, *atoms & 1) && !take_predicted(stride, *atoms)))
			return false;
	return true;
}

/* False if the element is not used up; then it is left holding the rest. */
static ALWAYS_INLINE bool walk_element(struct stride *stride, struct element *element)
{
	bool has_address = element->kind == ELEMENT_ADDRESS;
	uint64_t atoms = element->atoms;
	/* The atom that owns the address is left out, so that the loop's end is known early. */
	uint64_t last = has_address ? ONE_TAKEN_ATOM : NO_ATOMS;

	if (UNLIKELY(atoms == NO_ATOMS))
		return element->kind == ELEMENT_ATOMS;
	/* Looked up first, so that its loads overlap the walk. */
	const struct cache_slot *target =
		has_address ? find_target(stride, element->value, stride->inside) : NULL;

	if (LIKELY(target))
		__builtin_prefetch(&stride->ways[slot_block(target)]);
	if (!take_atoms(stride, &atoms, last)) {
		element->atoms = atoms;
		return false;
	}
	if (LIKELY(has_address)) {
		size_t way = stride->block + (atoms & 1);

		if (LIKELY(stride->ways[way] == WAY_INDIRECT)) {
			if (LIKELY(take_indirect(stride, way, target, false)))
				return true;
		} else if (take_direct(stride, atoms & 1)) { /* branch broadcast, or a sync */
			atoms = NO_ATOMS;
			if (stride->blocks[stride->block / 2].location == element->value)
				return true;
		}
	}
	element->atoms = atoms;
	return element->kind == ELEMENT_ATOMS;
}

/* After an element that leaves the filter, as a call into libc does, trace may come on again inside
 * it. Moves there, and returns the element with that address; or NULL if it is not like that. */
static ALWAYS_INLINE struct element *come_back(struct stride *stride, struct element *leaving,
					       const struct element *end)
{
	struct element *trace_on = leaving + (leaving->kind == ELEMENT_ADDRESS);
	struct element *comeback = trace_on + 1, *next = trace_on + 2;

	if (!stride->takes_excursions || next >= end || trace_on->kind != ELEMENT_TRACE_ON ||
	    (trace_on != leaving && trace_on->atoms != NO_ATOMS) ||
	    comeback->kind != ELEMENT_ADDRESS || comeback->atoms != NO_ATOMS ||
	    next->atoms == NO_ATOMS)
		return NULL;

	const struct cache_slot *target = find_target(stride, comeback->value, true);

	/* ENTER needs an instruction to follow, which a linked way vouches for. */
	if (!target || stride->ways[slot_block(target) + (next->atoms & 1)] == WAY_UNLINKED)
		return NULL;
	stride->block = slot_block(target);
	return comeback;
}

/* An element's last atom leaves the filter, and trace comes back. Returns as come_back() does. */
static ALWAYS_INLINE struct element *take_excursion(struct stride *stride, struct element *element,
						    const struct element *end)
{
	bool is_indirect = element->kind == ELEMENT_ADDRESS;
	size_t way = stride->block + (element->atoms & 1);

	if (element->atoms >> 1 != NO_ATOMS ||
	    stride->ways[way] != (is_indirect ? WAY_INDIRECT : WAY_LEAVES))
		return NULL;

	const struct cache_slot *outside =
		is_indirect ? find_target(stride, element->value, false) : NULL;
	struct element *comeback = is_indirect && !outside ? NULL : come_back(stride, element, end);

	if (!comeback)
		return NULL;
	if (is_indirect)
		consume_indirect(stride, way, outside);
	else
		consume_direct(stride, way);
	if (stride->consumer == TO_RECORDS) {
		stride->out[0] =
			(struct cstrace_branch){.kind = CSTRACE_LEAVE, .from = stride->out[-1].to};
		stride->out[1] =
			(struct cstrace_branch){.kind = CSTRACE_ENTER, .to = comeback->value};
		stride->out += 2;
	}
	return comeback;
}

static ALWAYS_INLINE bool is_passing_note(const struct walker *walker,
					  const struct element *element)
{
	return element->kind == ELEMENT_CYCLES ||
	       (element->kind == ELEMENT_TIME && element->value <= walker->time_limit);
}

/* A note, perhaps between an indirect branch and its target. Returns the last element used, or
 * NULL if it is not like that. */
static ALWAYS_INLINE struct element *take_note(struct stride *stride, struct walker *walker,
					       struct output *output, struct element *element,
					       const struct element *end)
{
	struct element *last = element;

	if (element->atoms != NO_ATOMS) {
		size_t way = stride->block + 1;

		if (element->atoms != ONE_TAKEN_ATOM || stride->ways[way] != WAY_INDIRECT ||
		    ++last == end || last->kind != ELEMENT_ADDRESS || last->atoms != NO_ATOMS ||
		    !take_indirect(stride, way, find_target(stride, last->value, stride->inside),
				   false))
			return NULL;
	}
	output->at = stride->out;
	if (element->kind == ELEMENT_TIME) {
		walker->time = element->value;
		emit_time(output, element->value);
	} else {
		emit_cycles(output, element->value);
	}
	stride->out = output->at;
	return last;
}

/* Returns the last element used up, or NULL if this one is not. */
static ALWAYS_INLINE struct element *take_element(struct stride *stride, struct walker *walker,
						  struct output *output, struct element *element,
						  const struct element *end)
{
	if (LIKELY(walk_element(stride, element)))
		return element;
	if (!is_passing_note(walker, element))
		return take_excursion(stride, element, end);
	if (stride->consumer != TO_RECORDS && stride->out >= output->limit)
		return NULL;
	return take_note(stride, walker, output, element, end);
}

#endif
