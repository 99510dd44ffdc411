/* Writes records as text, JSON, ranges or a summary. */
#include "cli/formats.h"

#include "base/text.h"
#include "base/util.h"

#include <inttypes.h>

enum {
	LABEL_WIDTH = 14
};

/* A branch that is not taken is conditional, whatever else it is. */
static const char labels[][LABEL_WIDTH + 1] = {
	[CSTRACE_CONDITIONAL] = "taken         ",
	[CSTRACE_JUMP] = "jump          ",
	[CSTRACE_CALL] = "call          ",
	[CSTRACE_INDIRECT_JUMP] = "indirect jump ",
	[CSTRACE_INDIRECT_CALL] = "indirect call ",
	[CSTRACE_RETURN] = "return        ",
	[CSTRACE_EXCEPTION_RETURN] = "eret          ",
};
static const char not_taken_label[] = "not taken     ";

static const char *const transaction_names[] = {
	[CSTRACE_TRANSACTION_START] = "start",
	[CSTRACE_TRANSACTION_COMMIT] = "commit",
	[CSTRACE_TRANSACTION_FAIL] = "fail",
};

static ALWAYS_INLINE void put_place(struct listing *listing, const char *before, uint64_t address)
{
	const struct place *place = place_at(listing->places, address);

	output_string(&listing->output, before);
	output_bytes(&listing->output, place->text, place->length);
}

static ALWAYS_INLINE void put_decimal(struct output *output, const char *before, uint64_t number)
{
	output_string(output, before);
	output_number(output, number, 10);
}

/* Gives the gap's sentence, which the caller is to write straight to standard output. */
static const char *begin_gap(struct listing *listing, const struct cstrace_branch *gap)
{
	gaps_note(&listing->gaps, listing->trace, gap);
	output_flush(&listing->output);
	return cstrace_explain_gap(listing->trace, gap);
}

static void write_other_text(struct listing *listing, const struct cstrace_branch *record)
{
	struct output *output = &listing->output;
	const char *label = cstrace_kind_name(record->kind);

	output_string(output, label);
	output_bytes(output, "              ", LABEL_WIDTH - strlen(label));
	switch (record->kind) {
	case CSTRACE_ENTER:
		put_place(listing, "", record->to);
		break;
	case CSTRACE_LEAVE:
		put_place(listing, "", record->from);
		break;
	case CSTRACE_EXCEPTION:
		put_place(listing, "", record->from);
		if (record->to)
			put_place(listing, " -> ", record->to);
		put_decimal(output, ", type ", record->detail);
		break;
	case CSTRACE_GAP:
		write_text(stdout, begin_gap(listing, record), "");
		break;
	case CSTRACE_CPU:
		if ((int)record->to >= 0)
			put_decimal(output, "", record->to);
		put_decimal(output, (int)record->to >= 0 ? ", trace ID " : "unknown, trace ID ",
			    record->detail);
		break;
	case CSTRACE_THREAD:
		put_decimal(output, "", record->to);
		put_decimal(output, " of process ", record->from);
		break;
	case CSTRACE_TRANSACTION:
		output_string(output, transaction_names[record->detail]);
		break;
	default:
		put_decimal(output, "", record->to);
	}
}

void write_branches(struct listing *listing, const struct cstrace_branch *records, size_t count)
{
	for (const struct cstrace_branch *record = records; record < records + count; record++) {
		if (LIKELY(cstrace_is_branch(record))) {
			output_bytes(&listing->output,
				     record->taken ? labels[record->kind] : not_taken_label,
				     LABEL_WIDTH);
			put_place(listing, "", record->from);
			if (record->taken && record->to)
				put_place(listing, " -> ", record->to);
		} else {
			write_other_text(listing, record);
		}
		output_string(&listing->output, "\n");
	}
}

static void write_json_flow(struct listing *listing, const struct cstrace_branch *record)
{
	struct output *output = &listing->output;

	if (cstrace_is_branch(record))
		output_string(output, record->taken ? ",\"taken\":true" : ",\"taken\":false");
	put_decimal(output, ",\"instructions\":", record->instructions);
	if (record->from && record->kind != CSTRACE_ENTER)
		put_place(listing, ",\"from\":", record->from);
	if (record->to && record->kind != CSTRACE_GAP && record->kind != CSTRACE_LEAVE)
		put_place(listing, ",\"to\":", record->to);
	if (record->kind == CSTRACE_EXCEPTION)
		put_decimal(output, ",\"type\":", record->detail);
	if (record->kind == CSTRACE_GAP) {
		put_decimal(output, ",\"cause\":", record->detail);
		output_string(output, ",\"message\":");
		write_json_string(stdout, begin_gap(listing, record));
	}
}

static void write_json_note(struct output *output, const struct cstrace_branch *record)
{
	switch (record->kind) {
	case CSTRACE_TIME:
		/* A string, since readers of JSON keep only 53 bits of a number. */
		put_decimal(output, ",\"time\":\"", record->to);
		output_string(output, "\"");
		break;
	case CSTRACE_CYCLES:
		put_decimal(output, ",\"cycles\":", record->to);
		break;
	case CSTRACE_CPU:
		if ((int)record->to >= 0)
			put_decimal(output, ",\"cpu\":", record->to);
		put_decimal(output, ",\"trace_id\":", record->detail);
		break;
	case CSTRACE_THREAD:
		put_decimal(output, ",\"pid\":", record->from);
		put_decimal(output, ",\"tid\":", record->to);
		break;
	default:
		output_string(output, ",\"event\":\"");
		output_string(output, transaction_names[record->detail]);
		output_string(output, "\"");
	}
}

void write_json(struct listing *listing, const struct cstrace_branch *records, size_t count)
{
	for (const struct cstrace_branch *record = records; record < records + count; record++) {
		output_string(&listing->output, "{\"kind\":\"");
		output_string(&listing->output, cstrace_kind_name(record->kind));
		output_string(&listing->output, "\"");
		if (record->kind < CSTRACE_TIME)
			write_json_flow(listing, record);
		else
			write_json_note(&listing->output, record);
		output_string(&listing->output, "}\n");
	}
}

void skip_record(struct listing *listing, const struct cstrace_branch *record)
{
	if (record->kind == CSTRACE_GAP) {
		gaps_note(&listing->gaps, listing->trace, record);
	} else if (record->kind == CSTRACE_CPU) {
		listing->trace_id = record->detail;
		listing->position = record->from;
	} else if (record->kind < CSTRACE_TIME) {
		listing->position = record->to;
	}
}

void write_ranges(struct listing *listing, const struct cstrace_branch *records, size_t count)
{
	struct output *output = &listing->output;

	for (const struct cstrace_branch *record = records; record < records + count; record++) {
		if (record->instructions) {
			output_number(output, listing->trace_id, 16);
			output_string(output, " ");
			output_number(output, listing->position, 16);
			output_string(output, " ");
			output_number(output,
				      record->from +
					      (cstrace_is_branch(record) ? record->detail : 0),
				      16);
			put_decimal(output, " ", record->instructions);
			output_string(output, "\n");
		}
		skip_record(listing, record);
	}
}

/* Counts in the bytes of a word, since counters in memory would each wait for the last record's. */
static void add_few(struct listing *listing, const struct cstrace_branch *records, size_t count)
{
	static const uint64_t increments[CSTRACE_ENTER] = {
		1, 1 << 8, 1 << 16, 1 << 24, 1ULL << 32, 1ULL << 40, 1ULL << 48};
	uint64_t instructions = 0, taken = 0, kinds = 0;

	for (const struct cstrace_branch *record = records; record < records + count; record++) {
		instructions += record->instructions;
		if (LIKELY(cstrace_is_branch(record))) {
			taken += record->taken;
			kinds += increments[record->kind];
		} else if (record->kind == CSTRACE_GAP) {
			gaps_note(&listing->gaps, listing->trace, record);
		} else {
			listing->exceptions += record->kind == CSTRACE_EXCEPTION;
		}
	}
	listing->instructions += instructions;
	listing->taken += taken;
	for (size_t kind = 0; kind < BRANCH_KINDS; kind++, kinds >>= 8)
		listing->by_kind[kind] += (uint8_t)kinds;
}

void add_to_summary(struct listing *listing, const struct cstrace_branch *records, size_t count)
{
	for (size_t done = 0; done < count; done += UINT8_MAX)
		add_few(listing, records + done, MIN(count - done, UINT8_MAX));
}

void write_summary(const struct listing *listing)
{
	uint64_t branches = 0;

	for (size_t kind = 0; kind < BRANCH_KINDS; kind++)
		branches += listing->by_kind[kind];
	printf("instructions: %" PRIu64 "\n", listing->instructions);
	printf("branches: %" PRIu64 "\n", branches);
	printf("taken: %" PRIu64 "\n", listing->taken);
	for (size_t kind = 0; kind < BRANCH_KINDS; kind++)
		printf("%ss: %" PRIu64 "\n", cstrace_kind_name(kind), listing->by_kind[kind]);
	printf("exceptions: %" PRIu64 "\n", listing->exceptions);
	printf("gaps: %" PRIu64 "\n", listing->gaps.total);
}
