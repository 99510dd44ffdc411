/* One thread's path as records show it. The walker says which admitted code ran; the flow decides
 * whether that goes on from the last record, or needs an ENTER, LEAVE or EXCEPTION first. */
#ifndef DECODE_FLOW_H
#define DECODE_FLOW_H

#include "decode/source.h"

/* Where records go. Writers stop once `at` reaches `limit`, which they pass by less than this. */
enum {
	OUTPUT_SLACK = 64
};

struct output {
	struct cstrace_branch *at, *limit;
	unsigned show;

	/* If set, branches bump these coverage counters, and most make no record. */
	uint8_t *counters;
};

static inline bool is_full(const struct output *output)
{
	return output->at >= output->limit;
}

static inline void emit(struct output *output, struct cstrace_branch record)
{
	*output->at++ = record;
}

enum flow_state {
	FLOW_OUTSIDE,
	FLOW_RUNNING,
	FLOW_SUSPENDED, /* by an exception, which shows only if it does not return to `stop` */
};

enum region_state {
	IN_REGION,
	BEFORE_REGION,
	AFTER_REGION
};

struct flow {
	struct runner runner; /* as last seen */
	struct flow *next;

	enum flow_state state;
	uint64_t start, stop; /* the straight code that ran since the last record */
	uint32_t carried;     /* its instructions */

	uint16_t exception;
	int other_resumption; /* how far from `stop` the kernel may also resume: 4, -4 or 0 */
	uint64_t vector;

	enum region_state region;
	bool ends_at_marker;
	bool has_records;
	uint8_t last_gap; /* its cause, until an instruction is counted */
};

void flow_arrive(struct flow *flow, struct output *output, uint64_t address);

/* Straight, admitted code ran from `start` up to `stop`. */
static inline void flow_run(struct flow *flow, struct output *output, uint64_t start, uint64_t stop,
			    uint32_t instructions)
{
	if (flow->state != FLOW_RUNNING || flow->stop != start)
		flow_arrive(flow, output, start);
	flow->stop = stop;
	flow->carried += instructions;
}

/* The code that last ran ended in this branch. */
static inline void flow_branch(struct flow *flow, struct output *output,
			       struct cstrace_branch record)
{
	record.instructions = flow->carried;
	emit(output, record);
	flow->start = flow->stop = record.to;
	flow->carried = 0;
}

/* An exception struck admitted code, before the instruction at `address`. */
void flow_suspend(struct flow *flow, struct output *output, uint64_t address, uint16_t type,
		  int other_resumption);

/* Gives the LEAVE or EXCEPTION that is owed, if any. */
void flow_close(struct flow *flow, struct output *output);

void flow_gap(struct flow *flow, struct output *output, enum cstrace_gap cause, uint64_t value);

#endif
