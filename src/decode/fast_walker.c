/* The inner loop. It only follows ways that the general walker has linked, and hands back at
 * anything else. One body is compiled for each consumer, with and without a return stack. */
#include "decode/stride.h"

/* Makes the records of elements that end in an indirect branch, and returns the first element that
 * is otherwise. Any way but a direct one leads on to WAY_UNLINKED, so one check at the end does. */
static ALWAYS_INLINE struct element *dash(struct stride *stride, struct element *element,
					  const struct element *end,
					  const struct cstrace_branch *limit)
{
	for (; element < end && stride->out < limit && element->kind == ELEMENT_ADDRESS;
	     element++) {
		const struct cache_slot *target =
			cache_probe_and_promote(stride->slots, stride->slot_shift, element->value);
		struct cstrace_branch *out = stride->out;
		size_t block = stride->block;
		uint64_t atoms = element->atoms;

		if (UNLIKELY(!slot_is_inside(target) || !is_a64(element->value)))
			break;
		for (; atoms > ONE_TAKEN_ATOM; atoms >>= 1, out++) {
			size_t way = block + (atoms & 1);

			*out = *way_record(stride->records, way);
			block = stride->ways[way];
		}
		if (UNLIKELY(atoms != ONE_TAKEN_ATOM || stride->ways[block + 1] != WAY_INDIRECT))
			break;
		*out = stride->records[block + 1];
		out->to = element->value;
		stride->out = out + 1;
		stride->block = slot_block(target);
		stride->arrival = target;
	}
	return element;
}

/* Counts a run that is the element's. Returns the last element used, or NULL if it cannot. */
static ALWAYS_INLINE struct element *repeat_run(struct stride *stride, struct run *run,
						size_t index, struct element *element,
						const struct element *end)
{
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
	uint16_t *entry = tally_entry(stride->tally, stride->origin, element);
	size_t index = *entry;
	struct run *known = &stride->tally->runs[index];
	struct element *last;

	if (LIKELY(is_run_of(known, stride->block, element))) {
		last = repeat_run(stride, known, index, element, end);
	} else {
		struct run run = {.atoms = element->atoms,
				  .value = element->value,
				  .start = stride->block,
				  .kind = element->kind};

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
	struct flow *flow = walker->flow;
	bool follows_on = flow->state == FLOW_RUNNING && flow->stop == address_of(walker->location);

	/* A way's record counts its block alone, and follows on from the last record. */
	if (follows_on && flow->carried)
		return;

	const struct cache_slot *start = cache_find(walker->cache, walker->location);
	bool visible = slot_is_inside(start) && flow->region == IN_REGION;

	if (visible && !follows_on)
		return;
	/* New code comes in stretches, in which this spares the walk its set-up. */
	if (walker->cache->ways[slot_block(start) + (queue->next->atoms & 1)] == WAY_UNLINKED)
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
