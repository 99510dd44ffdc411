/* A timeline of calls in the JSON trace event format, which Perfetto opens. */
#include "analysis/flow.h"
#include "analysis/text.h"
#include "base/error.h"

#include <cstrace/profile.h>
#include <inttypes.h>

enum {
	NANOSECONDS_PER_MICROSECOND = 1000
};

struct timeline {
	struct flow flow;
	FILE *file;
	enum cstrace_clock clock;
	uint64_t first_time, now;
	bool has_events;
};

static uint64_t read_clock(struct timeline *timeline)
{
	const struct flow *flow = &timeline->flow;

	if (timeline->clock == CSTRACE_CLOCK_INSTRUCTIONS)
		return flow->charged;
	if (timeline->clock == CSTRACE_CLOCK_CYCLES)
		return flow->total.cycles;
	if (!timeline->first_time)
		timeline->first_time = flow->time;
	return flow->time > timeline->first_time ? flow->time - timeline->first_time : 0;
}

/* Leaves the event open for more fields. Time never runs backwards, or slices would not nest. */
static void begin_event(struct timeline *timeline, char phase, const char *name)
{
	const struct thread *thread = timeline->flow.thread;
	uint64_t reading = read_clock(timeline);

	timeline->now = MAX(timeline->now, reading);
	fprintf(timeline->file,
		"%s\n{\"ph\":\"%c\",\"ts\":%" PRIu64 ".%03" PRIu64 ",\"pid\":%" PRIu64
		",\"tid\":%" PRIu64 ",\"name\":\"",
		timeline->has_events ? "," : "", phase, timeline->now / NANOSECONDS_PER_MICROSECOND,
		timeline->now % NANOSECONDS_PER_MICROSECOND, MAX(thread->key.pid, 1),
		MAX(thread->key.tid, 1));
	write_quoted(timeline->file, name, "");
	putc('"', timeline->file);
	timeline->has_events = true;
}

static void write_slice_event(struct flow *flow, char phase, const struct frame *frame)
{
	struct timeline *timeline = CONTAINER_OF(flow, struct timeline, flow);

	begin_event(timeline, phase, frame->function->name);
	putc('}', timeline->file);
}

static void begin_slice(struct flow *flow, struct frame *frame)
{
	write_slice_event(flow, 'B', frame);
}

static void end_slice(struct flow *flow, const struct frame *frame)
{
	write_slice_event(flow, 'E', frame);
}

static void mark_gap(struct timeline *timeline, const char *cause)
{
	begin_event(timeline, 'i', "gap");
	fputs(",\"s\":\"t\",\"args\":{\"cause\":\"", timeline->file);
	write_quoted(timeline->file, cause, "");
	fputs("\"}}", timeline->file);
}

static int write_events(struct timeline *timeline, struct cstrace_trace *trace)
{
	unsigned show = timeline->clock == CSTRACE_CLOCK_CYCLES	      ? CSTRACE_SHOW_CYCLES
			: timeline->clock == CSTRACE_CLOCK_TIMESTAMPS ? CSTRACE_SHOW_TIME
								      : 0;
	struct cstrace_branch records[FLOW_BATCH];
	ssize_t count = rewind_if_possible(trace);

	while (count >= 0 && !ferror(timeline->file) &&
	       (count = flow_read(&timeline->flow, trace, show, records, NULL)) > 0)
		for (ssize_t i = 0; i < count; i++) {
			flow_follow(&timeline->flow, &records[i], 1);
			if (records[i].kind == CSTRACE_GAP)
				mark_gap(timeline, cstrace_explain_gap(trace, &records[i]));
		}
	flow_end_region(&timeline->flow);
	return MIN(count, 0);
}

static int check_clock(const struct timeline *timeline)
{
	if (timeline->clock == CSTRACE_CLOCK_CYCLES && !timeline->flow.total.cycles)
		return fail(ENODATA,
			    "the trace has no cycle counts; record them, or choose another clock");
	if (timeline->clock == CSTRACE_CLOCK_TIMESTAMPS && !timeline->flow.time)
		return fail(ENODATA,
			    "the trace has no timestamps; record them, or choose another clock");
	return 0;
}

ssize_t cstrace_export_perfetto(struct cstrace_trace *trace, enum cstrace_clock clock, FILE *file)
{
	struct timeline timeline = {.file = file, .clock = clock};

	if (!trace || (unsigned)clock > CSTRACE_CLOCK_TIMESTAMPS)
		return fail(EINVAL, "a timeline needs a trace and an enum cstrace_clock");
	flow_init(&timeline.flow);
	timeline.flow.entered = begin_slice;
	timeline.flow.leaving = end_slice;
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", file);

	int result = write_events(&timeline, trace);

	fputs("\n]}\n", file);
	if (result == 0)
		result = finish_writing(file);
	if (result == 0)
		result = check_clock(&timeline);
	flow_deinit(&timeline.flow);
	return result < 0 ? result : (ssize_t)timeline.flow.gaps;
}
