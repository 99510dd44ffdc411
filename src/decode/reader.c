#include "decode/reader.h"

#include "base/error.h"
#include "decode/lane.h"
#include "decode/roster.h"
#include "decode/unit.h"
#include "decode/walker.h"

#include <stdlib.h>
#include <string.h>

enum {
	SPARE_LIMIT = 2 * OUTPUT_SLACK
};

/* A lane, and the state of walking it. */
struct track {
	struct walker walker;
	struct runner runner;
	struct runner chunk_runner; /* before any context in the chunk changed it */
	struct flow *flow;	    /* the runner's; NULL until it is looked up */
	struct flow nameless_flow;
	struct context context; /* the last that the trace gave */
	bool has_context, is_done;
	struct lane lane;
};

/* What the last notes said. */
struct announced {
	int pid, tid, cpu;
	uint32_t trace_id;
	const struct flow *flow;
};

struct reader {
	struct cstrace_trace *trace;
	struct roster roster;
	struct program *program;
	struct announced announced;
	struct track *current; /* NULL when the next is to be chosen */
	uint64_t time_limit;   /* when another track's turn comes */
	bool has_records;
	bool is_mid_walk;   /* only a full batch stopped the current track */
	bool gives_records; /* not coverage */

	/* Records that did not fit the caller's array. */
	struct cstrace_branch *spare_at, *spare_end;
	struct cstrace_branch spare[SPARE_LIMIT + OUTPUT_SLACK];

	struct track tracks[];
};

enum {
	GOES_ON,
	BATCH_ENDS,
	TRACE_ENDS
};

static int reader_new(struct cstrace_trace *trace)
{
	struct reader *reader = malloc(sizeof *reader + trace->lanes * sizeof *reader->tracks);

	if (!reader)
		return fail_no_memory();
	memset(reader, 0, offsetof(struct reader, spare));
	reader->trace = trace;
	reader->spare_at = reader->spare_end = reader->spare;
	reader->roster.markers = trace->markers;
	for (size_t i = 0; i < trace->lanes; i++) {
		memset(&reader->tracks[i], 0, offsetof(struct track, lane));
		lane_init(&reader->tracks[i].lane, trace, i);
	}
	trace->reader = reader;
	return 0;
}

void reader_free(struct cstrace_trace *trace)
{
	if (trace->reader)
		roster_clear(&trace->reader->roster);
	free(trace->reader);
	trace->reader = NULL;
}

static void set_runner(struct track *track, struct runner runner)
{
	if (runner.tid != track->runner.tid)
		track->flow = NULL;
	track->runner = runner;
}

/* The time of what follows a restart is given only by the timestamp after it. */
static bool needs_time(const struct reader *reader, const struct track *track)
{
	return (reader->trace->lanes > 1 || reader->trace->source->identify) &&
	       track->walker.unit && unit_has_timestamps(track->walker.unit);
}

static void peek_time(const struct reader *reader, struct track *track)
{
	uint64_t time = needs_time(reader, track) ? lane_peek_time(&track->lane) : 0;

	track->walker.time = MAX(track->walker.time, time);
}

static void begin_chunk(const struct reader *reader, struct track *track)
{
	struct lane *lane = &track->lane;
	struct runner runner = lane->chunk.runner;
	bool changes = runner.program != track->chunk_runner.program ||
		       runner.tid != track->chunk_runner.tid;

	/* A bare loss that names no thread is that of whoever was running. */
	if ((lane->chunk.unit || runner.tid) && (lane->is_new_start || changes)) {
		track->chunk_runner = runner;
		runner.program = runner.program ? runner.program : track->runner.program;
		set_runner(track, runner);
	}
	if (lane->is_new_start) {
		walker_start(&track->walker, lane->parser.unit, lane->chunk.wrapped);
		peek_time(reader, track);
	}
	lane->is_new_chunk = lane->is_new_start = false;
}

static int fill(const struct reader *reader, struct track *track)
{
	int result = track->is_done ? 0 : lane_fill(&track->lane);

	track->is_done = !result;
	if (result > 0 && track->lane.is_new_chunk)
		begin_chunk(reader, track);
	return result;
}

static int choose_track(struct reader *reader)
{
	struct track *earliest = NULL;

	reader->time_limit = UINT64_MAX;
	for (size_t i = 0; i < reader->trace->lanes; i++) {
		struct track *track = &reader->tracks[i], *later = track;
		int result = fill(reader, track);

		if (result < 0)
			return result;
		if (!result)
			continue;
		if (!earliest || track->walker.time < earliest->walker.time) {
			later = earliest;
			earliest = track;
		}
		if (later)
			reader->time_limit = MIN(reader->time_limit, later->walker.time);
	}
	reader->current = earliest;
	return 0;
}

static void announce(struct reader *reader, struct output *output, const struct flow *flow,
		     const struct chunk *chunk)
{
	struct announced *last = &reader->announced;
	struct announced now = {flow->runner.pid, flow->runner.tid, last->cpu, last->trace_id,
				flow};

	if (chunk && chunk->unit) {
		now.cpu = chunk->cpu;
		now.trace_id = chunk->unit->trace_id;
	}
	if (output->show & CSTRACE_SHOW_THREAD && (now.pid != last->pid || now.tid != last->tid))
		emit(output, (struct cstrace_branch){
				     .kind = CSTRACE_THREAD, .from = now.pid, .to = now.tid});
	if (output->show & CSTRACE_SHOW_CPU &&
	    (flow != last->flow || now.cpu != last->cpu || now.trace_id != last->trace_id))
		emit(output, (struct cstrace_branch){.kind = CSTRACE_CPU,
						     .from = flow->start,
						     .to = now.cpu,
						     .detail = now.trace_id});
	*last = now;
}

/* False if the batch must end first, since its addresses belong to another program. */
static bool switch_program(struct reader *reader, struct program *program, bool batch_has_records)
{
	if (!program || program == reader->program)
		return true;
	if (batch_has_records && reader->program)
		return false;
	reader->program = program;
	return true;
}

static void change_context(const struct reader *reader, struct track *track, struct output *output)
{
	struct cstrace_trace *trace = reader->trace;
	struct runner runner = track->runner;

	if (!trace->source->identify)
		return;
	trace->source->identify(trace, &track->lane.chunk, &track->context, track->walker.time,
				&runner);
	if (runner.tid != track->runner.tid) {
		walker_leave_thread(&track->walker, output);
		if (!track->runner.tid)
			flow_close(track->flow, output);
	}
	set_runner(track, runner);
}

static int prepare_walk(struct reader *reader, struct track *track, struct output *output,
			uint32_t counter_count)
{
	struct walker *walker = &track->walker;

	if (!track->flow)
		track->flow =
			roster_flow(&reader->roster, track->runner.tid, &track->nameless_flow);
	walker->cache = roster_cache(&reader->roster, reader->program, counter_count);
	if (!track->flow || !walker->cache)
		return fail_no_memory();
	cache_add_atom_types(walker->cache, walker->atom_types);
	track->flow->runner = track->runner;
	walker->flow = track->flow;
	walker->time_limit = reader->time_limit;
	walker->pauses_at_trace_on = needs_time(reader, track);
	announce(reader, output, track->flow, &track->lane.chunk);
	return 0;
}

static int walk_track(struct reader *reader, struct track *track, struct output *output)
{
	struct queue *queue = &track->lane.parser.queue;
	const struct element *pause;
	int error = walk(&track->walker, queue, output, &pause);

	reader->is_mid_walk = !error && !pause && queue->next < queue->ready;
	reader->has_records |= track->flow->has_records;
	if (pause && pause->kind == ELEMENT_CONTEXT) {
		track->context = element_context(pause);
		track->has_context = true;
		change_context(reader, track, output);
	} else if (pause && pause->kind == ELEMENT_TRACE_ON) {
		peek_time(reader, track);

		/* Where contexts name no thread, a switch leaves them the same, and only the time
		 * tells. */
		if (track->has_context && !track->context.has_context_id &&
		    !track->context.has_vmid)
			change_context(reader, track, output);
	}
	return error;
}

/* After the last lane: one flow at a time gives the record that it owes. */
static int close_next_flow(struct reader *reader, struct output *output, bool batch_has_records)
{
	struct flow *flow = roster_unclosed_flow(&reader->roster);

	if (!flow)
		return TRACE_ENDS;

	bool is_cut_short = flow->ends_at_marker && flow->region != AFTER_REGION && !flow->last_gap;

	if (is_cut_short || flow->state != FLOW_OUTSIDE) {
		if (!switch_program(reader, flow->runner.program, batch_has_records))
			return BATCH_ENDS;
		announce(reader, output, flow, NULL);
		if (is_cut_short)
			flow_gap(flow, output, CSTRACE_GAP_CUT_SHORT, 0);
		flow_close(flow, output);
		reader->has_records = true;
	}
	reader->roster.unclosed = flow->next;
	return GOES_ON;
}

static int advance(struct reader *reader, struct output *output, uint32_t counter_count,
		   bool batch_has_records)
{
	struct track *track = reader->current;

	if (reader->is_mid_walk)
		return walk_track(reader, track, output);

	int result = track ? fill(reader, track) : 0;

	if (!result || (result > 0 && track->walker.time > reader->time_limit)) {
		result = choose_track(reader);
		track = reader->current;
	}
	if (result < 0)
		return result;
	if (!track)
		return close_next_flow(reader, output, batch_has_records);
	if (!switch_program(reader, track->runner.program, batch_has_records))
		return BATCH_ENDS;
	result = prepare_walk(reader, track, output, counter_count);
	return result ? result : walk_track(reader, track, output);
}

static size_t take_spare(struct reader *reader, struct cstrace_branch *records, size_t capacity)
{
	const struct cstrace_branch *spare = reader->spare_at;
	size_t count = MIN(capacity, (size_t)(reader->spare_end - spare));

	for (size_t i = 0; i < count; i++)
		records[i] = spare[i];
	reader->spare_at += count;
	return count;
}

static int finish(struct reader *reader)
{
	const struct markers *markers = &reader->trace->markers;

	if (markers->start && markers->end && !reader->has_records)
		return fail(ENODATA,
			    "the region never entered its filters; if the compiler inlined or "
			    "removed the code, mark it noinline or trace it with cstrace_call()");
	return 0;
}

ssize_t reader_read(struct cstrace_trace *trace, struct cstrace_branch *records, size_t capacity,
		    uint8_t *counters, uint32_t counter_count)
{
	if (!trace)
		return fail(EINVAL,
			    "there is no trace to read; check the call that should make it");
	if (!trace->reader && reader_new(trace))
		return -ENOMEM;

	struct reader *reader = trace->reader;

	/* Those that wait in the spare could no longer be counted. */
	if (counters && reader->gives_records)
		return fail(EINVAL,
			    "records have been read from this trace, and coverage would miss "
			    "them; call cstrace_rewind() first");
	reader->gives_records = !counters;

	size_t count = take_spare(reader, records, capacity);
	int result = GOES_ON;

	/* The walker overshoots its limit. So a large batch ends a little short, and small ones are
	 * served from the spare. */
	bool is_direct = capacity >= SPARE_LIMIT;
	size_t limit = is_direct ? capacity - OUTPUT_SLACK : capacity;

	while (count < limit && result == GOES_ON) {
		struct cstrace_branch *start = is_direct ? records + count : reader->spare;
		struct output output = {start, start + (is_direct ? limit - count : SPARE_LIMIT),
					trace->show, counters};

		result = advance(reader, &output, counter_count, count > 0);
		if (is_direct) {
			count += output.at - start;
		} else {
			reader->spare_at = start;
			reader->spare_end = output.at;
			count += take_spare(reader, records + count, capacity - count);
		}
	}
	if (count)
		return (ssize_t)count;
	roster_return_caches(&reader->roster);
	return result == TRACE_ENDS ? finish(reader) : result;
}

struct program *trace_program(struct cstrace_trace *trace)
{
	if (!trace->reader && reader_new(trace))
		return NULL;

	struct reader *reader = trace->reader;

	for (size_t i = 0; !reader->program && i < trace->lanes; i++) {
		fill(reader, &reader->tracks[i]);
		reader->program = reader->tracks[i].lane.chunk.runner.program;
	}
	return reader->program;
}
