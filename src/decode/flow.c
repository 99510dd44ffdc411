#include "decode/flow.h"

static bool shows_exceptions(const struct output *output)
{
	return output->show & CSTRACE_SHOW_EXCEPTIONS;
}

static void emit_break(struct flow *flow, struct output *output, enum cstrace_kind kind,
		       uint64_t to, uint16_t detail)
{
	emit(output, (struct cstrace_branch){.from = flow->state == FLOW_OUTSIDE ? 0 : flow->stop,
					     .to = to,
					     .instructions = flow->carried,
					     .kind = kind,
					     .detail = detail});
	flow->state = FLOW_OUTSIDE;
	flow->start = flow->stop = to;
	flow->carried = 0;
	flow->has_records = true;
}

void flow_close(struct flow *flow, struct output *output)
{
	if (flow->state == FLOW_RUNNING)
		emit_break(flow, output, CSTRACE_LEAVE, 0, 0);
	else if (flow->state == FLOW_SUSPENDED)
		emit_break(flow, output, CSTRACE_EXCEPTION,
			   shows_exceptions(output) ? flow->vector : 0, flow->exception);
}

static bool resumes_at(const struct flow *flow, uint64_t address)
{
	return flow->state != FLOW_OUTSIDE &&
	       (address == flow->stop ||
		(flow->state == FLOW_SUSPENDED && address == flow->stop + flow->other_resumption &&
		 address >= flow->start));
}

void flow_arrive(struct flow *flow, struct output *output, uint64_t address)
{
	bool is_suspended = flow->state == FLOW_SUSPENDED;

	if (is_suspended && !shows_exceptions(output) && resumes_at(flow, address)) {
		/* An emulated instruction counts, and a restarted system call counts once. */
		flow->carried += (int64_t)(address - flow->stop) / 4;
	} else if (is_suspended && (!shows_exceptions(output) || address == flow->vector)) {
		emit_break(flow, output, CSTRACE_EXCEPTION, address, flow->exception);
	} else {
		flow_close(flow, output);
		emit_break(flow, output, CSTRACE_ENTER, address, 0);
	}
	flow->state = FLOW_RUNNING;
	flow->stop = address;
	flow->last_gap = 0;
}

void flow_suspend(struct flow *flow, struct output *output, uint64_t address, uint16_t type,
		  int other_resumption)
{
	/* One that strikes before the first instruction of a new stretch must leave no mark. */
	if (!shows_exceptions(output) && !resumes_at(flow, address) && other_resumption <= 0)
		return;
	flow_run(flow, output, address, address, 0);
	flow->state = FLOW_SUSPENDED;
	flow->exception = type;
	flow->other_resumption = other_resumption;
	flow->vector = 0;
}

void flow_gap(struct flow *flow, struct output *output, enum cstrace_gap cause, uint64_t value)
{
	bool repeats = flow->last_gap == cause && cause != CSTRACE_GAP_UNKNOWN_ID;

	if (flow->region == AFTER_REGION || repeats)
		return;
	flow->region = IN_REGION; /* the start marker may be among what was lost */
	if (shows_exceptions(output) && flow->state == FLOW_SUSPENDED)
		flow_close(flow, output);
	emit_break(flow, output, CSTRACE_GAP, value, cause);
	flow->last_gap = cause;
}
