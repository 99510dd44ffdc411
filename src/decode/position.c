#include "decode/position.h"

#include "decode/edges.h"
#include "decode/tally.h"

/* Real code has no straight run of millions of instructions. */
enum {
	MOST_BLOCKS_WITHOUT_BRANCH = 1 << 14
};

static void finish_pending(struct walker *walker, struct output *output)
{
	struct pending_branch *pending = &walker->pending;

	emit_cycles(output, pending->cycles);
	if (pending->has_time)
		emit_time(output, walker->time);
	if (is_call(pending->record.kind))
		push_return(&walker->returns, pending->return_location);
	pending->active = false;
}

/* Moves to a branch's target, and shows the branch if its own block was visible. */
static const struct cache_slot *arrive(struct walker *walker, struct output *output,
				       const struct pending_branch *branch, uint64_t location)
{
	const struct cache_slot *target = cache_find(walker->cache, location);
	struct cstrace_branch record = branch->record;

	walker->position = POSITION_KNOWN;
	walker->location = location;
	if (!branch->visible)
		return target;
	record.to = address_of(location);
	flow_branch(walker->flow, output, record);
	if (output->counters)
		count_hit(&output->counters[edge_counter(branch->edge_name, target->target_name,
							 walker->cache->counters)]);
	if (!slot_is_inside(target))
		flow_close(walker->flow, output);
	return target;
}

void abandon_target(struct walker *walker, struct output *output)
{
	if (!walker->pending.active)
		return;
	if (walker->pending.visible)
		flow_branch(walker->flow, output, walker->pending.record);
	finish_pending(walker, output);
}

void predict_target(struct walker *walker, struct output *output)
{
	if (!walker->pending.active || !walker->has_return_stack || !walker->returns.depth)
		return;
	arrive(walker, output, &walker->pending, top_return(&walker->returns));
	pop_return(&walker->returns);
	finish_pending(walker, output);
}

void lose_track(struct walker *walker, struct output *output, enum cstrace_gap cause,
		uint64_t value)
{
	abandon_target(walker, output);
	flow_gap(walker->flow, output, cause, value);
	walker->position = POSITION_UNKNOWN;
	walker->is_lost = true;
	walker->returns.depth = 0;
	walker->last_gap = (struct element){.detail = cause, .value = value};
}

void move_to(struct walker *walker, struct output *output, uint64_t address)
{
	uint64_t location = locate(walker, address);

	walker->is_lost = false;
	walker->blocks_without_branch = 0;
	if (walker->pending.active) {
		arrive(walker, output, &walker->pending, location);
		finish_pending(walker, output);
		return;
	}
	if (walker->position == POSITION_AWAITS_VECTOR) {
		walker->flow->vector = address_of(location);
		walker->given_vector = address;
	}
	if (!is_located(walker)) {
		walker->position = POSITION_KNOWN;
	} else if (walker->position == POSITION_KNOWN &&
		   address_of(location) != address_of(walker->location)) {
		/* No fault yet: a sync gives the address even of code that is not traced. */
		walker->position = POSITION_JUMPED;
		walker->jumped_from = address_of(walker->location);
	}
	walker->location = location;
}

bool find_footing(struct walker *walker, struct output *output)
{
	predict_target(walker, output);
	/* A debugger or a model handled the exception, and went on from its return address. */
	if (walker->position == POSITION_AWAITS_VECTOR)
		walker->position = POSITION_KNOWN;
	if (walker->pending.active && walker->has_return_stack && walker->last_gap.detail) {
		lose_track(walker, output, walker->last_gap.detail, walker->last_gap.value);
	} else if (walker->pending.active) {
		lose_track(walker, output, CSTRACE_GAP_WRONG_CODE, walker->pending.record.from);
	} else if (walker->position == POSITION_JUMPED) {
		lose_track(walker, output, CSTRACE_GAP_WRONG_CODE, walker->jumped_from);
		walker->position = POSITION_KNOWN;
		walker->is_lost = false;
	} else if (walker->position != POSITION_KNOWN && !walker->is_lost) {
		lose_track(walker, output, CSTRACE_GAP_NO_SYNC, 0);
	}
	return walker->position == POSITION_KNOWN;
}

static void pass_marker(struct walker *walker, struct output *output, uint64_t address)
{
	const struct filter *filter = program_filter(walker->cache->program);
	struct flow *flow = walker->flow;

	if (address == filter->start_marker && flow->region == BEFORE_REGION)
		flow->region = IN_REGION;
	if (address == filter->end_marker && flow->ends_at_marker) {
		if (flow->region == BEFORE_REGION)
			flow_gap(flow, output, CSTRACE_GAP_CUT_SHORT, 0);
		flow_close(flow, output);
		flow->region = AFTER_REGION;
	}
}

static uint32_t edge_name(const struct walker *walker, const struct block *block, block_id id)
{
	const struct cache *cache = walker->cache;

	if (!cache->counters || !block->inside)
		return 0;
	return id ? cache->blocks[id / 2].edge_name : name_branch(cache->program, block);
}

static void link_way(struct cache *cache, block_id way, const struct pending_branch *branch,
		     block_id next, uint32_t edge)
{
	cache->ways[way] = next;
	cache->records[way] = branch->record;
	if (cache->counters)
		cache->edges[way] = edge;
}

static void take_branch(struct walker *walker, struct output *output, const struct block *block,
			block_id id, bool taken, bool visible)
{
	struct cache *cache = walker->cache;
	bool may_link = id && !block->is_marker;
	struct pending_branch branch = {.record = branch_record(block, taken),
					.return_location = location_after(block),
					.edge_name = edge_name(walker, block, id),
					.active = true,
					.visible = visible};

	walker->blocks_without_branch = 0;
	if (taken && block->last.type == INSTRUCTION_INDIRECT) {
		walker->pending = branch;
		walker->position = POSITION_UNKNOWN;
		/* The others may change the instruction set. */
		if (may_link && is_a64(block->location) &&
		    block->last.kind != CSTRACE_EXCEPTION_RETURN)
			link_way(cache, id + 1, &branch, WAY_INDIRECT, branch.edge_name);
		return;
	}

	const struct cache_slot *target =
		arrive(walker, output, &branch, taken ? block->last.target : location_after(block));

	if (taken && is_call(block->last.kind))
		push_return(&walker->returns, branch.return_location);
	if (may_link && (block->inside || !slot_is_inside(target)))
		link_way(cache, id + taken, &branch,
			 slot_is_inside(target) == block->inside ? slot_block(target) : WAY_LEAVES,
			 edge_counter(branch.edge_name, target->target_name, cache->counters));
}

static bool fall_through(struct walker *walker, struct output *output, const struct block *block,
			 bool visible)
{
	uint64_t next = address_of(location_after(block));

	walker->location = location_after(block);
	if (block->last.type == INSTRUCTION_MISSING) {
		lose_track(walker, output, CSTRACE_GAP_NO_CODE, next);
	} else if (block->last.type == INSTRUCTION_UNDEFINED ||
		   ++walker->blocks_without_branch > MOST_BLOCKS_WITHOUT_BRANCH) {
		lose_track(walker, output, CSTRACE_GAP_WRONG_CODE, next);
	} else if (visible && !slot_is_inside(cache_find(walker->cache, walker->location))) {
		flow_close(walker->flow, output);
	}
	return walker->position == POSITION_KNOWN;
}

bool run_block(struct walker *walker, struct output *output, const struct block *block, block_id id,
	       bool taken)
{
	uint64_t start = address_of(block->location);

	if (block->is_marker)
		pass_marker(walker, output, start);

	bool visible = block->inside && walker->flow->region == IN_REGION;

	if (is_branch(&block->last) && !taken && !block->last.conditional) {
		lose_track(walker, output, CSTRACE_GAP_WRONG_CODE, last_address(block));
		return false;
	}
	if (visible && block->instructions)
		flow_run(walker->flow, output, start, address_of(location_after(block)),
			 block->instructions);
	if (!is_branch(&block->last))
		return fall_through(walker, output, block, visible);
	take_branch(walker, output, block, id, taken, visible);
	return true;
}
