/* What each element means for the walk. A step function runs one block at most, so that its records
 * fit the output's slack, and returns whether the element is used up. */
#include "decode/walker.h"

#include "base/error.h"
#include "decode/position.h"
#include "decode/unit.h"

enum {
	EXCEPTION_CALL = 2,
	EXCEPTION_TRAP = 3
};

void walker_start(struct walker *walker, const struct cstrace_unit *unit, bool is_lost)
{
	*walker = (struct walker){.unit = unit,
				  .aarch64 = unit_is_aarch64(unit),
				  .has_return_stack = unit_has_return_stack(unit),
				  .atom_types = unit_atom_types(unit),
				  .is_lost = is_lost,
				  .time = walker->time};
}

/* For a block that is cut short, and so is not for the cache. */
static struct block read_block(const struct walker *walker, uint64_t location,
			       unsigned most_instructions, uint64_t end_address)
{
	return classify_block(walker->cache->program, walker->atom_types, location,
			      most_instructions, end_address);
}

static block_id current_block(struct walker *walker)
{
	return slot_block(cache_find(walker->cache, walker->location));
}

/* Returns the atoms that are left. Only an event can give back a footing that is lost. */
static uint64_t step_atoms(struct walker *walker, struct output *output, uint64_t atoms)
{
	if (!find_footing(walker, output))
		return NO_ATOMS;

	block_id id = current_block(walker);
	const struct block *block = &walker->cache->blocks[id / 2];
	bool is_used = !run_block(walker, output, block, id, atoms & 1) ||
		       bit(walker->atom_types, block->last.type);

	return atoms >> is_used;
}

static bool step_to_source(struct walker *walker, struct output *output, uint64_t source)
{
	if (!find_footing(walker, output))
		return true;

	block_id id = current_block(walker);
	const struct block *block = &walker->cache->blocks[id / 2];
	bool is_whole = block->last.type < INSTRUCTION_UNDEFINED;

	if (is_whole && last_address(block) > source) {
		lose_track(walker, output, CSTRACE_GAP_WRONG_CODE, source);
		return true;
	}

	bool arrived = is_whole && last_address(block) == source;

	return !run_block(walker, output, block, id, arrived) || arrived;
}

/* Plain instructions ran, up to the first that starts at or after `end`. */
static bool step_until(struct walker *walker, struct output *output, uint64_t end)
{
	if (address_of(walker->location) >= end)
		return true;

	struct block block = read_block(walker, walker->location, LONGEST_BLOCK, end);

	if (is_branch(&block.last)) {
		lose_track(walker, output, CSTRACE_GAP_WRONG_CODE, last_address(&block));
		return true;
	}
	return !run_block(walker, output, &block, 0, true) || address_of(walker->location) >= end;
}

static void take_exception(struct walker *walker, struct output *output, uint16_t type)
{
	uint64_t address = address_of(walker->location), until;
	int other_resumption = 0;

	/* Linux emulates some trapped instructions, and restarts some system calls. */
	if (is_a64(walker->location))
		other_resumption = type == EXCEPTION_TRAP ? 4 : type == EXCEPTION_CALL ? -4 : 0;
	if (is_located(walker) && walker->flow->region == IN_REGION &&
	    program_admits(walker->cache->program, address, &until))
		flow_suspend(walker->flow, output, address, type, other_resumption);
	if (is_located(walker))
		walker->position = POSITION_AWAITS_VECTOR;
}

/* A Cortex-M that interrupts a wide instruction may give the address of its second half. */
static bool step_to_return_address(struct walker *walker, struct output *output, uint64_t address)
{
	if (walker->unit->m_profile) {
		if (!step_until(walker, output, address - 2))
			return false;
		if (!is_located(walker) ||
		    (address_of(walker->location) + 2 == address &&
		     read_block(walker, walker->location, 1, UINT64_MAX).size == 4))
			return true;
	}
	if (!step_until(walker, output, address))
		return false;
	if (is_located(walker) && address_of(walker->location) != address)
		lose_track(walker, output, CSTRACE_GAP_WRONG_CODE, address);
	return true;
}

/* Whether plain instructions lead to `address` from the top of the return stack. */
static bool stack_leads_to(const struct walker *walker, uint64_t address)
{
	uint64_t top = top_return(&walker->returns);

	if (!walker->has_return_stack || !walker->returns.depth || address_of(top) > address)
		return false;

	struct block block = read_block(walker, top, LONGEST_BLOCK, address);

	return address_of(top) == address ||
	       (!is_branch(&block.last) && address_of(location_after(&block)) == address);
}

static bool step_to_exception(struct walker *walker, struct output *output,
			      const struct element *exception)
{
	uint64_t address = address_of(locate(walker, exception->value));

	/* An exception return has no address if the next exception comes at once, or, rarely, if
	 * the return stack happens to predict it. */
	if (walker->pending.active && walker->pending.record.kind == CSTRACE_EXCEPTION_RETURN &&
	    !stack_leads_to(walker, address))
		move_to(walker, output, exception->value);
	if ((walker->pending.active || is_located(walker)) && find_footing(walker, output) &&
	    !step_to_return_address(walker, output, address))
		return false;
	take_exception(walker, output, exception->detail);
	return true;
}

/* Whether that many instructions lead to `next` with no branch before the last of them. */
static bool leads_straight(const struct walker *walker, uint32_t instructions, uint64_t next)
{
	uint64_t location = walker->location;

	for (unsigned blocks = 0; instructions && blocks < LONGEST_BLOCK; blocks++) {
		struct block block = read_block(walker, location, instructions, UINT64_MAX);

		instructions -= block.instructions;
		location = location_after(&block);
		if (is_branch(&block.last) || block.last.type >= INSTRUCTION_UNDEFINED)
			return !instructions;
		if (!instructions)
			return location == next;
	}
	return false;
}

/* A Q element. Its path is known only if no branch comes before its last instruction. Once the
 * count is spent, the element turns into the address that it carries. */
static void step_counted(struct walker *walker, struct output *output, struct element *element)
{
	uint64_t next = locate(walker, element->value);

	if (find_footing(walker, output) && !element->detail) {
		element->detail = true; /* checked */
		if (!leads_straight(walker, element->count, next))
			lose_track(walker, output, CSTRACE_GAP_PATH_UNKNOWN, element->count);
	}
	if (is_located(walker)) {
		struct block block =
			read_block(walker, walker->location, element->count, UINT64_MAX);
		bool falls_through = next == location_after(&block);

		element->count -= block.instructions;
		if (run_block(walker, output, &block, 0,
			      !block.last.conditional || !falls_through) &&
		    element->count)
			return;
	}
	element->kind = ELEMENT_ADDRESS;
}

static bool step_instruction(struct walker *walker, struct output *output, struct element *element)
{
	if (!find_footing(walker, output))
		return true;

	struct block block = read_block(walker, walker->location, 1, UINT64_MAX);

	return !run_block(walker, output, &block, 0, element->detail) || !--element->count;
}

static void trace_on(struct walker *walker, struct output *output, bool is_part_of_sync)
{
	predict_target(walker, output);
	if (walker->pending.active && is_part_of_sync)
		return; /* the sync's address is the branch's target */
	abandon_target(walker, output);
	walker->position = POSITION_UNKNOWN;
	if (output->show & CSTRACE_SHOW_EXCEPTIONS && walker->flow->state == FLOW_SUSPENDED)
		flow_close(walker->flow, output);
}

void walker_leave_thread(struct walker *walker, struct output *output)
{
	abandon_target(walker, output);
	if (output->show & CSTRACE_SHOW_EXCEPTIONS)
		flow_close(walker->flow, output);
}

static void stop(struct walker *walker, struct output *output, bool flow_ends)
{
	walker_leave_thread(walker, output);
	walker->position = POSITION_UNKNOWN;
	if (flow_ends)
		flow_close(walker->flow, output);
}

static void set_context(struct walker *walker, const struct element *context)
{
	uint64_t address = address_of(walker->location) | (walker->location & LOCATION_T32);
	/* A 64-bit kernel's vector may come before the context that leaves a 32-bit program. */
	bool is_at_vector = !walker->aarch64 && address == (uint32_t)walker->given_vector;

	walker->aarch64 = context->detail & CONTEXT_AARCH64;
	walker->location = locate(walker, is_at_vector ? walker->given_vector : address);
	if (is_at_vector && walker->flow->vector == address)
		walker->flow->vector = address_of(walker->location);
}

static void note(struct walker *walker, struct output *output, const struct element *element)
{
	struct pending_branch *pending = &walker->pending;

	if (element->kind == ELEMENT_TIME) {
		walker->time = element->value;
		pending->has_time = true;
		if (!pending->active)
			emit_time(output, element->value);
	} else {
		pending->cycles += element->value;
		if (!pending->active)
			emit_cycles(output, element->value);
	}
}

static void transaction(struct walker *walker, struct output *output, uint16_t event)
{
	/* Execution goes back, to the address that follows. */
	if (event == CSTRACE_TRANSACTION_FAIL)
		stop(walker, output, true);
	if (output->show & CSTRACE_SHOW_TRANSACTIONS)
		emit(output, (struct cstrace_branch){.kind = CSTRACE_TRANSACTION, .detail = event});
}

static bool step_event(struct walker *walker, struct output *output, struct element *element)
{
	switch (element->kind) {
	case ELEMENT_ADDRESS:
		move_to(walker, output, element->value);
		break;
	case ELEMENT_TIME:
	case ELEMENT_CYCLES:
		note(walker, output, element);
		break;
	case ELEMENT_TRACE_ON:
		trace_on(walker, output, element->detail);
		break;
	case ELEMENT_CONTEXT:
		set_context(walker, element);
		break;
	case ELEMENT_TRANSACTION:
		transaction(walker, output, element->detail);
		break;
	case ELEMENT_STOP:
		/* With no thread to go by, only the same unit can carry a flow on. */
		stop(walker, output, element->count && !walker->flow->runner.tid);
		break;
	case ELEMENT_GAP:
		lose_track(walker, output, element->detail, element->value);
		break;
	case ELEMENT_EXCEPTION:
		return step_to_exception(walker, output, element);
	case ELEMENT_EXCEPTION_HERE:
		predict_target(walker, output);
		abandon_target(walker, output);
		take_exception(walker, output, element->detail);
		break;
	case ELEMENT_SOURCE_ADDRESS:
		return step_to_source(walker, output, address_of(locate(walker, element->value)));
	case ELEMENT_COUNTED:
		step_counted(walker, output, element);
		return false;
	case ELEMENT_RAN_THROUGH:
		return !find_footing(walker, output) ||
		       step_until(walker, output, address_of(locate(walker, element->value)) + 1);
	case ELEMENT_STEPS:
		return step_instruction(walker, output, element);
	default:
		break;
	}
	return true;
}

static bool pauses_after(const struct walker *walker, const struct element *element)
{
	return element->kind == ELEMENT_CONTEXT ||
	       (element->kind == ELEMENT_TRACE_ON && walker->pauses_at_trace_on) ||
	       (element->kind == ELEMENT_TIME && element->value > walker->time_limit);
}

int walk(struct walker *walker, struct queue *queue, struct output *output,
	 const struct element **pause)
{
	*pause = NULL;
	while (queue->next < queue->ready && !is_full(output) && !*pause) {
		if (cache_prepare(walker->cache))
			return -ENOMEM;
		if (walker->position == POSITION_KNOWN && queue->next->atoms != NO_ATOMS) {
			walk_fast(walker, queue, output);
			if (queue->next == queue->ready || is_full(output))
				break;
		}

		struct element *element = queue->next;

		if (element->atoms != NO_ATOMS) {
			element->atoms = step_atoms(walker, output, element->atoms);
		} else if (step_event(walker, output, element)) {
			queue->next++;
			if (pauses_after(walker, element))
				*pause = element;
		}
	}
	return 0;
}
