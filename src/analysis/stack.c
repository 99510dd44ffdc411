/* Call stacks. A chain is a called frame with the tail calls above it, which all return at once. */
#include "analysis/stack.h"

#include "image/lookup.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	LONGEST_CHAIN = 256
};

static ALWAYS_INLINE void push(struct flow *flow, struct frame frame)
{
	struct thread *thread = flow->thread;

	if (UNLIKELY(thread->depth + 1 == thread->capacity) &&
	    RESERVE(thread->frames, thread->capacity, thread->depth + 2) < 0) {
		flow->error = -ENOMEM;
		return;
	}

	struct frame *top = &thread->frames[++thread->depth];

	frame.cost = &flow->ignored;
	*top = frame;
	if (frame.function->role == CODE_PLT) {
		top->is_linkage = true;
		if (frame.function->symbol)
			top->via = frame.function;
	}
	frame.function->calls += frame.is_call;
	flow->entered(flow, top);
}

static ALWAYS_INLINE void pop_to(struct flow *flow, size_t depth)
{
	struct thread *thread = flow->thread;

	for (; UNLIKELY(flow->leaving) && thread->depth > depth; thread->depth--)
		flow->leaving(flow, top_frame(flow));
	thread->depth = depth;
}

static ALWAYS_INLINE void pop_chain(struct flow *flow)
{
	size_t base = flow->thread->depth;

	while (flow->thread->frames[base].is_tail)
		base--;
	pop_to(flow, base ? base - 1 : 0);
}

static void push_landing(struct flow *flow)
{
	struct function *function = flow->thread->landing;

	flow->thread->landing = NULL;
	push(flow, (struct frame){.function = function});
}

static ALWAYS_INLINE void charge_until(struct flow *flow, uint64_t instructions)
{
	struct thread *thread = flow->thread;
	uint64_t spent = instructions - flow->charged;

	if (!spent)
		return;
	if (UNLIKELY(thread->landing))
		push_landing(flow);

	const struct frame *top = top_frame(flow);

	top->cost->instructions += spent;
	thread->last_cost = top->cost;
	flow->charged = instructions;
}

void stack_charge(struct flow *flow)
{
	charge_until(flow, flow->total.instructions);
}

void stack_clear(struct flow *flow)
{
	stack_charge(flow);
	pop_to(flow, 0);
	flow->thread->landing = NULL;
	flow->thread->address = 0;
}

static ALWAYS_INLINE void resume(struct flow *flow, struct function *function)
{
	flow->thread->landing = top_frame(flow)->function == function ? NULL : function;
}

/* Unwinds to the frame that goes on at `address`, as after longjmp. False if there is none. */
static bool unwind_to(struct flow *flow, struct function *function, uint64_t address)
{
	const struct frame *frames = flow->thread->frames;
	size_t newest = 0, depth = flow->thread->depth;

	for (; depth > 0; depth--) {
		if (frames[depth].function == function && frames[depth].setjmp_address == address)
			break;
		if (frames[depth].return_address == address && !frames[depth].is_tail) {
			pop_to(flow, depth - 1);
			resume(flow, function);
			return true;
		}
		if (frames[depth].function == function && !newest)
			newest = depth;
	}
	if (!depth && !newest)
		return false;
	pop_to(flow, depth ? depth : newest);
	return true;
}

/* The frame that a tail call replaces, or 0. Interpreters tail-call for ever, so a function already
 * in the chain takes its old place. In a full chain, any other takes the top. */
static size_t place_in_chain(const struct thread *thread, const struct function *function)
{
	for (size_t depth = thread->depth; depth > 0; depth--) {
		if (thread->frames[depth].function == function)
			return depth;
		if (thread->depth - depth + 1 == LONGEST_CHAIN)
			return thread->depth;
		if (!thread->frames[depth].is_tail)
			break;
	}
	return 0;
}

static void tail_call(struct flow *flow, struct function *function, bool is_call,
		      const struct edge *site)
{
	const struct frame *top = top_frame(flow);
	struct frame frame = {
		.function = function,
		.site = site,
		.return_address = top->return_address,
		.is_call = is_call,
		.is_tail = flow->thread->depth > 0,
		.is_exception = top->is_exception,
		.has_returned = top->has_returned,
	};
	size_t replaced = place_in_chain(flow->thread, function);

	if (top->is_linkage) {
		/* The nameless head of the PLT leads to the loader's lazy binding. */
		frame.is_linkage = function->role == CODE_LOADER && !top->function->symbol;
		frame.via = top->via;
		frame.site = top->site;
		if (!replaced)
			replaced = flow->thread->depth;
		if (top->via && !frame.is_linkage && is_call && !function->is_named)
			adopt_name(function, top->via);
	}
	if (replaced) {
		frame.is_tail = flow->thread->frames[replaced].is_tail;
		frame.is_reentry = flow->thread->frames[replaced].is_reentry;
		pop_to(flow, replaced - 1);
	}
	push(flow, frame);
}

static void follow_jump(struct flow *flow, const struct edge *edge, uint64_t address)
{
	bool may_be_longjmp = edge->key.kind == CSTRACE_INDIRECT_JUMP && !edge->reaches_entry &&
			      !top_frame(flow)->is_linkage;

	if (edge->target == top_frame(flow)->function || !address)
		return;
	if (may_be_longjmp && unwind_to(flow, edge->target, address))
		return;
	if (may_be_longjmp && edge->target->symbol) {
		pop_to(flow, 0);
		resume(flow, edge->target);
		return;
	}
	tail_call(flow, edge->target, edge->reaches_entry, edge);
}

/* What follow_jump() does for most jumps between functions, without rebuilding the frame. */
static ALWAYS_INLINE bool follow_plt_quickly(struct flow *flow, const struct edge *edge)
{
	struct frame *top = top_frame(flow);

	if (!top->is_linkage || top->is_tail || !edge->reaches_entry ||
	    edge->target->role != CODE_ORDINARY || !edge->target->is_named || flow->leaving)
		return false;
	top->function = edge->target;
	top->is_call = true;
	top->is_linkage = false;
	edge->target->calls++;
	flow->entered(flow, top);
	return true;
}

static ALWAYS_INLINE void follow_call(struct flow *flow, const struct edge *edge,
				      uint64_t return_address)
{
	if (UNLIKELY(edge->target->is_setjmp))
		top_frame(flow)->setjmp_address = return_address;
	push(flow, (struct frame){
			   .function = edge->target,
			   .site = edge,
			   .return_address = return_address,
			   .is_call = edge->reaches_entry || !edge->target->symbol,
		   });
}

static void follow_odd_return(struct flow *flow, const struct edge *edge, uint64_t address)
{
	struct frame *top = top_frame(flow);

	if (top->is_exception && !top->has_returned) {
		struct frame trampoline = {
			.function = edge->target,
			.return_address = top->return_address,
			.is_exception = true,
			.has_returned = true,
		};

		pop_chain(flow);
		push(flow, trampoline);
		return;
	}
	if (!top->return_address || !address) {
		pop_chain(flow);
		/* Untraced code may have tail-called the function that returns. */
		if (address && top_frame(flow)->return_address == address)
			pop_chain(flow);
	} else if (unwind_to(flow, edge->target, address)) {
		return;
	} else {
		pop_to(flow, 0);
	}
	resume(flow, edge->target);
}

static ALWAYS_INLINE void follow_return(struct flow *flow, const struct edge *edge,
					uint64_t address)
{
	if (UNLIKELY(top_frame(flow)->return_address != address)) {
		follow_odd_return(flow, edge, address);
		return;
	}
	pop_chain(flow);
	resume(flow, edge->target);
}

static void follow_exception_return(struct flow *flow, const struct edge *edge)
{
	size_t depth = flow->thread->depth;

	while (depth > 0 && !flow->thread->frames[depth].is_exception)
		depth--;
	pop_to(flow, depth);
	pop_chain(flow);
	resume(flow, edge->target);
}

static void follow_exception(struct flow *flow, const struct edge *edge,
			     const struct cstrace_branch *record)
{
	const struct frame *top = top_frame(flow);
	uint64_t return_address = record->from;

	if (!record->to)
		return;
	if (top->has_returned) {
		bool is_another_signal = edge->reaches_entry && record->to != top->return_address;

		return_address = top->return_address;
		follow_exception_return(flow, edge);
		if (!is_another_signal)
			return;
	}
	flow->thread->landing = NULL;
	push(flow, (struct frame){
			   .function = edge->target,
			   .site = edge,
			   .return_address = return_address,
			   .is_call = edge->reaches_entry,
			   .is_exception = true,
		   });
}

static void seek_plt_target(struct flow *flow, struct function *entry)
{
	const struct space *space = program_space(flow_program(flow));
	range_list parts = {0};
	char *name;

	entry->sought_plt_target = true;
	if (asprintf(&name, "extern:%s", entry->symbol->name) < 0)
		return;
	if (find_function(space, name, &parts) == 0)
		entry->plt_target =
			catalog_function_at(&flow->edges.catalog, space, parts.items[0].start);
	free(parts.items);
	free(name);
}

/* When a PLT or lazy binding is not traced, its name still tells where it leads. */
static void follow_leave(struct flow *flow)
{
	struct function *entry = top_frame(flow)->via;

	if (!top_frame(flow)->is_linkage || !entry || flow->thread->landing)
		return;
	if (!entry->sought_plt_target)
		seek_plt_target(flow, entry);
	if (!entry->plt_target || !entry->plt_target->symbol)
		return;
	tail_call(flow, entry->plt_target, true, NULL);
	top_frame(flow)->is_awaited = true;
}

/* Drops what has left the stack, or will, while untraced code runs. */
static void drop_unseen_returns(struct flow *flow)
{
	const struct frame *top = top_frame(flow);
	uint64_t until;

	if (top->function && top->function->is_longjmp)
		while (top_frame(flow)->return_address)
			pop_chain(flow);
	top = top_frame(flow);
	if (!top->return_address ||
	    !program_admits(flow_program(flow), top->return_address, &until))
		pop_chain(flow);
}

static void follow_enter(struct flow *flow, const struct edge *edge, uint64_t address)
{
	struct frame *top = top_frame(flow);
	bool was_awaited = top->is_awaited;

	top->is_awaited = false;
	flow->thread->landing = NULL;
	if (was_awaited && edge->reaches_entry && edge->target == top->function)
		return;
	if (top->has_returned && address == top->return_address) {
		follow_exception_return(flow, edge);
		return;
	}
	if (!edge->reaches_entry && unwind_to(flow, edge->target, address))
		return;
	drop_unseen_returns(flow);
	push(flow, (struct frame){
			   .function = edge->target,
			   .is_call = edge->reaches_entry,
			   .is_reentry = true,
		   });
}

static void follow_gap(struct flow *flow)
{
	flow->gaps++;
	stack_clear(flow);
}

void stack_land(struct flow *flow)
{
	if (flow->thread->landing)
		push_landing(flow);
}

static void fall_through(struct flow *flow, const struct edge *edge)
{
	uint64_t before = flow->total.instructions - edge->key.instructions;
	struct place place = edge->key.start;

	while ((place.offset = next_symbol_start(place, edge->key.end)) < edge->key.end) {
		struct function *function = catalog_function(&flow->edges.catalog, place);
		uint32_t passed = instructions_between(edge, edge->key.start.offset, place.offset);

		charge_until(flow, before + MIN(passed, edge->key.instructions));
		if (function && function != top_frame(flow)->function)
			tail_call(flow, function, is_entry(function, place), edge);
	}
}

static ALWAYS_INLINE void make_move(struct flow *flow, const struct edge *edge,
				    const struct cstrace_branch *record)
{
	if (UNLIKELY(edge->crosses_symbols))
		fall_through(flow, edge);
	charge_until(flow, flow->total.instructions);
	if (record->kind == CSTRACE_RETURN && record->taken)
		follow_return(flow, edge, record->to);
	else if (is_call(record->kind) && record->taken)
		follow_call(flow, edge, record->from + record->detail);
	else if (record->kind == CSTRACE_INDIRECT_JUMP && follow_plt_quickly(flow, edge))
		return;
	else if (record->kind == CSTRACE_EXCEPTION_RETURN && record->taken)
		follow_exception_return(flow, edge);
	else if (cstrace_is_branch(record))
		follow_jump(flow, edge, record->to);
	else if (record->kind == CSTRACE_ENTER)
		follow_enter(flow, edge, record->to);
	else if (record->kind == CSTRACE_LEAVE)
		follow_leave(flow);
	else if (record->kind == CSTRACE_EXCEPTION)
		follow_exception(flow, edge, record);
	else
		follow_gap(flow);
}

void stack_move(struct flow *flow, const struct move *moves, size_t count)
{
	for (const struct move *move = moves; move < moves + count; move++) {
		flow->total.instructions = move->instructions;
		make_move(flow, slot_edge(&flow->edges, move->slot), &move->slot->record);
	}
}
