/* Properties that hold for random programs under random encodings.
 *
 *	test_decode_properties [SEEDS [FIRST_SEED [TEST_PATTERN]]] */
#include "opencsd.h"
#include "synthetic/formatter.h"
#include "trial.h"

#include <errno.h>
#include <stdlib.h>

enum {
	SHORT_RUN = 150, /* instructions */
	PATH_NOTES = CSTRACE_SHOW_TIME | CSTRACE_SHOW_CYCLES,
};

static void records_are_what_executed(struct trial *trial)
{
	run_program(trial);
	encode(trial);
	decode(trial);
	compare(trial);
}

static void pieces_and_batches_do_not_matter(struct trial *trial)
{
	struct sample *sample = &trial->trace.sample;

	run_program(trial);
	generate(&trial->trace, &trial->toy, &trial->encoding);
	if (sample->formatted)
		for (size_t i = 0; i < sample->recordings.count; i++)
			scatter_frame_syncs(&sample->recordings.items[i].bytes, &trial->dice);
	trial->request.show = roll(&trial->dice, 2 * CSTRACE_SHOW_TRANSACTIONS);
	trial->delivery.as_stream = once_in(&trial->dice, 2);
	decode(trial);

	trial->expected = trial->actual;
	trial->actual = (record_list){0};
	trial->delivery.piece_size = 1 << roll(&trial->dice, 8);
	trial->delivery.batch_size = 1 << roll(&trial->dice, 6);
	trial->delivery.dice = &trial->dice;
	decode(trial);
	compare(trial);
}

static void notes_tell_the_time_and_leave_the_path_alone(struct trial *trial)
{
	record_list *actual = &trial->actual;
	size_t kept = 0, times = 0;
	uint64_t cycles = 0;

	trial->request.show = PATH_NOTES;
	run_program(trial);
	encode(trial);
	decode(trial);
	for (size_t i = 0; i < actual->count; i++) {
		struct cstrace_branch record = actual->items[i];

		if (record.kind == CSTRACE_CYCLES)
			cycles += record.to;
		else if (record.kind != CSTRACE_TIME)
			actual->items[kept++] = record;
		else if (times == trial->trace.timestamps.count ||
			 record.to != trial->trace.timestamps.items[times++])
			FAIL_TRIAL(trial, "timestamp %zu is wrong: %" PRIx64, times, record.to);
	}
	actual->count = kept;
	compare(trial);
	if (times != trial->trace.timestamps.count || cycles != trial->trace.cycles)
		FAIL_TRIAL(trial, "%zu of %zu timestamps, and %" PRIu64 " of %" PRIu64 " cycles",
			   times, trial->trace.timestamps.count, cycles, trial->trace.cycles);
}

static void software_filters_are_exact(struct trial *trial)
{
	run_program(trial);
	choose_filter(trial);
	encode(trial);
	decode(trial);
	compare(trial);
}

static void hardware_filters_do_not_matter(struct trial *trial)
{
	run_program(trial);
	choose_filter(trial);
	choose_hardware_filter(trial);
	encode(trial);
	decode(trial);
	compare(trial);
}

/* As perf records a thread that moves between CPUs. */
static void lanes_merge_into_one_path(struct trial *trial)
{
	struct encoding *encoding = &trial->encoding;

	encoding->features.timestamps = encoding->features.context_ids = true;
	encoding->restarts = true;
	encoding->interrupt_period = 30;
	encoding->lanes = 2 + roll(&trial->dice, 3);
	trial->delivery.as_stream = false;
	run_program(trial);
	encode(trial);
	decode(trial);
	compare(trial);
}

/* The stubs are a function of the program. The region starts at the first of its instructions to
 * run, and ends at the last to run for the first time. False if those are the same. */
static bool choose_markers(struct trial *trial, struct toy *region)
{
	const struct toy *toy = &trial->toy;
	struct request *request = &trial->request;
	size_t index = toy->steps.items[roll(&trial->dice, toy->steps.count)].instruction->function;
	struct toy_function function = toy->functions.items[index];
	const struct toy_instruction *first = &toy->instructions.items[function.first];
	const struct toy_instruction *last = first + function.count - 1;
	struct toy_step *start = NULL, *end = NULL;
	bool *has_run = calloc(function.count, sizeof(bool));

	for (struct toy_step *step = toy->steps.items; step <= &LAST(toy->steps); step++) {
		if (step->instruction->function != index || has_run[step->instruction - first])
			continue;
		has_run[step->instruction - first] = true;
		start = start ? start : step;
		end = step;
	}
	free(has_run);
	if (start == end)
		return false;
	request->stubs = (struct address_range){first->address, toy_end_of(last)};
	request->start_marker = start->instruction->address;
	request->end_marker = end->instruction->address;
	region->steps.items = start;
	region->steps.count = end - start + 1;
	return true;
}

static void only_what_runs_between_the_markers_shows(struct trial *trial)
{
	struct toy region = {0};

	trial->encoding.skips = false; /* the stubs hold nothing that traps */
	trial->delivery.as_stream = false;
	run_program(trial);
	if (!choose_markers(trial, &region))
		return;
	generate(&trial->trace, &trial->toy, &trial->encoding);

	struct address_range stubs = trial->request.stubs;
	struct address_range others[] = {{0, stubs.start}, {stubs.end, UINT64_MAX}};

	trial->expected = toy_records(&region, &(range_list){.items = others, .count = 2});

	int status = decode_sample(&trial->trace.sample, &trial->request, &trial->delivery,
				   &trial->actual);

	compare(trial);
	if (status != (trial->expected.count ? 0 : -ENODATA))
		FAIL_TRIAL(trial, "reading ended with %d", status);
}

/* How many records come before those that only close a trace. */
static size_t count_before_closing(const record_list *records)
{
	size_t count = records->count;

	for (int closing = 0; closing < 2 && count; closing++) {
		enum cstrace_kind kind = records->items[count - 1].kind;

		if (kind == CSTRACE_LEAVE || kind == CSTRACE_EXCEPTION || kind == CSTRACE_GAP)
			count--;
	}
	return count;
}

static void a_cut_trace_gives_a_prefix(struct trial *trial)
{
	size_t reached = 0;

	trial->toy_options.instructions = SHORT_RUN;
	trial->encoding.restarts = false;
	run_program(trial);
	encode(trial);

	byte_list *bytes = &trial->trace.sample.recordings.items[0].bytes;

	for (size_t whole = bytes->count, size = 0; size <= whole; size++) {
		bytes->count = size;
		decode(trial);

		size_t count = count_before_closing(&trial->actual);

		/* An ETMv3 cancel takes back one instruction, and the record that it made. */
		if (count + trial->encoding.skips < reached || count > trial->expected.count)
			FAIL_TRIAL(trial, "%zu bytes give %zu records, and fewer gave %zu", size,
				   count, reached);
		for (size_t i = 0; i < count; i++) {
			struct cstrace_branch record = trial->actual.items[i];

			if (i == count - 1 && cstrace_is_branch(&record) && !record.to)
				record.to = trial->expected.items[i].to;
			if (!same_record(&record, &trial->expected.items[i])) {
				print_error("cut to %zu bytes\n", size);
				fail_at_record(trial, i);
			}
		}
		reached = MAX(reached, count);
	}
	compare(trial);
}

/* The unit's return stack may hold a call that came between a sync and its address, so a decoder
 * that starts there cannot be asked to know it. */
static void a_trace_without_its_start_gives_a_suffix(struct trial *trial)
{
	const size_t lead_in = 3; /* the gap, ENTER, and a branch with only part of its count */
	record_list *actual = &trial->actual, *expected = &trial->expected;

	trial->encoding.restarts = trial->encoding.formatted = false;
	trial->encoding.sync_period = 32;
	trial->encoding.quirks &= !trial->encoding.features.return_stack;
	run_program(trial);
	encode(trial);

	byte_list *bytes = &trial->trace.sample.recordings.items[0].bytes;
	size_t dropped = roll(&trial->dice, bytes->count / 3);

	for (size_t i = 0; i < dropped; i++)
		bytes->items[i] = 0xff;
	decode(trial);
	if (actual->count <= lead_in || actual->count - lead_in > expected->count)
		FAIL_TRIAL(trial, "%zu records of %zu", actual->count, expected->count);
	if (dropped && actual->items[0].detail != CSTRACE_GAP_NO_SYNC)
		FAIL_TRIAL(trial, "the first record is %s", spell_record(actual->items).text);
	for (size_t back = 1; back <= actual->count - lead_in; back++)
		if (!same_record(&actual->items[actual->count - back],
				 &expected->items[expected->count - back]))
			FAIL_TRIAL(trial, "%s should be %s",
				   spell_record(&actual->items[actual->count - back]).text,
				   spell_record(&expected->items[expected->count - back]).text);
}

/* Leaves what both decoders tell: each branch's end, outcome and distance from the last branch. */
struct outline {
	record_list branches;
	uint32_t instructions;
};

static void outline_range(void *context, const struct opencsd_range *range)
{
	struct outline *outline = context;

	outline->instructions += range->instructions;
	if (!range->ends_in_branch)
		return;
	MUST_APPEND(outline->branches,
		    (struct cstrace_branch){.from = range->end,
					    .instructions = outline->instructions,
					    .taken = range->taken,
					    .detail = 4});
	outline->instructions = 0;
}

static void reduce_to_outline(record_list *records)
{
	struct outline outline = {0};

	for (size_t i = 0; i < records->count; i++) {
		const struct cstrace_branch *record = &records->items[i];

		outline_range(&outline, &(struct opencsd_range){
						.end = record->from + record->detail,
						.instructions = record->instructions,
						.ends_in_branch = cstrace_is_branch(record),
						.taken = record->taken,
					});
	}
	free(records->items);
	*records = outline.branches;
}

/* OpenCSD 1.3 gets these wrong, or by design tells them otherwise. */
static void keep_to_what_opencsd_knows(struct trial *trial)
{
	struct encoding *encoding = &trial->encoding;

	trial->toy_options.exotic = false;
	encoding->features.commits_in_cycles = false;
	encoding->features.return_stack &= encoding->features.protocol == CSTRACE_PTM;
	encoding->skips = false;
}

static void opencsd_agrees(struct trial *trial)
{
	struct sample *sample = &trial->trace.sample;
	struct outline outline = {0};

	keep_to_what_opencsd_knows(trial);
	run_program(trial);
	generate(&trial->trace, &trial->toy, &trial->encoding);

	struct opencsd *opencsd = opencsd_open(&(struct opencsd_options){
		.unit = &sample->unit,
		.formatted = sample->formatted,
		.read_code = sample_read_code,
		.code_context = sample,
		.on_range = outline_range,
		.range_context = &outline,
	});

	assert_non_null(opencsd);
	for (size_t i = 0; i < sample->recordings.count; i++) {
		const byte_list *bytes = &sample->recordings.items[i].bytes;

		if (!opencsd_decode(opencsd, bytes->items, bytes->count))
			FAIL_TRIAL(trial, "OpenCSD gave up in recording %zu", i);
	}
	opencsd_close(opencsd);
	trial->expected = outline.branches;
	decode(trial);
	reduce_to_outline(&trial->actual);
	compare(trial);
}

/* OpenCSD's C API never frees its wrapper of the callback. */
const char *__lsan_default_suppressions(void)
{
	return "leak:ocsd_dt_set_gen_elem_outfn";
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		PROPERTY(records_are_what_executed),
		PROPERTY(opencsd_agrees),
		PROPERTY(pieces_and_batches_do_not_matter),
		PROPERTY(notes_tell_the_time_and_leave_the_path_alone),
		PROPERTY(software_filters_are_exact),
		PROPERTY(hardware_filters_do_not_matter),
		PROPERTY(lanes_merge_into_one_path),
		PROPERTY(only_what_runs_between_the_markers_shows),
		PROPERTY(a_cut_trace_gives_a_prefix),
		PROPERTY(a_trace_without_its_start_gives_a_suffix),
	};

	read_trial_arguments(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
