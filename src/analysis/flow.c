/* Reads records, finds their edges, and keeps track of threads and notes. */
#include "analysis/flow.h"

#include "analysis/stack.h"
#include "base/error.h"
#include "decode/source.h"

#include <stdlib.h>

enum {
	FIRST_STACK_SIZE = 16
};

void flow_init(struct flow *flow)
{
	*flow = (struct flow){.threads = TABLE_OF(struct thread)};
	edges_init(&flow->edges);
}

void flow_charge(struct flow *flow)
{
	if (flow->thread)
		stack_charge(flow);
}

void flow_end_region(struct flow *flow)
{
	flow_charge(flow);
	for (size_t i = 0; i < flow->threads.count; i++) {
		flow->thread = flow->threads.items[i];
		if (flow->thread->frames)
			stack_clear(flow);
		free(flow->thread->frames);
	}
	flow->thread = NULL;
	table_clear(&flow->threads);
}

void flow_deinit(struct flow *flow)
{
	flow_end_region(flow);
	edges_deinit(&flow->edges);
}

static void switch_thread(struct flow *flow, uint64_t pid, uint64_t tid)
{
	const uint64_t key[] = {pid, tid};
	struct thread *thread = table_get(&flow->threads, key);

	if (!thread || RESERVE(thread->frames, thread->capacity, FIRST_STACK_SIZE) < 0) {
		flow->error = -ENOMEM;
		return;
	}
	thread->frames[0] = (struct frame){.cost = &flow->ignored};
	flow_charge(flow);
	flow->thread = thread;
}

int rewind_if_possible(struct cstrace_trace *trace)
{
	int result = cstrace_rewind(trace);

	return result == -ESPIPE ? 0 : result;
}

ssize_t flow_read(struct flow *flow, struct cstrace_trace *trace, unsigned show,
		  struct cstrace_branch records[FLOW_BATCH], bool *is_new_program)
{
	if (!flow->thread)
		switch_thread(flow, 0, 0);
	if (flow->error)
		return fail_no_memory();

	unsigned shown = cstrace_show(trace, show | CSTRACE_SHOW_THREAD);
	ssize_t count = cstrace_read(trace, records, FLOW_BATCH);
	int entered = count > 0 ? edges_enter_program(&flow->edges, trace_program(trace)) : 0;

	cstrace_show(trace, shown);
	if (is_new_program)
		*is_new_program = entered > 0;
	return entered < 0 ? entered : count;
}

static void follow_note(struct flow *flow, const struct cstrace_branch *note)
{
	struct thread *thread = flow->thread;

	if (note->kind == CSTRACE_THREAD) {
		switch_thread(flow, note->from, note->to);
	} else if (note->kind == CSTRACE_TIME) {
		flow->time = note->to;
	} else if (note->kind == CSTRACE_CYCLES) {
		stack_charge(flow);
		flow->total.cycles += note->to;
		if (thread->last_function && thread->last_cost) {
			thread->last_cost->cycles += note->to;
			thread->last_function->exclusive.cycles += note->to;
		}
	}
}

struct edge_slot *flow_begin_record(struct flow *flow, const struct cstrace_branch *record)
{
	struct cstrace_branch plain = *record;

	if (record->kind > CSTRACE_GAP) {
		follow_note(flow, record);
		return NULL;
	}
	if (record->kind == CSTRACE_GAP)
		plain.to = 0; /* not an address */

	struct edge_slot *slot = view_find(&flow->edges.views[0], &plain);

	if (!slot && !(slot = edges_add(&flow->edges, &plain, flow->thread->address)))
		flow->error = -ENOMEM;
	if (record->instructions)
		stack_land(flow);
	return slot;
}

static void end_with(struct flow *flow, const struct edge_slot *slot)
{
	flow->thread->address = slot->record.to;
	if (slot->record.instructions)
		flow->thread->last_function = slot_edge(&flow->edges, slot)->last;
}

void flow_end_record(struct flow *flow, struct edge_slot *slot)
{
	slot_count_one(&flow->edges, slot);
	flow->total.instructions += slot->record.instructions;
	if (slot->moves_stack)
		stack_move(flow, &(struct move){slot, flow->total.instructions}, 1);
	end_with(flow, slot);
}

/* Follows records from `first` up to one that has no edge yet, and returns its index. Moves of the
 * stack are listed and made afterwards, which spares this loop a branch that no CPU can predict. */
static size_t follow_known(struct flow *flow, const struct cstrace_branch *records,
			   const uint32_t *guesses, size_t first, size_t count)
{
	const struct view view = flow->edges.views[0];
	struct edge_slot *slot;
	uint64_t instructions = flow->total.instructions;
	struct move moves[FLOW_BATCH + 1], *move = moves;
	size_t at = first;

	for (; at < count && (slot = view_find_from(&view, &records[at], guesses[at])); at++) {
		instructions += records[at].instructions;
		slot_count_one(&flow->edges, slot);
		*move = (struct move){slot, instructions};
		move += slot->moves_stack;
	}
	if (at == first)
		return at;
	stack_move(flow, moves, move - moves);
	flow->total.instructions = instructions;
	end_with(flow, view_find(&view, &records[at - 1]));
	return at;
}

void flow_follow(struct flow *flow, const struct cstrace_branch *records, size_t count)
{
	const struct view view = flow->edges.views[0];
	uint32_t guesses[FLOW_BATCH];

	for (size_t at = 0; at < count; at++)
		guesses[at] = view_guess(&view, &records[at]);
	for (size_t at = 0; at < count; at++) {
		if (records[at].kind < CSTRACE_GAP &&
		    (at = follow_known(flow, records, guesses, at, count)) == count)
			return;

		struct edge_slot *slot = flow_begin_record(flow, &records[at]);

		if (slot)
			flow_end_record(flow, slot);
	}
}
