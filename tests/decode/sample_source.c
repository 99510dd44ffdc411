/* A sample as a source of chunks, which reaches what streams cannot: filters, markers and lanes. */
#include "common/require.h"
#include "decode/source.h"
#include "decoding.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	MOST_LANES = 4,
	PROCESS_ID = 100,
};

struct lane_position {
	size_t recording, offset;
	uint8_t *piece; /* a copy of its own, so that ASan sees a read outside it or after it */
};

struct sample_source {
	struct cstrace_trace trace;
	const struct sample *sample;
	const struct delivery *delivery;
	struct program *program;
	struct lane_position lanes[MOST_LANES];
};

static struct sample_source *source_of(struct cstrace_trace *trace)
{
	return CONTAINER_OF(trace, struct sample_source, trace);
}

static const struct recording *current_recording(struct sample_source *source, size_t lane)
{
	size_t *index = &source->lanes[lane].recording;

	for (; *index < source->sample->recordings.count; ++*index)
		if (source->sample->recordings.items[*index].lane == lane)
			return &source->sample->recordings.items[*index];
	return NULL;
}

static int next_chunk(struct cstrace_trace *trace, size_t lane, struct chunk *chunk)
{
	struct sample_source *source = source_of(trace);
	struct lane_position *position = &source->lanes[lane];
	const struct recording *recording = current_recording(source, lane);

	if (!recording)
		return 0;

	size_t size = next_piece_size(source->delivery, recording->bytes.count - position->offset);
	bool first = position->offset == 0,
	     last = position->offset + size == recording->bytes.count;

	free(position->piece);
	position->piece =
		size ? memcpy(malloc(size), recording->bytes.items + position->offset, size) : NULL;
	*chunk = (struct chunk){
		.bytes = position->piece,
		.size = size,
		.unit = &source->sample->unit,
		.runner = {.program = source->program},
		.cpu = recording->cpu,
		.formatted = source->sample->formatted,
		.continues = !first,
		.wrapped = recording->wrapped,
		.lost_before = first ? recording->lost_before : 0,
		.lost_after = last ? recording->lost_after : 0,
	};
	position->offset = last ? 0 : position->offset + size;
	position->recording += last;
	return 1;
}

static int rewind_source(struct cstrace_trace *trace)
{
	struct lane_position *lanes = source_of(trace)->lanes;

	for (size_t i = 0; i < MOST_LANES; i++) {
		free(lanes[i].piece);
		lanes[i] = (struct lane_position){0};
	}
	return 0;
}

static void identify(struct cstrace_trace *trace, const struct chunk *chunk,
		     const struct context *context, uint64_t time, struct runner *runner)
{
	bool has_one_thread = trace->markers.start || trace->markers.end;

	(void)chunk;
	(void)time;
	if (context->has_context_id && !has_one_thread) {
		runner->pid = PROCESS_ID;
		runner->tid = context->context_id;
	}
}

static void free_source(struct cstrace_trace *trace)
{
	rewind_source(trace);
	program_release(source_of(trace)->program);
	free(source_of(trace));
}

static const struct source operations = {
	.next_chunk = next_chunk,
	.rewind = rewind_source,
	.identify = identify,
	.free = free_source,
};

static struct space *map_code(const struct sample *sample)
{
	struct space *space;

	REQUIRE(!space_new(&space, NULL));
	for (size_t i = 0; i < sample->code.count; i++) {
		const struct code_segment *segment = &sample->code.items[i];
		struct mapping mapping = {
			.range = {segment->address, segment->address + segment->bytes.count}};
		char name[32];

		snprintf(name, sizeof(name), "segment %zu", i);
		REQUIRE(!image_copy(&mapping.image, segment->bytes.items, segment->bytes.count,
				    name));
		REQUIRE(!space_map(space, mapping));
		image_release(mapping.image);
	}
	return space;
}

struct cstrace_trace *open_sample_source(const struct sample *sample, const struct request *request,
					 const struct delivery *delivery)
{
	struct sample_source *source = malloc(sizeof(*source));
	struct space *space = map_code(sample);
	struct filter filter = {
		.ranges = request->filter.items,
		.count = request->filter.count,
		.stubs = request->stubs,
		.start_marker = request->start_marker,
		.end_marker = request->end_marker,
	};

	*source = (struct sample_source){
		.trace = {.source = &operations,
			  .show = request->show,
			  .markers = {.start = request->start_marker, .end = request->end_marker}},
		.sample = sample,
		.delivery = delivery,
	};
	for (size_t i = 0; i < sample->recordings.count; i++)
		source->trace.lanes =
			MAX(source->trace.lanes, sample->recordings.items[i].lane + 1);
	REQUIRE(source->trace.lanes <= MOST_LANES);
	REQUIRE(!unit_check(&sample->unit));
	REQUIRE(!program_new(&source->program, space, &filter));
	space_release(space);
	return &source->trace;
}

struct program *sample_source_program(struct cstrace_trace *trace)
{
	return source_of(trace)->program;
}

void sample_source_use_program(struct cstrace_trace *trace, struct program *program)
{
	program_release(source_of(trace)->program);
	source_of(trace)->program = program_hold(program);
}

range_list widen_in_sample(const struct sample *sample, const range_list *ranges)
{
	struct space *space = map_code(sample);
	range_list widened = {0};

	for (size_t i = 0; i < ranges->count; i++)
		MUST_APPEND(widened, widen_to_blocks(space, ranges->items[i]));
	space_release(space);
	return widened;
}
