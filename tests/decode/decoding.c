/* Reads a sample's records. */
#include "decoding.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t up_to(const struct delivery *delivery, size_t limit)
{
	return limit - roll(delivery->dice, limit);
}

size_t next_piece_size(const struct delivery *delivery, size_t bytes_left)
{
	size_t size = delivery->piece_size ? up_to(delivery, delivery->piece_size) : bytes_left;

	return MIN(size, bytes_left);
}

ssize_t read_records(struct cstrace_trace *trace, const struct delivery *delivery,
		     record_list *records)
{
	struct cstrace_branch *buffer = calloc(delivery->batch_size, sizeof(*buffer));
	ssize_t count;

	do {
		/* The batch ends where the buffer does, so that ASan sees an overrun. */
		size_t capacity = up_to(delivery, delivery->batch_size);
		struct cstrace_branch *batch = buffer + delivery->batch_size - capacity;

		count = cstrace_read(trace, batch, capacity);
		for (ssize_t i = 0; i < count; i++)
			MUST_APPEND(*records, batch[i]);
	} while (count > 0);
	free(buffer);
	return count;
}

static int feed_and_read(struct cstrace_trace *trace, const byte_list *bytes,
			 const struct delivery *delivery, record_list *records)
{
	for (size_t done = 0, size; done < bytes->count; done += size) {
		size = next_piece_size(delivery, bytes->count - done);

		ssize_t status = cstrace_stream_feed(trace, bytes->items + done, size);

		if (status)
			return status;
		status = read_records(trace, delivery, records);
		if (status != -EAGAIN)
			return status ? status : -EPIPE;
	}
	return 0;
}

static int decode_stream(const struct sample *sample, unsigned show,
			 const struct delivery *delivery, record_list *records)
{
	struct cstrace_stream_options options = {
		.size = sizeof(options),
		.unit = sample->unit,
		.formatted = sample->formatted,
		.read_code = sample_read_code,
		.context = (void *)sample,
	};
	struct cstrace_trace *trace;
	int status = cstrace_stream_open(&trace, &options);

	if (status)
		return status;
	cstrace_show(trace, show);
	for (size_t i = 0; i < sample->recordings.count && !status; i++) {
		const struct recording *recording = &sample->recordings.items[i];

		if (i)
			status = cstrace_stream_restart(trace, recording->lost_before);
		if (!status)
			status = feed_and_read(trace, &recording->bytes, delivery, records);
	}
	if (!status)
		status = cstrace_stream_end(trace);
	if (!status)
		status = read_records(trace, delivery, records);
	cstrace_trace_free(trace);
	return status;
}

int decode_sample(const struct sample *sample, const struct request *request,
		  const struct delivery *delivery, record_list *records)
{
	if (delivery->as_stream)
		return decode_stream(sample, request->show, delivery, records);

	struct cstrace_trace *trace = open_sample_source(sample, request, delivery);
	int status = read_records(trace, delivery, records);
	record_list again = {0};

	if (cstrace_rewind(trace) || read_records(trace, delivery, &again) != status ||
	    first_difference(records, &again) != SIZE_MAX)
		status = -EDOM;
	free(again.items);
	cstrace_trace_free(trace);
	return status;
}

bool same_record(const struct cstrace_branch *a, const struct cstrace_branch *b)
{
	return !memcmp(a, b, sizeof(*a));
}

size_t first_difference(const record_list *a, const record_list *b)
{
	size_t shared = MIN(a->count, b->count);

	for (size_t i = 0; i < shared; i++)
		if (!same_record(&a->items[i], &b->items[i]))
			return i;
	return a->count == b->count ? SIZE_MAX : shared;
}

static const char *const gap_names[] = {
	[CSTRACE_GAP_BUFFER_FULL] = "buffer-full",   [CSTRACE_GAP_FIFO_OVERFLOW] = "overflow",
	[CSTRACE_GAP_SINK_BUSY] = "sink-busy",	     [CSTRACE_GAP_UNTRACED_CPU] = "untraced-cpu",
	[CSTRACE_GAP_RECORDS_LOST] = "records-lost", [CSTRACE_GAP_CUT_SHORT] = "cut-short",
	[CSTRACE_GAP_NO_CODE] = "no-code",	     [CSTRACE_GAP_WRONG_CODE] = "wrong-code",
	[CSTRACE_GAP_NO_SYNC] = "no-sync",	     [CSTRACE_GAP_BAD_PACKET] = "bad-packet",
	[CSTRACE_GAP_UNKNOWN_ID] = "unknown-id",     [CSTRACE_GAP_PATH_UNKNOWN] = "path-unknown",
	[CSTRACE_GAP_DAMAGED_FILE] = "damaged-file",
};

enum cstrace_gap gap_named(const char *name)
{
	for (size_t cause = 1; cause < COUNT_OF(gap_names); cause++)
		if (!strcmp(gap_names[cause], name))
			return cause;
	return 0;
}

static void spell_branch(FILE *out, const struct cstrace_branch *record)
{
	static const char *const names[] = {
		"conditional",	    "jump", "call", "indirect-jump", "indirect-call", "return",
		"exception-return",
	};

	fprintf(out, "%s %" PRIx64 " > %" PRIx64 "%s%s", names[record->kind], record->from,
		record->to, record->taken ? "" : " not-taken",
		record->detail == 4 ? "" : " narrow");
}

static void spell_fields(FILE *out, const struct cstrace_branch *record)
{
	static const char *const transactions[] = {"start", "commit", "fail"};
	uint64_t from = record->from, to = record->to;

	switch (record->kind) {
	case CSTRACE_ENTER:
		fprintf(out, "enter %" PRIx64, to);
		break;
	case CSTRACE_LEAVE:
		fprintf(out, "leave %" PRIx64, from);
		break;
	case CSTRACE_EXCEPTION:
		fprintf(out, "exception %u %" PRIx64 " > %" PRIx64, record->detail, from, to);
		break;
	case CSTRACE_GAP:
		fprintf(out, "gap %s %" PRIx64 " at %" PRIx64, gap_names[record->detail], to, from);
		break;
	case CSTRACE_TIME:
		fprintf(out, "time %" PRIx64, to);
		break;
	case CSTRACE_CYCLES:
		fprintf(out, "cycles %" PRIu64, to);
		break;
	case CSTRACE_CPU:
		fprintf(out, "cpu %" PRIu64, to);
		break;
	case CSTRACE_THREAD:
		fprintf(out, "thread %" PRIu64, to);
		break;
	case CSTRACE_TRANSACTION:
		fprintf(out, "transaction %s", transactions[record->detail]);
		break;
	default:
		spell_branch(out, record);
	}
}

struct record_text spell_record(const struct cstrace_branch *record)
{
	struct record_text result = {0};
	FILE *out = fmemopen(result.text, sizeof(result.text), "w");

	spell_fields(out, record);
	if (record->instructions)
		fprintf(out, " +%u", record->instructions);
	fclose(out);
	return result;
}

static struct record_text spell_item(const record_list *records, size_t index)
{
	return index < records->count ? spell_record(&records->items[index])
				      : (struct record_text){""};
}

void print_difference(const record_list *expected, const record_list *actual, size_t index)
{
	const size_t margin = 4;

	fprintf(stderr, "  %-60s %s\n", "expected", "actual");
	for (size_t i = index - MIN(index, margin); i <= index + margin; i++)
		fprintf(stderr, "%c %-60s %s\n", i == index ? '*' : ' ',
			spell_item(expected, i).text, spell_item(actual, i).text);
}
