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
	flow->entered = NULL;
	flow->leaving = NULL;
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
	struct program *program = count > 0 ? trace_program(trace) : NULL;
	int entered = program ? edges_enter_program(&flow->edges, program) : 0;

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
		if (thread->last_function) {
			thread->last_cost->cycles += note->to;
			thread->last_function->exclusive.cycles += note->to;
		}
	}
}

struct edge *flow_begin_record(struct flow *flow, const struct cstrace_branch *record)
{
	struct cstrace_branch plain = *record;

	if (record->kind > CSTRACE_GAP) {
		follow_note(flow, record);
		return NULL;
	}
	if (record->kind == CSTRACE_GAP) {
		plain.to = 0; /* not an address */
		flow->gaps++;
	}
	if (flow->error || !flow->edges.views[0].program)
		return NULL;

	struct edge *edge = view_slot(&flow->edges.views[0], &plain)->edge;

	if (!edge)
		edge = edges_add(&flow->edges, &plain, flow->thread->address);
	if (edge)
		stack_prepare(flow, edge);
	else
		flow->error = -ENOMEM;
	return edge;
}

static ALWAYS_INLINE void count_edge(struct flow *flow, struct edge *edge,
				     const struct cstrace_branch *record)
{
	edge->count++;
	flow->total.instructions += record->instructions;
	flow->thread->address = record->to;
	if (edge->moves_stack)
		stack_move(flow, edge, record);
}

void flow_end_record(struct flow *flow, struct edge *edge, const struct cstrace_branch *record)
{
	count_edge(flow, edge, record);
}

void flow_follow(struct flow *flow, const struct cstrace_branch *records, size_t count)
{
	const struct view *view = &flow->edges.views[0];

	for (const struct cstrace_branch *record = records; record < records + count; record++) {
		struct edge *edge = NULL;

		if (LIKELY(cstrace_is_branch(record) && flow->thread->address))
			edge = view_slot(view, record)->edge;
		if (LIKELY(edge) || (edge = flow_begin_record(flow, record)))
			count_edge(flow, edge, record);
	}
}
