/* Follows records through the call stacks of their threads. Returns are matched by address and
 * function, not counted, so the stacks stay right across tail calls, longjmp, C++ exceptions,
 * signals and the edges of filters. */
#ifndef ANALYSIS_FLOW_H
#define ANALYSIS_FLOW_H

#include "analysis/edges.h"

struct frame {
	struct function *function;
	struct function *via;	 /* the PLT entry that led here, or NULL */
	const struct edge *site; /* what led here, a PLT aside; NULL if that was not seen */
	uint64_t return_address; /* 0 if unknown */
	uint64_t setjmp_address; /* where its last call of setjmp returns */

	bool is_call;	   /* the function was reached at its entry */
	bool is_tail;	   /* it returns for the frame below as well */
	bool is_linkage;   /* a PLT or lazy binding, which gives way to its target */
	bool is_exception; /* it returns to interrupted code */
	bool has_returned; /* a handler that has gone on to its trampoline */
	bool is_awaited;   /* the target of an untraced PLT, which has yet to show */
	bool is_reentry;   /* reached from untraced code */

	/* For the observer to set. */
	bool is_hidden;
	struct cost *cost; /* is charged with the frame's own work */
};

struct thread {
	struct {
		uint64_t pid, tid;
	} key;
	struct frame *frames; /* frames[0] stands for what lies below the first */
	size_t depth, capacity;
	uint64_t address; /* of the next instruction; 0 if unknown */

	/* A function that was returned to but is not on the stack. It goes there if it runs. */
	struct function *landing;

	/* Who ran last, and so is charged with the next count of cycles. */
	struct cost *last_cost;
	struct function *last_function;
};

struct flow {
	struct edges edges;
	struct table threads;
	struct thread *thread;
	int error; /* 0, or -ENOMEM for good */

	struct cost total;
	uint64_t charged; /* how many of the instructions frames have been charged with */
	uint64_t gaps;
	uint64_t time; /* the last timestamp */
	struct cost ignored;

	/* An observer embeds the flow, and sets these; `leaving` is optional. A frame is on top of
	 * the current thread's stack when it is given. */
	void (*entered)(struct flow *flow, struct frame *frame);
	void (*leaving)(struct flow *flow, const struct frame *frame);
};

void flow_init(struct flow *flow);
void flow_deinit(struct flow *flow);

enum {
	FLOW_BATCH = 1024
};

/* cstrace_read() with the notes that `show` asks for, which also readies the flow for the records.
 * Sets `*is_new_program`, unless that is NULL. */
ssize_t flow_read(struct flow *flow, struct cstrace_trace *trace, unsigned show,
		  struct cstrace_branch records[FLOW_BATCH], bool *is_new_program);

/* Rewinds, unless the trace is one that can be read only once. */
int rewind_if_possible(struct cstrace_trace *trace);

/* Brings the costs of frames and functions up to date. */
void flow_charge(struct flow *flow);

/* Empties every stack, and forgets the threads. */
void flow_end_region(struct flow *flow);

/* Follows up to a batch of records, and counts their edges. */
void flow_follow(struct flow *flow, const struct cstrace_branch *records, size_t count);

/* The same for one record in two halves, between which the top frame is the one that runs its
 * instructions. The first gives NULL for a note, and on failure. */
struct edge_slot *flow_begin_record(struct flow *flow, const struct cstrace_branch *record);
void flow_end_record(struct flow *flow, struct edge_slot *slot);

/* That of the records last read. A gap may have none. */
static inline const struct program *flow_program(const struct flow *flow)
{
	return flow->edges.views[0].program;
}

static inline struct frame *top_frame(const struct flow *flow)
{
	return &flow->thread->frames[flow->thread->depth];
}

#endif
