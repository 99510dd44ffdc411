/* Each function writes one kind of recording, and the table says what it must decode to. */
#include "files/recordings.h"

#include "decode/synthetic/formatter.h"

enum {
	OVERWRITE = PERF_AUX_FLAG_OVERWRITE,
	TRUNCATED = PERF_AUX_FLAG_TRUNCATED,
	FRAME = 16,
	TRBE_PADDING = 0x70,
};

static void slice_of(struct perf_writer *writer, uint64_t base, unsigned turns)
{
	perf_start(writer, writer->pid, writer->tid, writer->cpu);
	perf_run(writer, base, turns);
	perf_slice(writer, 0);
}

static void migrates(struct perf_writer *writer)
{
	perf_run(writer, FIRST_BASE, 3);
	perf_slice(writer, 0);
	perf_start(writer, 1, 1, 1);
	perf_map(writer, SECOND_BASE, "/b", 'b');
	perf_run(writer, SECOND_BASE, 4);
	perf_slice(writer, 0);
	writer->cpu = 0;
	slice_of(writer, FIRST_BASE, 5);
}

static void has_simpleperf_records(struct perf_writer *writer)
{
	/* Its size is 0x10010, of which `misc` holds the top half. */
	struct perf_event_header header = {.type = 32769, .misc = 1, .size = 0x10};
	uint64_t everywhere[] = {UINT32_MAX, 0, UINT64_MAX, 0};

	perf_record(writer, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, everywhere,
		    COUNT_OF(everywhere), "[kernel.kallsyms]");
	put_bytes(&writer->records, &header, sizeof header);
	for (size_t i = sizeof header; i < 0x10010; i++)
		put_byte(&writer->records, 0);
	migrates(writer);
}

static void has_two_threads(struct perf_writer *writer)
{
	perf_fork(writer, 1, 2);
	slice_of(writer, FIRST_BASE, 3);
	writer->tid = 2;
	slice_of(writer, FIRST_BASE, 4);
	writer->tid = 1;
	slice_of(writer, FIRST_BASE, 5);
}

static void forks_and_execs(struct perf_writer *writer)
{
	perf_fork(writer, 2, 2);
	writer->pid = writer->tid = 2;
	slice_of(writer, FIRST_BASE, 3);
	perf_exec(writer);
	perf_map(writer, FIRST_BASE, "/b", 0);
	slice_of(writer, FIRST_BASE, 4);
	writer->pid = writer->tid = 1;
	slice_of(writer, FIRST_BASE, 5);
}

static void execs_within_a_slice(struct perf_writer *writer)
{
	perf_run(writer, FIRST_BASE, 3);
	perf_exec(writer);
	perf_map(writer, SECOND_BASE, "/b", 0);
	perf_run(writer, SECOND_BASE, 4);
	perf_slice(writer, 0);
	slice_of(writer, FIRST_BASE, 5);
}

static void remaps_within_a_slice(struct perf_writer *writer)
{
	slice_of(writer, FIRST_BASE, 3);
	perf_start(writer, 1, 1, 0);
	perf_run(writer, FIRST_BASE, 4);
	perf_map(writer, FIRST_BASE, "/b", 0);
	perf_slice(writer, 0);
	slice_of(writer, FIRST_BASE, 5);
}

static void maps_into_spare_room(struct perf_writer *writer)
{
	perf_run(writer, FIRST_BASE, 3);
	perf_map(writer, FIRST_BASE + BINARY_SIZE, "/b", 0);
	perf_map(writer, FIRST_BASE, "/a", 0);
	perf_run(writer, FIRST_BASE + BINARY_SIZE, 4);
	perf_slice(writer, 0);
}

/* Two processes have different code at the same address, and take turns within one slice. */
static void switches_within_a_slice(struct perf_writer *writer)
{
	writer->pid = writer->tid = 2;
	perf_map(writer, FIRST_BASE, "/b", 0);
	perf_start(writer, 1, 1, 0);
	for (unsigned turns = 3; turns <= 5; turns++) {
		perf_run(writer, FIRST_BASE, turns);
		if (turns < 5)
			perf_switch(writer, 3 - writer->pid, 3 - writer->tid);
	}
	perf_slice(writer, 0);
}

/* Both CPUs' bytes land in the ring of the one that stops last. */
static void shares_a_sink(struct perf_writer *writer)
{
	writer->pid = writer->tid = 2;
	perf_map(writer, FIRST_BASE, "/b", 0);
	perf_start(writer, 2, 2, 1);
	perf_run_as(writer, preferred_id(0), (struct run){FIRST_BASE, 3, .thread = 1, .time = 10});
	perf_run_as(writer, preferred_id(0), (struct run){FIRST_BASE, 5, .thread = 1, .time = 30});
	perf_run_as(writer, preferred_id(1), (struct run){FIRST_BASE, 4, .thread = 2, .time = 20});
	perf_slice(writer, 0);
}

/* The second CPU started too late to keep the sink going, and too early to restart it. */
static void copies_a_stopped_sink_again(struct perf_writer *writer)
{
	perf_fork(writer, 1, 2);
	for (int cpu = 0; cpu < WRITER_CPUS; cpu++) {
		perf_start(writer, 1, 1 + cpu, cpu);
		perf_run_as(writer, preferred_id(0), (struct run){.base = FIRST_BASE, .turns = 3});
		perf_slice(writer, 0);
	}
	slice_of(writer, FIRST_BASE, 4);
}

/* Nothing is committed, so the first slice's context is known only once the second has come. */
static void stops_while_speculating(struct perf_writer *writer)
{
	perf_fork(writer, 1, 2);
	perf_run_as(writer, preferred_id(0), (struct run){FIRST_BASE, 3, .thread = 2});
	perf_slice(writer, 0);
	slice_of(writer, FIRST_BASE, 4);
}

static void run_on_two_sinks(struct perf_writer *writer, unsigned extra_turns)
{
	for (int cpu = 0; cpu < WRITER_CPUS; cpu++) {
		perf_start(writer, 1, 1 + cpu, cpu);
		perf_trace_id(writer, 1, 100 + cpu);
		perf_run_as(writer, 1,
			    (struct run){.base = FIRST_BASE, .turns = 3 + cpu * extra_turns});
		perf_slice(writer, 0);
	}
}

static void has_one_id_on_two_sinks(struct perf_writer *writer)
{
	run_on_two_sinks(writer, 1);
}

/* That is no stale copy. */
static void has_the_same_bytes_on_two_sinks(struct perf_writer *writer)
{
	run_on_two_sinks(writer, 0);
}

/* The kernel writes a mapping to one CPU's ring, and perf copies the other's first. */
static void is_out_of_order(struct perf_writer *writer)
{
	uint64_t earlier = writer->time;

	writer->time *= 10;
	writer->cpu = 1;
	slice_of(writer, FIRST_BASE, 4);
	writer->time = earlier;
	writer->cpu = 0;
	slice_of(writer, FIRST_BASE, 3);
	perf_map(writer, FIRST_BASE, "/b", 0);
}

static void comes_from_trbe(struct perf_writer *writer)
{
	for (unsigned turns = 3; turns <= 5; turns++) {
		perf_start(writer, 1, 1, turns % WRITER_CPUS);
		perf_run_as(writer, 0, (struct run){.base = FIRST_BASE, .turns = turns});
		perf_aux(writer, FLAG_RAW | (turns == 4 ? FLAG_COLLISION : 0));
		for (unsigned i = 0; i < turns; i++)
			put_byte(&writer->trace, TRBE_PADDING);
		perf_copy(writer, 0);
	}
}

static void overflows(struct perf_writer *writer)
{
	slice_of(writer, FIRST_BASE, 3);
	put_barrier(&writer->trace);
	perf_run(writer, FIRST_BASE, 4);
	perf_slice(writer, TRUNCATED);
	perf_slice(writer, TRUNCATED);
	slice_of(writer, FIRST_BASE, 5);
}

static void finds_the_sink_busy(struct perf_writer *writer)
{
	slice_of(writer, FIRST_BASE, 3);
	perf_slice(writer, TRUNCATED);
}

static void loses_records(struct perf_writer *writer)
{
	slice_of(writer, FIRST_BASE, 3);
	perf_lost(writer);
	slice_of(writer, FIRST_BASE, 4);
}

static void loses_an_aux_record(struct perf_writer *writer)
{
	slice_of(writer, FIRST_BASE, 3);
	perf_run(writer, FIRST_BASE, 4);
	perf_copy(writer, 0);
	slice_of(writer, FIRST_BASE, 5);
}

static void lacks_its_last_bytes(struct perf_writer *writer)
{
	slice_of(writer, FIRST_BASE, 3);
	perf_run(writer, FIRST_BASE, 4);
	perf_aux(writer, 0);
}

static void visits_an_untraced_cpu(struct perf_writer *writer)
{
	slice_of(writer, FIRST_BASE, 3);
	perf_start(writer, 1, 1, WRITER_CPUS);
	writer->cpu = 0;
	slice_of(writer, FIRST_BASE, 4);
}

static void has_an_unlisted_id(struct perf_writer *writer)
{
	perf_run_as(writer, 0x33, (struct run){.base = FIRST_BASE, .turns = 3});
	perf_slice(writer, 0);
}

static void has_only_padding(struct perf_writer *writer)
{
	for (int i = 0; i < FRAME; i++)
		put_byte(&writer->trace, !i);
	perf_slice(writer, 0);
}

/* One slice is overwritten, and the start of the next. */
static void take_snapshot(struct perf_writer *writer, unsigned turns)
{
	perf_run(writer, FIRST_BASE, 9);
	perf_aux(writer, OVERWRITE);
	perf_copy(writer, writer->trace.count);
	perf_run(writer, FIRST_BASE, 9);
	perf_run(writer, FIRST_BASE, turns);
	perf_aux(writer, OVERWRITE);
	perf_copy(writer, FRAME);
}

static void takes_snapshots(struct perf_writer *writer)
{
	take_snapshot(writer, 3);
	take_snapshot(writer, 4);
}

static void takes_overlapping_snapshots(struct perf_writer *writer)
{
	perf_run(writer, FIRST_BASE, 3);
	perf_slice(writer, OVERWRITE);
	perf_run(writer, FIRST_BASE, 4);
	perf_aux(writer, OVERWRITE);
	writer->trace.count = writer->heads[1] = 0;
	perf_run(writer, FIRST_BASE, 3);
	perf_run(writer, FIRST_BASE, 4);
	perf_copy(writer, 0);
}

#define MIGRATED "1:a*3 1:b*4 1:a*5"
#define TOOK_TURNS "1:a*3 2:b*4 1:a*5"
#define PER_CPU .version = 2, .per_cpu = true
#define TIMED .features.timestamps = true

const struct known_recording known_recordings[] = {
	{"version_0", migrates, MIGRATED, {.version = 0}},
	{"version_1", migrates, MIGRATED, {.version = 1}},
	{"version_2", migrates, MIGRATED, {.version = 2}},
	{"pipe", migrates, MIGRATED, {.version = 1, .pipe = true}},
	{"compressed", migrates, MIGRATED, {.version = 1, .compression = PERF_Z}},
	{"compressed_pipe",
	 migrates,
	 MIGRATED,
	 {PER_CPU, .pipe = true, .compression = PERF_Z_ALIGNED}},
	{"simpleperf",
	 has_simpleperf_records,
	 MIGRATED,
	 {.version = 1, .traces_kernel = true, .per_cpu = true}},
	{"simpleperf_compressed",
	 migrates,
	 MIGRATED,
	 {.version = 1, .per_cpu = true, .compression = SIMPLEPERF_Z}},
	{"per_cpu", migrates, MIGRATED, {PER_CPU, TIMED, .features.context_ids = true}},
	{"threads", has_two_threads, "1:a*3 2:a*4 1:a*5", {.version = 1}},
	{"timed_threads", has_two_threads, "1:a*3 2:a*4 1:a*5", {.version = 2, TIMED}},
	{"fork_and_exec", forks_and_execs, "2:a*3 2:b*4 1:a*5", {PER_CPU}},
	{"exec_within_a_slice", execs_within_a_slice, "1:a*3 1:b*4 !no-code", {.version = 1}},
	{"remapping", remaps_within_a_slice, "1:a*3 !no-code 1:b*5", {.version = 1}},
	{"spare_room", maps_into_spare_room, "1:a*3 1:b*4", {.version = 1}},
	{"context_ids",
	 switches_within_a_slice,
	 TOOK_TURNS,
	 {PER_CPU, .features.context_ids = true}},
	{"switch_records",
	 switches_within_a_slice,
	 TOOK_TURNS,
	 {PER_CPU, TIMED, .virtual_time = true}},
	{"no_way_to_tell", switches_within_a_slice, "!no-code", {PER_CPU, TIMED}},
	{"shared_sink", shares_a_sink, TOOK_TURNS, {PER_CPU, TIMED, .features.context_ids = true}},
	{"shared_sink_without_context_ids", shares_a_sink, TOOK_TURNS, {PER_CPU, TIMED}},
	{"stale_copy", copies_a_stopped_sink_again, "1:a*3 !sink-busy 2:a*4", {PER_CPU}},
	{"speculating",
	 stops_while_speculating,
	 "!cut-short !cut-short",
	 {PER_CPU, .features.context_ids = true, .features.speculation = 32}},
	{"per_sink_ids", has_one_id_on_two_sinks, "1:a*3 2:a*4", {PER_CPU, TIMED}},
	{"same_bytes_on_two_sinks",
	 has_the_same_bytes_on_two_sinks,
	 "1:a*3 2:a*3",
	 {PER_CPU, TIMED}},
	{"out_of_order", is_out_of_order, "1:a*3 1:b*4", {PER_CPU}},
	{"trbe",
	 comes_from_trbe,
	 "1:a*7 !buffer-full 1:a*5",
	 {.version = 2, .features.protocol = CSTRACE_ETE}},
	{"overflow", overflows, "1:a*3 !buffer-full 1:a*4 !buffer-full 1:a*5", {.version = 1}},
	{"sink_busy", finds_the_sink_busy, "1:a*3 !sink-busy", {.version = 1}},
	{"lost_records", loses_records, "1:a*3 !records-lost 1:a*4", {.version = 1}},
	{"lost_aux_record", loses_an_aux_record, "1:a*3 !records-lost 1:a*9", {.version = 1}},
	{"missing_bytes", lacks_its_last_bytes, "1:a*3 !cut-short", {.version = 1}},
	{"untraced_cpu", visits_an_untraced_cpu, "1:a*3 !untraced-cpu 1:a*4", {.version = 2}},
	{"unlisted_id", has_an_unlisted_id, "!unknown-id", {.version = 1}},
	{"only_padding", has_only_padding, "!no-sync", {.version = 1}},
	{"snapshots", takes_snapshots, "1:a*3 !buffer-full 1:a*4", {.version = 1}},
	{"overlapping_snapshots", takes_overlapping_snapshots, "1:a*7", {.version = 1}},
};

const size_t known_recording_count = COUNT_OF(known_recordings);

void start_command(struct perf_writer *writer, struct perf_style style)
{
	perf_open(writer, style);
	perf_start(writer, 1, 1, 0);
	perf_exec(writer);
	perf_map(writer, FIRST_BASE, "/a", 0);
}

byte_list make_recording(const struct known_recording *known)
{
	struct perf_writer writer;

	start_command(&writer, known->style);
	known->write(&writer);
	return perf_close(&writer);
}
