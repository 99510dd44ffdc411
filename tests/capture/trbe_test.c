/* TRBE, which the board cannot model, on rings filled as coresight-trbe.c fills them: raw bytes, a
 * start aligned with padding that no record covers, COLLISION at the limit, and an empty TRUNCATED
 * record when there is no room. An ETR without a formatter differs only in lacking the RAW flag. */
#include "capture/tree.h"
#include "hardware/sysfs.h"
#include "recording.h"

#include <stdio.h>
#include <stdlib.h>

enum {
	CPUS = 2,
	RING_SIZE = 8192,
	RECORDS_SIZE = 1024,
	ALIGNMENT = 64,
	PADDING = 0x70,
	TID = 77,
	RAW = PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW,

	/* The code: a start marker, an end marker, and a loop that they enclose. */
	START_MARKER = 0x1000,
	END_MARKER = 0x1004,
	LOOP = 0x1008,
};

static const uint32_t code[] = {
	0xd65f03c0, /* START_MARKER: ret */
	0xd65f03c0, /* END_MARKER: ret */
	0xf1000400, /* LOOP: subs x0, x0, #1 */
	0x54ffffe1, /* b.ne LOOP */
	0x17fffffd, /* b END_MARKER */
	0x17fffffb, /* b START_MARKER, where the trace begins */
};

static struct {
	struct perf_event_mmap_page page;
	uint8_t records[RECORDS_SIZE], bytes[RING_SIZE];
	struct channel channel;
	struct units *units;
	struct recording *recording;
	uint32_t cpu;
	uint64_t time, run_start, flags;
} rig;

static void start_rig(const char *sink_prefix, uint32_t option_flags, uint64_t record_flags)
{
	const char *root = tree_start("6.12.0", CPUS);
	struct filter filter = {.stubs = {START_MARKER, LOOP},
				.start_marker = START_MARKER,
				.end_marker = END_MARKER};
	struct mapping mapping = {.range = {START_MARKER, START_MARKER + sizeof code}};
	struct setup *setup;
	struct space *space;
	struct program *program;

	for (int cpu = 0; cpu < CPUS; cpu++) {
		tree_add_sink(PATH_OF("%s%d", sink_prefix, cpu));
		tree_add_tracer(cpu, record_flags ? NULL : PATH_OF("%s%d", sink_prefix, cpu));
	}
	memset(&rig, 0, sizeof rig);
	rig.flags = record_flags;
	rig.channel.ring =
		(struct ring){&rig.page, rig.records, RECORDS_SIZE, rig.bytes, RING_SIZE, false};
	assert_ok(setup_new(&setup, root, OPTIONS(.flags = option_flags)));
	assert_ok(units_new(&rig.units, setup));
	assert_ok(image_copy(&mapping.image, code, sizeof code, "loop"));
	assert_ok(space_new(&space, NULL));
	assert_ok(space_map(space, mapping));
	assert_ok(program_new(&program, space, &filter));
	rig.recording = recording_new(NULL, RECORDING_KEPT, SIZE_MAX);
	rig.recording->program = program;
	rig.recording->region.start(&rig.recording->region, rig.units);
	space_release(space);
	image_release(mapping.image);
	setup_release(setup);
}

static void put_in_records(const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		memcpy(&rig.records[rig.page.data_head++ % RECORDS_SIZE], (const char *)bytes + i,
		       1);
}

static void put_record(uint32_t type, const uint64_t *body, size_t words)
{
	struct record_origin origin = {.pid = TID, .tid = TID, .time = ++rig.time, .cpu = rig.cpu};
	struct perf_event_header header = {
		.type = type, .size = sizeof header + words * sizeof *body + sizeof origin};

	put_in_records(&header, sizeof header);
	put_in_records(body, words * sizeof *body);
	put_in_records(&origin, sizeof origin);
}

static void put_byte(uint8_t byte)
{
	rig.bytes[rig.page.aux_head++ % RING_SIZE] = byte;
}

static void put_address(uint32_t address)
{
	put_byte(0x9d); /* a long address of 64 bits */
	put_byte(bits(address, 8, 2));
	put_byte(bits(address, 15, 9));
	for (int i = 0; i < 6; i++)
		put_byte(0);
}

/* Synchronises, and says that EL0 code starts at `address`. */
static void start_run(uint32_t address)
{
	static const uint8_t opening[] = {0,	0,    0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, /* A-Sync */
					  0x01, 0x00,  /* Trace Info */
					  0x04,	       /* Trace On */
					  0x81, 0x30}; /* the context */

	while (rig.page.aux_head % ALIGNMENT)
		put_byte(PADDING);
	rig.run_start = rig.page.aux_head;
	for (size_t i = 0; i < sizeof opening; i++)
		put_byte(opening[i]);
	put_address(address);
}

static void switch_in(uint32_t cpu, uint32_t address)
{
	rig.cpu = cpu;
	put_record(PERF_RECORD_ITRACE_START, &(uint64_t){(uint64_t)TID << 32 | TID}, 1);
	put_record(PERF_RECORD_AUX_OUTPUT_HW_ID, &(uint64_t){0x10 + 2 * cpu}, 1);
	start_run(address);
}

static void end_run(uint64_t flags)
{
	uint64_t body[] = {rig.run_start, rig.page.aux_head - rig.run_start, rig.flags | flags};

	put_record(PERF_RECORD_AUX, body, COUNT_OF(body));
	rig.run_start = rig.page.aux_head;
}

static void put_atoms(bool taken, int count)
{
	while (count--)
		put_byte(taken ? 0xf7 : 0xf6);
}

static void begin_region(void)
{
	switch_in(0, START_MARKER + sizeof code - 4);
	put_atoms(true, 2);
	put_address(LOOP);
}

static void end_region(void)
{
	put_atoms(false, 1);
	put_atoms(true, 2);
	end_run(0);
}

static void drain(bool stopped)
{
	channels_drain(&rig.channel, 1, rig.units, &rig.recording->region.consumer, stopped);
}

/* `expected` gives the count of taken branches in the loop, and the gaps between. */
static void assert_trace(const char *expected)
{
	struct cstrace_trace *trace;
	struct cstrace_branch record;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int taken = 0;

	drain(true);
	assert_ok(recording_finish(rig.recording, &trace));
	while (cstrace_read(trace, &record, 1) == 1) {
		taken += record.kind == CSTRACE_CONDITIONAL && record.taken;
		if (record.kind != CSTRACE_GAP)
			continue;
		assert_int_equal(record.detail, CSTRACE_GAP_BUFFER_FULL);
		assert_contains(cstrace_explain_gap(trace, &record), "TRBE");
		fprintf(out, "%d gap ", taken);
		taken = 0;
	}
	fprintf(out, "%d", taken);
	fclose(out);
	assert_string_equal(text, expected);
	free(text);
	cstrace_trace_free(trace);
	units_release(rig.units);
}

static void migrate(void)
{
	begin_region();
	for (uint32_t move = 1; move <= 20; move++) {
		put_atoms(true, 501);
		end_run(0);
		drain(false);
		switch_in(move % CPUS, LOOP);
	}
	end_region();
	assert_true(rig.page.aux_head > RING_SIZE && rig.page.data_head > RECORDS_SIZE);
	assert_trace("10020");
	assert_int_equal(rig.page.aux_tail, rig.page.aux_head);
}

static void a_thread_that_migrates_has_one_ordered_trace(void **state)
{
	(void)state;
	start_rig("trbe", 0, RAW);
	migrate();
}

static void so_it_has_on_etrs_without_formatters(void **state)
{
	(void)state;
	start_rig("tmc_etr", CSTRACE_RAW_SINK, 0);
	migrate();
}

static void reaching_the_limit_is_a_gap(void **state)
{
	(void)state;
	start_rig("trbe", 0, RAW);
	begin_region();
	put_atoms(true, 100);
	end_run(PERF_AUX_FLAG_COLLISION);
	start_run(LOOP);
	put_atoms(true, 7);
	end_region();
	assert_trace("100 gap 7");
	assert_int_equal(rig.channel.halt, 0); /* the driver restarts by itself */
}

static void a_full_ring_is_a_gap_and_needs_a_restart(void **state)
{
	(void)state;
	start_rig("trbe", 0, RAW);
	begin_region();
	put_atoms(true, 100);
	end_run(PERF_AUX_FLAG_COLLISION);
	end_run(PERF_AUX_FLAG_TRUNCATED);
	drain(false);
	assert_int_equal(rig.channel.halt, CSTRACE_GAP_BUFFER_FULL);
	switch_in(1, LOOP);
	put_atoms(true, 7);
	end_region();
	assert_trace("100 gap 7");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		tree_test(a_thread_that_migrates_has_one_ordered_trace),
		tree_test(so_it_has_on_etrs_without_formatters),
		tree_test(reaching_the_limit_is_a_gap),
		tree_test(a_full_ring_is_a_gap_and_needs_a_restart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
