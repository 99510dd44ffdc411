/* Decodes any bytes, in any protocol, against any code. The records must be well formed, and the
 * same however the input is split. */
#include "decode/decoding.h"
#include "decode/source.h"
#include "fuzzer.h"
#include "packets_input.h"

#include <errno.h>
#include <string.h>

static void take_bytes(byte_list *into, const uint8_t **data, const uint8_t *end, uint64_t wanted)
{
	for (; wanted && *data < end; wanted--)
		put_byte(into, *(*data)++);
}

static struct sample make_sample(const struct packets_input *input, const uint8_t *data,
				 const uint8_t *end)
{
	struct sample sample = {.unit = input->unit, .formatted = input->flags & INPUT_FORMATTED};

	for (size_t i = 0; i < INPUT_SEGMENTS; i++) {
		struct code_segment segment = {.address = input->segments[i].address};

		take_bytes(&segment.bytes, &data, end,
			   MIN(input->segments[i].size, UINT64_MAX - segment.address));
		if (segment.bytes.count)
			MUST_APPEND(sample.code, segment);
	}
	if (input->restart_offset)
		take_bytes(&sample_add_recording(&sample)->bytes, &data, end,
			   input->restart_offset);

	struct recording *last = sample_add_recording(&sample);

	last->lost_before = input->flags & INPUT_LOSS_AT_RESTART ? CSTRACE_GAP_BUFFER_FULL : 0;
	last->lane = (input->flags & INPUT_LANES) != 0;
	take_bytes(&last->bytes, &data, end, UINT64_MAX);
	return sample;
}

/* In one thread's records, every branch lies between an ENTER and whatever ends it. */
static void require_well_formed(const record_list *records)
{
	bool inside = false;

	for (size_t i = 0; i < records->count; i++) {
		const struct cstrace_branch *record = &records->items[i];

		if (cstrace_is_branch(record))
			REQUIRE(inside && record->instructions > 0 &&
				(record->detail == 2 || record->detail == 4));
		else if (record->kind >= CSTRACE_TIME)
			REQUIRE(record->instructions == 0);
		else if (record->kind != CSTRACE_EXCEPTION)
			inside = record->kind == CSTRACE_ENTER;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct packets_input input;

	if (size < sizeof(input))
		return 0;
	memcpy(&input, data, sizeof(input));
	input.unit.trace_id = SAMPLE_TRACE_ID;
	if (unit_check(&input.unit))
		return 0;

	struct sample sample = make_sample(&input, data + sizeof(input), data + size);
	struct request request = {
		.show = input.show,
		.filter = {.items = &input.filter, .count = input.filter.start < input.filter.end},
		.stubs = input.stubs,
		.start_marker =
			range_holds(input.stubs, input.start_marker) ? input.start_marker : 0,
		.end_marker = range_holds(input.stubs, input.end_marker) ? input.end_marker : 0,
	};
	struct delivery delivery = {.batch_size = 256, .as_stream = !(input.flags & INPUT_REGION)};
	record_list whole = {0}, split = {0};
	int status = decode_sample(&sample, &request, &delivery, &whole);

	REQUIRE(status == 0 || (!delivery.as_stream && status == -ENODATA));
	if (delivery.as_stream)
		require_well_formed(&whole);

	/* Lanes take turns by the timestamps that are in sight, and a split can hide one. */
	if (delivery.as_stream || !(input.flags & INPUT_LANES))
		delivery.piece_size = input.piece_size + 1;
	delivery.batch_size = input.batch_size + 1;
	REQUIRE(decode_sample(&sample, &request, &delivery, &split) == status);

	size_t difference = first_difference(&whole, &split);

	if (difference != SIZE_MAX)
		print_difference(&whole, &split, difference);
	REQUIRE(difference == SIZE_MAX);

	free(whole.items);
	free(split.items);
	sample_free(&sample);
	return 0;
}
