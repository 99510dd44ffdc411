/* Follows one unit's elements through the code. The general walker takes one small step at a time
 * and handles every case; the ways that it links let the fast walker repeat the common ones. */
#ifndef DECODE_WALKER_H
#define DECODE_WALKER_H

#include "decode/cache.h"
#include "decode/flow.h"
#include "decode/queue.h"

/* It is never emptied at a sync, as the unit's is: the unit only pops what it pushed since. */
enum {
	RETURN_STACK_SIZE = 16
};

struct return_stack {
	uint64_t locations[RETURN_STACK_SIZE];
	unsigned top, depth;
};

static inline void push_return(struct return_stack *stack, uint64_t location)
{
	stack->locations[++stack->top % RETURN_STACK_SIZE] = location;
	stack->depth += stack->depth < RETURN_STACK_SIZE;
}

static inline uint64_t top_return(const struct return_stack *stack)
{
	return stack->locations[stack->top % RETURN_STACK_SIZE];
}

static inline void pop_return(struct return_stack *stack)
{
	stack->top--;
	stack->depth--;
}

/* An indirect branch that was taken, and whose target the trace has yet to give. */
struct pending_branch {
	struct cstrace_branch record;
	uint64_t return_location;
	uint32_t edge_name;
	bool active, visible;
	/* Notes that arrived meanwhile belong after its record. */
	bool has_time;
	uint64_t cycles;
};

enum position {
	POSITION_UNKNOWN,
	POSITION_KNOWN,
	POSITION_JUMPED,	/* known, but the code gave no reason to be there */
	POSITION_AWAITS_VECTOR, /* an exception was taken */
};

struct walker {
	/* Set by the reader before each walk. */
	const struct cstrace_unit *unit;
	struct cache *cache;
	struct flow *flow;
	uint64_t time_limit; /* a later timestamp pauses the walk */
	bool pauses_at_trace_on;

	enum position position;
	uint64_t location, jumped_from;
	uint64_t given_vector; /* as the trace gave it, before AArch32 cut it to 32 bits */
	bool aarch64, has_return_stack;
	instruction_types atom_types;
	bool is_lost; /* atoms are being dropped, and that needs no further gap */
	unsigned blocks_without_branch;
	uint64_t time;
	struct pending_branch pending;
	struct return_stack returns;
	struct element last_gap; /* the one that emptied the return stack */
};

/* For a unit that starts afresh. `is_lost` excuses atoms that come before the first address. */
void walker_start(struct walker *walker, const struct cstrace_unit *unit, bool is_lost);

/* Walks until the queue is drained or the output is full, or else until the reader has something
 * to decide: then `*pause` is the CONTEXT, TIME or TRACE_ON just walked. 0 or -ENOMEM. */
int walk(struct walker *walker, struct queue *queue, struct output *output,
	 const struct element **pause);

/* Ends a pending branch before another thread's flow takes over. */
void walker_leave_thread(struct walker *walker, struct output *output);

/* Walks from a known position for as long as the ways are linked. */
void walk_fast(struct walker *walker, struct queue *queue, struct output *output);

static inline void emit_time(struct output *output, uint64_t time)
{
	if (output->show & CSTRACE_SHOW_TIME)
		emit(output, (struct cstrace_branch){.kind = CSTRACE_TIME, .to = time});
}

static inline void emit_cycles(struct output *output, uint64_t cycles)
{
	if (output->show & CSTRACE_SHOW_CYCLES && cycles)
		emit(output, (struct cstrace_branch){.kind = CSTRACE_CYCLES, .to = cycles});
}

#endif
