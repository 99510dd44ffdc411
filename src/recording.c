/* Collects a region's slices, and gives them to the decoder as chunks. */
#include "recording.h"

#include "base/error.h"
#include "capture/explain.h"
#include "image/process.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void reset_lock(struct recording *recording)
{
	pthread_mutex_init(&recording->lock, NULL);
	pthread_cond_init(&recording->grown, NULL);
}

static void lock(struct recording *recording)
{
	if (recording->mode == RECORDING_FOLLOWED)
		pthread_mutex_lock(&recording->lock);
}

static void unlock(struct recording *recording)
{
	if (recording->mode == RECORDING_FOLLOWED) {
		pthread_cond_signal(&recording->grown);
		pthread_mutex_unlock(&recording->lock);
	}
}

static struct piece *allocate_piece(struct recording *recording, size_t size)
{
	size_t footprint = roundup(sizeof(struct piece) + size, alignof(struct piece));
	bool is_inline = footprint <= INLINE_ROOM - recording->inline_used;
	struct piece *piece =
		is_inline ? (struct piece *)&recording->inline_room[recording->inline_used]
			  : malloc(footprint);

	if (!piece)
		return NULL;
	*piece = (struct piece){.footprint = footprint, .is_inline = is_inline};
	recording->inline_used += is_inline ? footprint : 0;
	return piece;
}

/* Whether more of its run may yet be linked in after the piece. */
static bool is_open(const struct recording *recording, const struct piece *piece)
{
	return recording->open_of_cpu && piece->slice.may_go_on &&
	       recording->open_of_cpu[piece->slice.cpu] == piece;
}

/* The decoder can go on with a run only if no other CPU's piece comes in between. The thread was
 * nowhere else meanwhile, so its own order is kept. */
static void link_piece(struct recording *recording, struct piece *piece)
{
	struct piece *before = recording->last;

	if (recording->open_of_cpu && piece->slice.unit) {
		struct piece **open = &recording->open_of_cpu[piece->slice.cpu];

		if (piece->slice.continues && *open && (*open)->slice.tid == piece->slice.tid)
			before = *open;
		*open = piece->slice.may_go_on ? piece : NULL;
	}

	struct piece **link = before ? &before->next : &recording->first;

	piece->next = *link;
	*link = piece;
	if (!piece->next)
		recording->last = piece;
}

void recording_append(struct recording *recording, const struct slice *slice,
		      struct program *program, bool copy)
{
	struct piece *piece = allocate_piece(recording, copy ? slice->size : 0);

	if (!piece) {
		recording->out_of_memory = true;
		return;
	}
	piece->slice = recording->last_slice = *slice;
	piece->program = program_hold(program);
	piece->flush_count = recording->flush_count;
	if (copy && slice->size) {
		ring_copy(slice->ring, slice->position, piece + 1, slice->size);
		piece->bytes = (uint8_t *)(piece + 1);
	}
	link_piece(recording, piece);
	recording->footprint += piece->footprint;
}

void recording_drop_first(struct recording *recording)
{
	struct piece *piece = recording->first;

	recording->first = piece->next;
	if (!piece->next)
		recording->last = NULL;
	if (is_open(recording, piece))
		recording->open_of_cpu[piece->slice.cpu] = NULL;
	recording->footprint -= piece->footprint;
	program_release(piece->program);
	if (!piece->is_inline)
		free(piece);
}

/* A loss that goes on is reported again and again. */
static bool repeats_loss(const struct recording *recording, const struct slice *slice)
{
	const struct slice *last = &recording->last_slice;

	return !slice->size && slice->lost_after == last->lost_after && slice->tid == last->tid &&
	       (slice->lost_after != CSTRACE_GAP_UNTRACED_CPU || slice->cpu == last->cpu);
}

/* Drops a slice that is past the limit, and tells its thread once. */
static void cut_off(struct recording *recording, const struct slice *slice)
{
	struct slice loss = {.pid = slice->pid,
			     .tid = slice->tid,
			     .cpu = slice->cpu,
			     .lost_after = CSTRACE_GAP_BUFFER_FULL};

	recording->reached_limit = true;
	if (recording->open_of_cpu && slice->unit)
		recording->open_of_cpu[slice->cpu] = NULL;
	for (size_t i = 0; i < recording->cut_off_tids.count; i++)
		if (recording->cut_off_tids.items[i] == slice->tid)
			return;
	if (APPEND(recording->cut_off_tids, slice->tid) < 0)
		recording->out_of_memory = true;
	recording_append(recording, &loss, recording->program, false);
}

static void keep_slice(struct recording *recording, const struct slice *slice)
{
	if (repeats_loss(recording, slice) ||
	    (recording->mode == RECORDING_FOLLOWED && !recording->has_reader))
		return;
	if (recording->mode == RECORDING_FLIGHT) {
		flight_append(recording, slice);
	} else if (recording->footprint + slice->size > recording->limit) {
		cut_off(recording, slice);
	} else {
		recording->cut_off_tids.count = 0;
		recording_append(recording, slice, recording->program, true);
	}
}

static void take_slice(struct consumer *consumer, const struct slice *slice)
{
	struct recording *recording = CONTAINER_OF(consumer, struct recording, region.consumer);

	if (recording->pid && slice->pid && slice->pid != recording->pid)
		return;
	lock(recording);
	keep_slice(recording, slice);
	unlock(recording);
	if (recording->later_program) {
		program_release(recording->program);
		recording->program = recording->later_program;
		recording->later_program = NULL;
	}
}

static void take_mapping(struct consumer *consumer, struct address_range range, uint64_t offset,
			 const char *path)
{
	recording_map_file(CONTAINER_OF(consumer, struct recording, region.consumer), range, offset,
			   path);
}

static void count_flush(struct consumer *consumer)
{
	struct recording *recording = CONTAINER_OF(consumer, struct recording, region.consumer);

	lock(recording);
	recording->flush_count++;
	unlock(recording);
}

static void start(struct region *region, struct units *units)
{
	struct recording *recording = recording_of(region);

	lock(recording);
	recording->units = units_hold(units);
	if (units->setup->flags & CSTRACE_ALL_THREADS) {
		recording->pid = getpid(); /* before Linux 5.13, forked children are traced too */
		/* Only cstrace_sink gives runs in parts, and not to a flight recorder. */
		if (units->setup->machine.kind == SINK_MODULE &&
		    recording->mode != RECORDING_FLIGHT) {
			recording->open_of_cpu =
				calloc(units->setup->machine.cpu_count, sizeof(struct piece *));
			recording->out_of_memory = !recording->open_of_cpu;
		}
	}
	unlock(recording);
}

static void stop(struct region *region)
{
	struct recording *recording = recording_of(region);

	if (recording->mode == RECORDING_FLIGHT)
		flight_land(recording);

	/* A region of one small slice has not waited for another thread's dlopen(). The loader is
	 * asked here, under a lock that a fork takes, so that no child finds its lock held. */
	bool is_brief = recording->first == recording->last && recording->footprint <= INLINE_ROOM;

	if (recording->watches_loader && !is_brief)
		recording->last_generation = process_generation();
}

static void destroy(struct recording *recording)
{
	while (recording->first)
		recording_drop_first(recording);
	for (size_t i = 0; i < recording->retired.count; i++)
		program_release(recording->retired.items[i]);
	free(recording->retired.items);
	free(recording->open_of_cpu);
	free(recording->cut_off_tids.items);
	program_release(recording->program);
	program_release(recording->later_program);
	units_release(recording->units);
	free(recording);
}

/* `role` is `has_writer` or `has_reader`. The last of them to leave frees the recording. */
static void leave(struct recording *recording, bool *role)
{
	lock(recording);
	*role = false;

	bool is_last = !recording->has_writer && !recording->has_reader;

	unlock(recording);
	if (is_last)
		destroy(recording);
}

static void abandon(struct region *region, bool in_child)
{
	struct recording *recording = recording_of(region);

	/* A reader that held the lock did not come through the fork. */
	if (in_child)
		reset_lock(recording);
	leave(recording, &recording->has_writer);
}

static int fail_out_of_memory(void)
{
	return fail(ENOMEM, "out of memory for the trace; set a lower trace_limit");
}

int recording_finish(struct recording *recording, struct cstrace_trace **trace)
{
	int error = 0;

	if (recording->out_of_memory)
		error = fail_out_of_memory();
	else if (trace && recording->mode == RECORDING_FOLLOWED)
		error = fail(EINVAL, "the region has ended, but cstrace_follow() has already given "
				     "its trace; pass NULL to cstrace_end()");
	if (trace && !error) {
		recording->has_reader = true;
		*trace = &recording->trace;
	}
	leave(recording, &recording->has_writer);
	return error;
}

static struct recording *recording_of_trace(const struct cstrace_trace *trace)
{
	return CONTAINER_OF(trace, struct recording, trace);
}

/* Frees the piece that the reader of a followed recording has finished with. */
static int retire_current(struct recording *recording)
{
	struct program *program = recording->current->program;

	if (!recording->retired.count || LAST(recording->retired) != program) {
		if (APPEND(recording->retired, program) < 0)
			return -ENOMEM;
		program_hold(program);
	}
	recording_drop_first(recording);
	recording->current = NULL;
	return 0;
}

/* An open piece waits for the rest of its run. It may have come during one flush, so only the next
 * is sure to bring that. */
static bool has_piece_ready(const struct recording *recording)
{
	const struct piece *piece = recording->first;

	return piece &&
	       (!is_open(recording, piece) || recording->flush_count - piece->flush_count >= 2);
}

static int wait_for_piece(struct recording *recording, struct piece **piece)
{
	lock(recording);

	int error = recording->current ? retire_current(recording) : 0;

	while (!error && !has_piece_ready(recording) && recording->has_writer)
		pthread_cond_wait(&recording->grown, &recording->lock);
	*piece = recording->first;
	unlock(recording);
	if (!error && recording->out_of_memory)
		return fail_out_of_memory();
	return error;
}

static int next_chunk(struct cstrace_trace *trace, size_t lane, struct chunk *chunk)
{
	struct recording *recording = recording_of_trace(trace);
	struct piece *piece;

	(void)lane;
	if (recording->mode == RECORDING_FOLLOWED) {
		int error = wait_for_piece(recording, &piece);

		if (error)
			return error;
	} else {
		piece = recording->current ? recording->current->next : recording->first;
	}
	if (!piece)
		return 0;
	recording->current = piece;

	const struct slice *slice = &piece->slice;

	*chunk = (struct chunk){
		.bytes = piece->bytes,
		.size = slice->size,
		.unit = slice->unit,
		.runner = {piece->program, slice->pid, slice->tid},
		.cpu = slice->cpu,
		.formatted = slice->formatted,
		.continues = slice->continues && !piece->wrapped,
		.wrapped = piece->wrapped,
		.lost_before = piece->wrapped ? 0 : slice->lost_before,
		.lost_after = slice->lost_after,
		.loss_value = slice->lost_after == CSTRACE_GAP_UNTRACED_CPU ? slice->cpu : 0,
	};
	return 1;
}

static int rewind_recording(struct cstrace_trace *trace)
{
	struct recording *recording = recording_of_trace(trace);

	if (recording->mode == RECORDING_FOLLOWED && recording->retired.count)
		return fail(ESPIPE, "a followed trace frees its bytes as it is read, and so cannot "
				    "be rewound; save it to a file instead");
	recording->current = NULL;
	return 0;
}

static const char *explain(const struct cstrace_trace *trace, const struct cstrace_branch *gap)
{
	struct recording *recording = recording_of_trace(trace);

	lock(recording);

	const struct units *units = recording->units;
	bool reached_limit = recording->reached_limit;

	unlock(recording);
	if (gap->detail == CSTRACE_GAP_BUFFER_FULL && reached_limit)
		return "the trace reached its trace_limit; raise that, add filters, or read it "
		       "with cstrace_follow() as fast as it is made";
	return units ? explain_loss(units->setup, gap->detail, gap->to) : NULL;
}

static void free_trace(struct cstrace_trace *trace)
{
	struct recording *recording = recording_of_trace(trace);

	leave(recording, &recording->has_reader);
}

static const struct source live_source = {
	.next_chunk = next_chunk,
	.rewind = rewind_recording,
	.explain = explain,
	.free = free_trace,
};

struct recording *recording_new(const void *owner, enum recording_mode mode, size_t limit)
{
	struct recording *recording = malloc(sizeof *recording);

	if (!recording)
		return NULL;
	memset(recording, 0, offsetof(struct recording, inline_room));
	recording->trace = (struct cstrace_trace){
		.source = &live_source, .lanes = 1, .markers = {.start = true, .end = true}};
	recording->region = (struct region){
		.consumer = {.take_slice = take_slice, .take_mapping = take_mapping},
		.owner = owner,
		.start = start,
		.stop = stop,
		.abandon = abandon};
	recording->mode = mode;
	if (mode == RECORDING_FOLLOWED) {
		recording->region.consumer.flushed = count_flush;
		reset_lock(recording);
	}
	recording->has_writer = true;
	recording->limit = limit;
	return recording;
}
