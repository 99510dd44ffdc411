/* The inner loop. It only follows ways that the general walker has linked, and hands back at
 * anything else. One body is compiled for each consumer, with and without a return stack. */
#include "decode/edges.h"
#include "decode/tally.h"
#include "decode/walker.h"

enum {
	MOST_OTHER_RECORDS = 2, /* that an element gives beside those of its atoms */
};

enum consumer {
	TO_NOBODY,
	TO_RECORDS,
	TO_COUNTERS
};

/* Copies of what the loop uses, which the compiler can keep in registers. */
struct stride {
	enum consumer consumer;
	bool has_return_stack;
	const struct way *ways;
	const struct cstrace_branch *records;
	const struct block *blocks;
	struct cache_slot *slots;
	unsigned slot_shift;
	bool inside; /* as every block reached must be */
	uint32_t counter_count;
	uint8_t *counters;
	struct tally *tally;
	size_t owed_count;
	struct return_stack *returns;
	struct cstrace_branch *out;
	size_t block;
};

static ALWAYS_INLINE void push_if_call(struct stride *stride, size_t way)
{
	if (stride->has_return_stack && is_call(stride->records[way].kind) && (way & 1))
		push_return(stride->returns, location_after(&stride->blocks[way / 2]));
}

static ALWAYS_INLINE void consume_direct(struct stride *stride, size_t way, struct way link)
{
	if (stride->consumer == TO_RECORDS)
		*stride->out++ = stride->records[way];
	else if (stride->consumer == TO_COUNTERS)
		count_hits(&stride->counters[link.edge], 1);
	push_if_call(stride, way);
}

static ALWAYS_INLINE void consume_indirect(struct stride *stride, size_t way,
					   const struct cache_slot *target)
{
	if (stride->consumer == TO_RECORDS) {
		*stride->out = stride->records[way];
		stride->out++->to = target->location;
	} else if (stride->consumer == TO_COUNTERS) {
		count_hits(
			&stride->counters[edge_counter(stride->ways[way].edge, target->target_name,
						       stride->counter_count)],
			1);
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
	struct way link = way_from(stride->ways, stride->block, taken);

	if (UNLIKELY(link.next < FIRST_BLOCK))
		return false;
	consume_direct(stride, stride->block + taken, link);
	stride->block = link.next;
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
	return true;
}

/* An indirect branch with no address before the next atom went where the return stack says. */
static ALWAYS_INLINE bool take_predicted(struct stride *stride, uint64_t atoms)
{
	size_t way = stride->block + (atoms & 1);
	return stride->has_return_stack && stride->ways[way].next == WAY_INDIRECT &&
	       atoms >> 1 != NO_ATOMS && stride->returns->depth &&
	       take_indirect(stride, way,
			     find_target(stride, top_return(stride->returns), stride->inside),
			     true);
}

/* Takes atoms while there are more than `last`. False if it stops short. */
static ALWAYS_INLINE bool take_atoms(struct stride *stride, uint64_t *atoms, uint64_t last)
{
	for (; *atoms > last; *atoms >>= 1)
		if (!take_direct(stride, *atoms & 1) && !take_predicted(stride, *atoms))
			return false;
	return true;
}

/* The same, in one step if the tally knows the run. */
static ALWAYS_INLINE bool take_run(struct stride *stride, uint64_t *atoms, uint64_t last)
{
	struct tally *tally = stride->tally;
	struct run run = {*atoms, stride->block + (last != NO_ATOMS), 0};
	size_t index = tally_index(run.start, run.atoms);

	if (LIKELY(tally->runs[index].atoms == run.atoms &&
		   tally->runs[index].start == run.start)) {
		tally->owed[stride->owed_count] = index;
		stride->owed_count += !tally->hits[index];
		count_hits(&tally->hits[index], 1);
		stride->block = tally->runs[index].end & ~1U;
		*atoms = (last & ~1U) | (tally->runs[index].end & 1);
		return true;
	}
	if (!take_atoms(stride, atoms, last))
		return false;
	run.end = stride->block + (*atoms & 1);
	if (!tally->hits[index])
		tally->runs[index] = run;
	return true;
}

/* False if the element is not used up; then it is left holding the rest. */
static ALWAYS_INLINE bool walk_element(struct stride *stride, struct element *element)
{
	bool has_address = element->kind == ELEMENT_ADDRESS;
	bool uses_tally = stride->consumer == TO_COUNTERS && !stride->has_return_stack;
	uint64_t atoms = element->atoms;
	/* The atom that owns the address is left out, so that the loop's end is known early. */
	uint64_t last = has_address ? ONE_TAKEN_ATOM : NO_ATOMS;

	if (UNLIKELY(atoms == NO_ATOMS))
		return element->kind == ELEMENT_ATOMS;
	/* Looked up first, so that its loads overlap the walk. */
	const struct cache_slot *target =
		has_address ? find_target(stride, element->value, stride->inside) : NULL;

	if (LIKELY(target) && !uses_tally)
		__builtin_prefetch(&stride->ways[slot_block(target)]);
	if (!(uses_tally ? take_run(stride, &atoms, last) : take_atoms(stride, &atoms, last))) {
		element->atoms = atoms;
		return false;
	}
	if (LIKELY(has_address)) {
		size_t way = stride->block + (atoms & 1);

		if (LIKELY(stride->ways[way].next == WAY_INDIRECT)) {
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

/* A last atom leaves the filter, as a call into libc does, and trace comes on again inside it.
 * Returns the element with the address at which it does, or NULL if it is not like that. */
static ALWAYS_INLINE struct element *take_excursion(struct stride *stride, struct element *element,
						    const struct element *end)
{
	bool is_indirect = element->kind == ELEMENT_ADDRESS;
	struct element *trace_on = element + is_indirect, *comeback = trace_on + 1,
		       *next = trace_on + 2;
	size_t way = stride->block + (element->atoms & 1);

	if (next >= end || element->atoms >> 1 != NO_ATOMS ||
	    stride->ways[way].next != (is_indirect ? WAY_INDIRECT : WAY_LEAVES) ||
	    trace_on->kind != ELEMENT_TRACE_ON || (is_indirect && trace_on->atoms != NO_ATOMS) ||
	    comeback->kind != ELEMENT_ADDRESS || comeback->atoms != NO_ATOMS ||
	    next->atoms == NO_ATOMS)
		return NULL;

	const struct cache_slot *out =
		is_indirect ? find_target(stride, element->value, false) : NULL;
	const struct cache_slot *in = find_target(stride, comeback->value, true);

	/* ENTER needs an instruction to follow, which a linked way vouches for. */
	if ((is_indirect && !out) || !in ||
	    stride->ways[slot_block(in) + (next->atoms & 1)].next == WAY_UNLINKED)
		return NULL;
	if (is_indirect)
		consume_indirect(stride, way, out);
	else
		consume_direct(stride, way, stride->ways[way]);
	if (stride->consumer == TO_RECORDS) {
		stride->out[0] =
			(struct cstrace_branch){.kind = CSTRACE_LEAVE, .from = stride->out[-1].to};
		stride->out[1] = (struct cstrace_branch){.kind = CSTRACE_ENTER, .to = in->location};
		stride->out += 2;
	}
	stride->block = slot_block(in);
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

	if (!is_passing_note(walker, element))
		return NULL;
	if (element->atoms != NO_ATOMS) {
		size_t way = stride->block + 1;

		if (element->atoms != ONE_TAKEN_ATOM || stride->ways[way].next != WAY_INDIRECT ||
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

static ALWAYS_INLINE block_id walk_as(enum consumer consumer, bool has_return_stack,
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
		.counter_count = cache->counters,
		.counters = output->counters,
		.tally = cache->tally,
		.owed_count = consumer == TO_COUNTERS ? cache->tally->owed_count : 0,
		.returns = &walker->returns,
		.out = output->at,
		.block = slot_block(start),
	};
	const struct cstrace_branch *limit = output->limit;
	struct element *element = queue->next, *end = queue->ready;

	for (; element < end; element++) {
		if (UNLIKELY(consumer == TO_RECORDS && stride.out >= limit) &&
		    output->end - stride.out < count_atoms(element->atoms) + MOST_OTHER_RECORDS)
			break;
		if (LIKELY(walk_element(&stride, element)))
			continue;
		struct element *last = NULL;

		if (consumer == TO_RECORDS || stride.out < limit)
			last = take_note(&stride, walker, output, element, end);
		if (!last && consumer != TO_NOBODY && walker->aarch64 &&
		    !walker->pauses_at_trace_on)
			last = take_excursion(&stride, element, end);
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
	return stride.block;
}

#define DEFINE_WALK(name, consumer)                                                                \
	__attribute__((noinline)) static block_id name(struct walker *walker, struct queue *queue, \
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
	block_id end;

	/* A way's record counts its block alone, and follows on from the last record. */
	if (visible && (flow->state != FLOW_RUNNING || flow->carried ||
			flow->stop != address_of(walker->location)))
		return;
	if (!visible)
		end = walk_unseen(walker, queue, output, start);
	else if (output->counters)
		end = walk_to_counters(walker, queue, output, start);
	else
		end = walk_to_records(walker, queue, output, start);

	walker->location = walker->cache->blocks[end / 2].location;
	if (visible)
		flow->start = flow->stop = address_of(walker->location);
}
