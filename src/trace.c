/* The functions that every kind of trace shares. */
#include "base/error.h"
#include "decode/reader.h"

#include <cstrace/trace.h>

ssize_t cstrace_read(struct cstrace_trace *trace, struct cstrace_branch *records, size_t capacity)
{
	if (!capacity)
		return fail(EINVAL, "cstrace_read() needs room for at least one record");
	return reader_read(trace, records, capacity, NULL, 0);
}

int cstrace_rewind(struct cstrace_trace *trace)
{
	int error = trace->source->rewind(trace);

	if (!error)
		reader_free(trace);
	return error;
}

unsigned cstrace_show(struct cstrace_trace *trace, unsigned flags)
{
	unsigned replaced = trace->show;

	trace->show = flags;
	return replaced;
}

void cstrace_trace_free(struct cstrace_trace *trace)
{
	if (!trace)
		return;
	reader_free(trace);
	trace->source->free(trace);
}

const char *cstrace_kind_name(enum cstrace_kind kind)
{
	static const char *const names[] = {
		[CSTRACE_CONDITIONAL] = "conditional",
		[CSTRACE_JUMP] = "jump",
		[CSTRACE_CALL] = "call",
		[CSTRACE_INDIRECT_JUMP] = "indirect-jump",
		[CSTRACE_INDIRECT_CALL] = "indirect-call",
		[CSTRACE_RETURN] = "return",
		[CSTRACE_EXCEPTION_RETURN] = "exception-return",
		[CSTRACE_ENTER] = "enter",
		[CSTRACE_LEAVE] = "leave",
		[CSTRACE_EXCEPTION] = "exception",
		[CSTRACE_GAP] = "gap",
		[CSTRACE_TIME] = "time",
		[CSTRACE_CYCLES] = "cycles",
		[CSTRACE_CPU] = "cpu",
		[CSTRACE_THREAD] = "thread",
		[CSTRACE_TRANSACTION] = "transaction",
	};

	return (size_t)kind < COUNT_OF(names) && names[kind] ? names[kind] : "unknown";
}
