/* The contract of the stream API, errors included. */
#include "common/assertions.h"
#include "notation.h"

#include <stdlib.h>

enum {
	LOOP_RECORDS = 5, /* ENTER, three jumps and LEAVE */
	BATCH_SIZE = 16,
};

struct fixture {
	case_list cases;
	const struct code_segment *code;
	const byte_list *bytes;
	struct cstrace_stream_options options;
	struct cstrace_trace *trace;
	struct cstrace_branch batch[BATCH_SIZE];
};

static int set_up(void **state)
{
	char loop[] = "case  loop\n"
		      "unit  etm4\n"
		      "code  1000: op, b 1000\n"
		      "trace start 1000, atoms EEE\n";
	struct fixture *fixture = calloc(1, sizeof(*fixture));

	read_cases(&fixture->cases, loop, __FILE__);

	const struct sample *sample = &fixture->cases.items[0].sample;

	fixture->code = &sample->code.items[0];
	fixture->bytes = &sample->recordings.items[0].bytes;
	fixture->options.size = sizeof(fixture->options);
	fixture->options.unit = sample->unit;
	*state = fixture;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	cstrace_trace_free(fixture->trace);
	free_cases(&fixture->cases);
	free(fixture);
	return 0;
}

static int open_stream(struct fixture *fixture)
{
	return cstrace_stream_open(&fixture->trace, &fixture->options);
}

static int add_code(struct fixture *fixture)
{
	const struct code_segment *code = fixture->code;

	return cstrace_stream_add_code(fixture->trace, code->address, code->bytes.items,
				       code->bytes.count);
}

static int feed(struct fixture *fixture)
{
	return cstrace_stream_feed(fixture->trace, fixture->bytes->items, fixture->bytes->count);
}

static ssize_t read_batch(struct fixture *fixture)
{
	return cstrace_read(fixture->trace, fixture->batch, BATCH_SIZE);
}

static size_t count_to_end(struct fixture *fixture)
{
	record_list records = {0};
	ssize_t status = read_records(fixture->trace, &(struct delivery){.batch_size = BATCH_SIZE},
				      &records);

	free(records.items);
	assert_int_equal(status, 0);
	return records.count;
}

static void give_everything(struct fixture *fixture)
{
	assert_int_equal(open_stream(fixture), 0);
	assert_int_equal(add_code(fixture), 0);
	assert_int_equal(feed(fixture), 0);
	assert_int_equal(cstrace_stream_end(fixture->trace), 0);
}

static void data_trace_is_refused_by_name(void **state)
{
	static const struct {
		enum cstrace_protocol protocol;
		uint32_t trcconfigr, etmcr;
	} requests[] = {
		{CSTRACE_ETMV4, .trcconfigr = 1 << 1},	/* loads have atoms */
		{CSTRACE_ETMV4, .trcconfigr = 1 << 2},	/* stores have atoms */
		{CSTRACE_ETMV4, .trcconfigr = 1 << 16}, /* addresses */
		{CSTRACE_ETMV4, .trcconfigr = 1 << 17}, /* values */
		{CSTRACE_ETMV3, .etmcr = 1 << 2},	/* values */
		{CSTRACE_ETMV3, .etmcr = 1 << 3},	/* addresses */
	};
	struct fixture *fixture = *state;
	struct cstrace_unit *unit = &fixture->options.unit;

	for (size_t i = 0; i < COUNT_OF(requests); i++) {
		*unit = unit_with(&(struct features){.protocol = requests[i].protocol});
		unit->trcconfigr |= requests[i].trcconfigr;
		unit->etmcr |= requests[i].etmcr;
		assert_fails(open_stream(fixture), ENOTSUP, "data trace");
	}
}

static void an_unknown_protocol_is_refused(void **state)
{
	struct fixture *fixture = *state;

	fixture->options.unit.protocol = 0;
	assert_fails(open_stream(fixture), EINVAL, "protocol");
	fixture->options.unit.protocol = CSTRACE_PTM + 1;
	assert_fails(open_stream(fixture), EINVAL, "protocol");
	assert_int_equal(cstrace_stream_open(&fixture->trace, NULL), -EINVAL);
}

static void frames_need_a_trace_id_that_they_can_hold(void **state)
{
	static const uint32_t impossible[] = {0, 0x70, 0x7f, 0x112};
	struct fixture *fixture = *state;

	fixture->options.formatted = true;
	for (size_t i = 0; i < COUNT_OF(impossible); i++) {
		fixture->options.unit.trace_id = impossible[i];
		assert_fails(open_stream(fixture), EINVAL, "trace ID");
	}
}

static void options_from_a_newer_header_are_taken_only_if_unused(void **state)
{
	struct fixture *fixture = *state;
	struct {
		struct cstrace_stream_options known;
		uint64_t added;
	} options = {fixture->options, 1};

	options.known.size = sizeof(options);
	assert_fails(cstrace_stream_open(&fixture->trace, &options.known), E2BIG,
		     "cstrace_stream_options");
	options.added = 0;
	assert_int_equal(cstrace_stream_open(&fixture->trace, &options.known), 0);
}

static void reading_waits_for_bytes_until_the_end(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(open_stream(fixture), 0);
	assert_int_equal(add_code(fixture), 0);
	assert_int_equal(read_batch(fixture), -EAGAIN);
	assert_int_equal(feed(fixture), 0);

	ssize_t early = read_batch(fixture);

	assert_in_range(early, LOOP_RECORDS - 2, LOOP_RECORDS - 1);
	assert_int_equal(read_batch(fixture), -EAGAIN);
	assert_int_equal(cstrace_stream_end(fixture->trace), 0);
	assert_int_equal(early + count_to_end(fixture), LOOP_RECORDS);
	assert_int_equal(read_batch(fixture), 0);
}

static void code_comes_before_the_first_read(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(open_stream(fixture), 0);
	assert_int_equal(feed(fixture), 0);
	assert_true(read_batch(fixture) > 0);
	assert_int_equal(add_code(fixture), -EBUSY);
	assert_int_equal(cstrace_stream_add_elf(fixture->trace, "/proc/self/exe", 0), -EBUSY);
}

static void code_that_cannot_be_added_is_named(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(open_stream(fixture), 0);
	assert_fails(cstrace_stream_add_elf(fixture->trace, "/no/such/file", 0), ENOENT,
		     "/no/such/file");
	assert_fails(cstrace_stream_add_elf(fixture->trace, TEXT_FILE, 0), ENOEXEC, "ELF");
	assert_int_equal(cstrace_stream_add_code(fixture->trace, UINT64_MAX - 3, fixture->batch, 8),
			 -EINVAL);
}

static void nothing_follows_the_end(void **state)
{
	struct fixture *fixture = *state;

	give_everything(fixture);
	assert_true(feed(fixture) < 0);
	assert_true(cstrace_stream_restart(fixture->trace, true) < 0);
	assert_int_equal(count_to_end(fixture), LOOP_RECORDS);
}

static void rewinding_needs_the_bytes_kept(void **state)
{
	struct fixture *fixture = *state;

	give_everything(fixture);
	assert_int_equal(count_to_end(fixture), LOOP_RECORDS);
	assert_fails(cstrace_rewind(fixture->trace), ESPIPE, "keep_bytes");
}

static void kept_bytes_can_be_read_again_from_anywhere(void **state)
{
	struct fixture *fixture = *state;

	fixture->options.keep_bytes = true;
	give_everything(fixture);
	assert_int_equal(cstrace_read(fixture->trace, fixture->batch, 2), 2);
	for (int pass = 0; pass < 2; pass++) {
		assert_int_equal(cstrace_rewind(fixture->trace), 0);
		assert_int_equal(count_to_end(fixture), LOOP_RECORDS);
	}
}

static void code_and_bytes_are_copied(void **state)
{
	struct fixture *fixture = *state;

	give_everything(fixture);
	memset(fixture->code->bytes.items, 0, fixture->code->bytes.count);
	memset(fixture->bytes->items, 0, fixture->bytes->count);
	assert_int_equal(count_to_end(fixture), LOOP_RECORDS);
}

static void a_batch_with_no_room_is_not_mistaken_for_the_end(void **state)
{
	struct fixture *fixture = *state;

	give_everything(fixture);
	assert_int_equal(cstrace_read(fixture->trace, fixture->batch, 0), -EINVAL);
	assert_int_equal(count_to_end(fixture), LOOP_RECORDS);
}

static void show_returns_the_choice_that_it_replaces(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(open_stream(fixture), 0);
	assert_int_equal(cstrace_show(fixture->trace, CSTRACE_SHOW_TIME), 0);
	assert_int_equal(cstrace_show(fixture->trace, 0), CSTRACE_SHOW_TIME);
}

static void gaps_are_explained_with_their_values(void **state)
{
	static const struct {
		struct cstrace_branch gap;
		const char *words;
	} explanations[] = {
		{{.detail = CSTRACE_GAP_NO_SYNC, .to = 300}, "no sync in 300 bytes"},
		{{.detail = CSTRACE_GAP_NO_CODE, .to = 0x7f0000}, "0x7f0000"},
		{{.detail = CSTRACE_GAP_WRONG_CODE, .to = 0x1004}, "0x1004"},
		{{.detail = CSTRACE_GAP_UNKNOWN_ID, .to = 0x20}, "0x20"},
		{{.detail = CSTRACE_GAP_FIFO_OVERFLOW}, "overflow"},
	};
	struct fixture *fixture = *state;

	give_everything(fixture);
	for (size_t i = 0; i < COUNT_OF(explanations); i++) {
		struct cstrace_branch gap = explanations[i].gap;

		gap.kind = CSTRACE_GAP;
		assert_contains(cstrace_explain_gap(fixture->trace, &gap), explanations[i].words);
	}
}

#define STREAM_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		STREAM_TEST(data_trace_is_refused_by_name),
		STREAM_TEST(an_unknown_protocol_is_refused),
		STREAM_TEST(frames_need_a_trace_id_that_they_can_hold),
		STREAM_TEST(options_from_a_newer_header_are_taken_only_if_unused),
		STREAM_TEST(reading_waits_for_bytes_until_the_end),
		STREAM_TEST(code_comes_before_the_first_read),
		STREAM_TEST(code_that_cannot_be_added_is_named),
		STREAM_TEST(nothing_follows_the_end),
		STREAM_TEST(rewinding_needs_the_bytes_kept),
		STREAM_TEST(kept_bytes_can_be_read_again_from_anywhere),
		STREAM_TEST(code_and_bytes_are_copied),
		STREAM_TEST(a_batch_with_no_room_is_not_mistaken_for_the_end),
		STREAM_TEST(show_returns_the_choice_that_it_replaces),
		STREAM_TEST(gaps_are_explained_with_their_values),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
