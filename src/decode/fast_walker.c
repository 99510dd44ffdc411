/* The inner loop. It only follows ways that the general walker has linked, and hands back at
 * anything else. One body is compiled for each consumer, with and without a return stack. */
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
		*stride->out++ = stride->records[way];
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

/* Makes the records of elements that end in an indirect branch, and returns the first element that
 * is otherwise. Any way but a direct one leads on to WAY_UNLINKED, so one check at the end does. */
static ALWAYS_INLINE struct element *dash(struct stride *stride, struct element *element,
					  const struct element *end,
					  const struct cstrace_branch *limit)
{
	for (; element < end && stride->out < limit && element->kind == ELEMENT_ADDRESS;
	     element++) {
		const struct cache_slot *target = find_target(stride, element->value, true);
		struct cstrace_branch *out = stride->out;
		size_t block = stride->block;

		if (UNLIKELY(!target))
			break;
		for (uint64_t atoms = element->atoms; atoms != NO_ATOMS; atoms >>= 1) {
			*out++ = stride->records[block + (atoms & 1)];
			block = follow_way(stride->ways, block, atoms & 1);
		}
		if (UNLIKELY(block != WAY_INDIRECT))
			break;
		out[-1].to = element->value;
		stride->out = out;
		stride->block = slot_block(target);
		stride->arrival = target;
	}
	return element;
}

/* Counts a run that is the element's. Returns the last element used, or NULL if it cannot. */
static ALWAYS_INLINE struct element *repeat_run(struct stride *stride, size_t index,
						struct element *element, const struct element *end)
{
	struct run *run = &stride->tally->runs[index];

	if (LIKELY(run->end != WAY_LEAVES))
		stride->block = run->end;
	else if (!(element = come_back(stride, element, end)))
		return NULL;
	stride->tally->owed[stride->owed_count] = index;
	stride->owed_count += !run->hits;
	count_hit(&run->hits);
	return element;
}

/* take_element(), in one step if the tally knows the run. */
static ALWAYS_INLINE struct element *take_run(struct stride *stride, struct walker *walker,
					      struct output *output, struct element *element,
					      const struct element *end)
{
	struct run run = {.atoms = element->atoms,
			  .value = element->value,
			  .start = stride->block,
			  .kind = element->kind};
	uint16_t *entry = tally_entry(stride->tally, stride->origin, &run);
	struct element *last;

	if (LIKELY(is_same_run(&stride->tally->runs[*entry], &run))) {
		last = repeat_run(stride, *entry, element, end);
	} else {
		last = take_element(stride, walker, output, element, end);
		run.end = last == element ? stride->block : WAY_LEAVES;
		run.last_edge = stride->last_edge;
		if (last && run.kind <= ELEMENT_TRACE_ON && run.atoms != NO_ATOMS)
			tally_add(stride->tally, entry, &run);
	}
	/* With an address, the next lookup need not wait for this one. */
	if (LIKELY(last && last->kind == ELEMENT_ADDRESS))
		stride->origin = last->value;
	else
		stride->origin = stride->block;
	return last;
}

/* Returns the location that it reaches. */
static ALWAYS_INLINE uint64_t walk_as(enum consumer consumer, bool has_return_stack,
				      struct walker *walker, struct queue *queue,
				      struct output *output, const struct cache_slot *start)
{
	const struct cache *cache = walker->cache;
	struct stride stride = {
		.consumer = consumer,
		.has_return_stack = has_return_stack,
		.ways = cache->ways,
		.records = cache->records,
		.blocks = cache->blocks,
		.slots = cache->slots,
		.slot_shift = cache->slot_shift,
		.inside = consumer != TO_NOBODY || slot_is_inside(start),
		.takes_excursions =
			consumer != TO_NOBODY && walker->aarch64 && !walker->pauses_at_trace_on,
		.returns = &walker->returns,
		.out = output->at,
		.block = slot_block(start),
		.arrival = start,
		.edges = cache->edges,
		.counter_count = cache->counters,
		.counters = output->counters,
		.tally = cache->tally,
		.owed_count = consumer == TO_COUNTERS ? cache->tally->owed_count : 0,
		.origin = start->location,
	};
	const struct cstrace_branch *limit = output->limit;
	struct element *element = queue->next, *end = queue->ready;

	for (; element < end; element++) {
		if (consumer == TO_RECORDS && !has_return_stack)
			element = dash(&stride, element, end, limit);
		if (consumer == TO_RECORDS && (element == end || stride.out >= limit))
			break;

		struct element *last =
			consumer == TO_COUNTERS && !has_return_stack
				? take_run(&stride, walker, output, element, end)
				: take_element(&stride, walker, output, element, end);

		if (!last)
			break;
		element = last;
	}
	if (consumer == TO_COUNTERS) {
		cache->tally->counters = stride.counters;
		cache->tally->owed_count = stride.owed_count;
	}
	queue->next = element;
	output->at = stride.out;
	/* The slot is in the CPU's cache, and the block seldom is. */
	return slot_block(stride.arrival) == stride.block
		       ? stride.arrival->location
		       : cache->blocks[stride.block / 2].location;
}

#define DEFINE_WALK(name, consumer)                                                                \
	__attribute__((noinline)) static uint64_t name(struct walker *walker, struct queue *queue, \
						       struct output *output,                      \
						       const struct cache_slot *start)             \
	{                                                                                          \
		return walker->has_return_stack                                                    \
			       ? walk_as(consumer, true, walker, queue, output, start)             \
			       : walk_as(consumer, false, walker, queue, output, start);           \
	}

DEFINE_WALK(walk_unseen, TO_NOBODY)
DEFINE_WALK(walk_to_records, TO_RECORDS)
DEFINE_WALK(walk_to_counters, TO_COUNTERS)

void walk_fast(struct walker *walker, struct queue *queue, struct output *output)
{
	const struct cache_slot *start = cache_find(walker->cache, walker->location);
	struct flow *flow = walker->flow;
	bool visible = slot_is_inside(start) && flow->region == IN_REGION;

	/* New code comes in stretches, in which this spares the walk its set-up. */
	if (walker->cache->ways[slot_block(start) + (queue->next->atoms & 1)] == WAY_UNLINKED)
		return;
	/* A way's record counts its block alone, and follows on from the last record. */
	if (visible && (flow->state != FLOW_RUNNING || flow->carried ||
			flow->stop != address_of(walker->location)))
		return;
	if (!visible)
		walker->location = walk_unseen(walker, queue, output, start);
	else if (output->counters)
		walker->location = walk_to_counters(walker, queue, output, start);
	else
		walker->location = walk_to_records(walker, queue, output, start);
	if (visible)
		flow->start = flow->stop = address_of(walker->location);
}
