#include "decode/lane.h"

#include <string.h>

void lane_init(struct lane *lane, struct cstrace_trace *trace, size_t index)
{
	memset(lane, 0, offsetof(struct lane, bytes));
	lane->trace = trace;
	lane->index = index;
	parser_init(&lane->parser);
}

static void lose(struct lane *lane, enum cstrace_gap cause, uint64_t value)
{
	parser_lose(&lane->parser, cause, value);
	lane->kept = 0;
}

/* Adds the unit's next bytes to those kept, and returns how many there are in all. */
static size_t take_bytes(struct lane *lane)
{
	const struct chunk *chunk = &lane->chunk;
	const uint8_t *input = chunk->bytes + lane->consumed;
	uint8_t *output = lane->bytes + lane->kept;
	size_t round_size = parser_round_size(&lane->parser);

	if (chunk->formatted) {
		output = deframe(&lane->deframer, &input, chunk->bytes + chunk->size, output,
				 lane->bytes + round_size);
		if (lane->deframer.other_id)
			lane->other_id = lane->deframer.other_id;
	} else {
		size_t size = MIN(chunk->size - lane->consumed, round_size - lane->kept);

		output = mempcpy(output, input, size);
		input += size;
	}
	lane->consumed = input - chunk->bytes;
	memset(output, 0, LONGEST_PACKET);
	return output - lane->bytes;
}

static void parse_round(struct lane *lane)
{
	size_t size = take_bytes(lane), parsed = parser_run(&lane->parser, lane->bytes, size);

	lane->bytes_of_unit += size - lane->kept;
	lane->kept = size - parsed;
	memmove(lane->bytes, lane->bytes + parsed, lane->kept);

	bool wraps_by_design = lane->chunk.wrapped && !lane->parser.offset;

	if (lane->deframer.at_barrier && !wraps_by_design)
		lose(lane, CSTRACE_GAP_BUFFER_FULL, 0);
}

static void stop(struct lane *lane, bool is_last)
{
	/* An ETR without a formatter ends its buffer with 1 and then zeros. */
	bool packet_is_cut = lane->kept > 1 || (lane->kept && lane->bytes[0] > 1);

	parser_stop(&lane->parser, packet_is_cut || lane->deframer.partial_size, is_last);
	lane->is_running = false;
}

static void begin_chunk(struct lane *lane)
{
	const struct chunk *chunk = &lane->chunk;

	lane->chunk = lane->next_chunk;
	lane->has_next_chunk = false;
	lane->is_new_chunk = true;
	lane->consumed = 0;
	lane->bytes_in += chunk->size;
	if (!lane->is_running && chunk->unit) {
		parser_start(&lane->parser, chunk->unit, chunk->wrapped);
		deframer_start(&lane->deframer, chunk->unit->trace_id);
		lane->kept = 0;
		lane->is_running = lane->is_new_start = true;
	}
	if (chunk->lost_before)
		lose(lane, chunk->lost_before, chunk->loss_value);
}

/* Frames that hold nothing of the unit's are never an empty success. */
static void end(struct lane *lane)
{
	if (lane->bytes_in && !lane->bytes_of_unit && lane->trace->lanes == 1 &&
	    !lane->trace->markers.end)
		lose(lane, lane->other_id ? CSTRACE_GAP_UNKNOWN_ID : CSTRACE_GAP_NO_SYNC,
		     lane->other_id ? lane->other_id : lane->bytes_in);
	lane->has_ended = true;
}

static int fetch_chunk(struct lane *lane)
{
	const struct chunk *next = &lane->next_chunk;
	int result = lane->trace->source->next_chunk(lane->trace, lane->index, &lane->next_chunk);

	if (result < 0)
		return result;
	lane->has_next_chunk = result;

	bool same_unit = result && next->unit == lane->chunk.unit;

	if (lane->is_running && !(same_unit && next->continues && !next->lost_before))
		stop(lane, !same_unit);
	if (!result)
		end(lane);
	return 0;
}

static bool has_bytes(const struct lane *lane)
{
	return lane->is_running && lane->consumed < lane->chunk.size;
}

int lane_fill(struct lane *lane)
{
	struct queue *queue = &lane->parser.queue;

	while (queue->next == queue->ready) {
		queue_recycle(queue);
		if (has_bytes(lane)) {
			parse_round(lane);
		} else if (lane->chunk.lost_after) {
			lose(lane, lane->chunk.lost_after, lane->chunk.loss_value);
			lane->chunk.lost_after = 0;
			lane->is_running = false;
		} else if (lane->has_next_chunk) {
			begin_chunk(lane);
		} else if (lane->has_ended) {
			return 0;
		} else {
			int error = fetch_chunk(lane);

			if (error)
				return error;
		}
	}
	return 1;
}

uint64_t lane_peek_time(struct lane *lane)
{
	enum {
		REACH = 32
	};
	struct queue *queue = &lane->parser.queue;

	if (queue->end - queue->next < REACH && has_bytes(lane)) {
		queue_recycle(queue);
		parse_round(lane);
	}
	for (ptrdiff_t i = 0; i < MIN(REACH, queue->end - queue->next); i++)
		if (queue->next[i].kind == ELEMENT_TIME)
			return queue->next[i].value;
	return 0;
}
