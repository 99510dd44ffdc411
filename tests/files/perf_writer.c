/* Lays out the records and the header of a perf.data file. */
#include "files/perf_writer.h"

#include "common/require.h"

#include <string.h>

enum {
	PMU_TYPE = 11,
	TRACE_EVENT = 41,
	DUMMY_EVENT = 42,
	HEADER_SIZE = 104,
	ATTR_SIZE = 112,
	BUILD_ID_FEATURE = 2,
	COMPRESSED_PART = 24, /* so small that records straddle the parts */
	TICK = 1000,

	RECORD_HW_ID = 21,
	RECORD_ATTR = 64,
	RECORD_BUILD_ID = 67,
	RECORD_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_TIME_CONV = 79,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

#define WORDS(...)                                                                                 \
	(const uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)

static uint64_t pair(uint32_t first, uint32_t second)
{
	return (uint64_t)second << 32 | first;
}

static void put_words(byte_list *list, const uint64_t *words, size_t count)
{
	put_bytes(list, words, count * sizeof *words);
}

static void pad(byte_list *list)
{
	while (list->count % sizeof(uint64_t))
		put_byte(list, 0);
}

/* Frees the body. */
static void put_record(byte_list *list, uint32_t type, uint16_t misc, byte_list body)
{
	struct perf_event_header header = {type, misc, sizeof header + body.count};

	put_bytes(list, &header, sizeof header);
	put_bytes(list, body.items, body.count);
	free(body.items);
}

/* As in perf's own files, only the trace event notes the CPU of a thread's records. */
static uint64_t sample_type(const struct perf_style *style, uint64_t event)
{
	uint64_t type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER;

	if (style->per_cpu)
		return type | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	return style->version >= 2 && event == TRACE_EVENT ? type | PERF_SAMPLE_CPU : type;
}

static void put_compressed(struct perf_writer *writer, byte_list record)
{
	ZSTD_inBuffer input = {record.items, record.count, 0};
	bool aligned = writer->style.compression == PERF_Z_ALIGNED;

	for (size_t left = 1; left;) {
		uint8_t part[COMPRESSED_PART];
		ZSTD_outBuffer output = {part, sizeof part, 0};
		byte_list body = {0};

		left = ZSTD_compressStream2(writer->stream, &output, &input, ZSTD_e_flush);
		REQUIRE(!ZSTD_isError(left));
		if (aligned)
			put_words(&body, WORDS(output.pos));
		put_bytes(&body, part, output.pos);
		if (aligned)
			pad(&body);
		put_record(&writer->records, aligned ? RECORD_COMPRESSED2 : RECORD_COMPRESSED, 0,
			   body);
	}
}

void perf_record(struct perf_writer *writer, uint32_t type, uint16_t misc, const uint64_t *words,
		 size_t count, const char *name)
{
	bool of_trace =
		type == PERF_RECORD_AUX || type == PERF_RECORD_ITRACE_START || type == RECORD_HW_ID;
	uint64_t event = of_trace ? TRACE_EVENT : DUMMY_EVENT;
	uint64_t fields = sample_type(&writer->style, event);
	byte_list body = {0}, record = {0};

	put_words(&body, words, count);
	put_bytes(&body, name, name ? strlen(name) + 1 : 0);
	pad(&body);
	if (type < RECORD_ATTR) {
		put_words(&body, WORDS(pair(writer->pid, writer->tid)));
		writer->time += TICK;
		if (fields & PERF_SAMPLE_TIME)
			put_words(&body, WORDS(writer->time));
		if (fields & PERF_SAMPLE_CPU)
			put_words(&body, WORDS(writer->cpu));
		put_words(&body, WORDS(event));
	}
	put_record(&record, type, misc, body);
	if (type < RECORD_ATTR && writer->stream)
		put_compressed(writer, record);
	else
		put_bytes(&writer->records, record.items, record.count);
	free(record.items);
}

static void put_info(struct perf_writer *writer)
{
	const struct perf_style *style = &writer->style;
	struct cstrace_unit unit = unit_with(&style->features);
	bool is_ete = unit.protocol == CSTRACE_ETE;
	byte_list body = {0};

	put_words(&body, WORDS(3, style->version, pair(WRITER_CPUS, PMU_TYPE), 0));
	for (int cpu = 0; cpu < WRITER_CPUS; cpu++) {
		put_words(&body, WORDS(is_ete ? 0x5050505050505050 : 0x4040404040404040, cpu));
		if (style->version)
			put_words(&body, WORDS(7 + is_ete + (style->version >= 2)));
		put_words(&body, WORDS(unit.trcconfigr, preferred_id(cpu), unit.trcidr0,
				       unit.trcidr1, unit.trcidr2, unit.trcidr8, 0));
		if (is_ete)
			put_words(&body, WORDS(unit.trcdevarch));
		if (style->version >= 2)
			put_words(&body, WORDS(style->virtual_time ? 1 : UINT64_MAX));
	}
	put_record(&writer->records, RECORD_INFO, 0, body);
}

void perf_open(struct perf_writer *writer, struct perf_style style)
{
	style.features.protocol = style.features.protocol ?: CSTRACE_ETMV4;
	*writer = (struct perf_writer){.style = style, .pid = 1, .tid = 1};
	if (style.compression)
		writer->stream = ZSTD_createCStream();
	perf_record(writer, RECORD_TIME_CONV, 0, WORDS(1, 4, 0, 0, 0, true), NULL);
	put_info(writer);
}

static void put_attr(byte_list *list, const struct perf_style *style, uint64_t event)
{
	struct perf_event_attr attr = {.type = event == TRACE_EVENT ? PMU_TYPE : PERF_TYPE_SOFTWARE,
				       .size = ATTR_SIZE,
				       .sample_type = sample_type(style, event),
				       .exclude_kernel = !style->traces_kernel,
				       .sample_id_all = true};

	put_bytes(list, &attr, ATTR_SIZE);
}

static void put_pipe_start(byte_list *file, const struct perf_writer *writer)
{
	put_words(file, WORDS(2 * sizeof(uint64_t)));
	for (uint64_t event = TRACE_EVENT; event <= DUMMY_EVENT; event++) {
		byte_list body = {0};

		put_attr(&body, &writer->style, event);
		put_words(&body, WORDS(event));
		put_record(file, RECORD_ATTR, 0, body);
	}
}

static void put_file_start(byte_list *file, const struct perf_writer *writer)
{
	size_t section = 2 * sizeof(uint64_t), entry = ATTR_SIZE + section;
	size_t attrs = HEADER_SIZE + 2 * sizeof(uint64_t);

	put_words(file, WORDS(HEADER_SIZE, entry, attrs, 2 * entry, attrs + 2 * entry,
			      writer->records.count, 0, 0, 1 << BUILD_ID_FEATURE, 0, 0, 0));
	put_words(file, WORDS(TRACE_EVENT, DUMMY_EVENT));
	for (size_t i = 0; i < 2; i++) {
		put_attr(file, &writer->style, TRACE_EVENT + i);
		put_words(file, WORDS(HEADER_SIZE + i * sizeof(uint64_t), sizeof(uint64_t)));
	}
}

byte_list perf_close(struct perf_writer *writer)
{
	byte_list file = {0};

	put_bytes(&file, "PERFILE2", strlen("PERFILE2"));
	(writer->style.pipe ? put_pipe_start : put_file_start)(&file, writer);
	put_bytes(&file, writer->records.items, writer->records.count);
	if (!writer->style.pipe)
		put_words(&file, WORDS(file.count + 2 * sizeof(uint64_t), writer->build_ids.count));
	put_bytes(&file, writer->build_ids.items, writer->build_ids.count);
	ZSTD_freeCStream(writer->stream);
	free(writer->records.items);
	free(writer->build_ids.items);
	free(writer->trace.items);
	return file;
}

void perf_map(struct perf_writer *writer, uint64_t base, const char *name, char id)
{
	uint64_t ids = 0x0101010101010101 * id;

	/* The size leaves room to spare, as the loader's first mapping of a library does. */
	perf_record(writer, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | (id ? 1 << 14 : 0),
		    WORDS(pair(writer->pid, writer->tid), base, 4 * BINARY_SIZE, 0, pair(20, ids),
			  ids, ids, pair(5, 2)),
		    name);
}

void perf_map_kernel(struct perf_writer *writer, uint64_t base)
{
	perf_record(writer, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
		    WORDS(pair(-1, 0), base, BINARY_SIZE, base), "[kernel.kallsyms]_text");
}

void perf_list_build_id(struct perf_writer *writer, const char *name, char id)
{
	uint8_t bytes[24] = {0};
	byte_list body = {0};

	memset(bytes, id, 20);
	put_little_endian(&body, UINT32_MAX, sizeof(uint32_t));
	put_bytes(&body, bytes, sizeof bytes);
	put_bytes(&body, name, strlen(name) + 1);
	pad(&body);
	put_record(&writer->build_ids, RECORD_BUILD_ID, PERF_RECORD_MISC_USER, body);
}

void perf_exec(struct perf_writer *writer)
{
	perf_record(writer, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
		    WORDS(pair(writer->pid, writer->tid)), "name");
}

void perf_fork(struct perf_writer *writer, int pid, int tid)
{
	perf_record(writer, PERF_RECORD_FORK, 0,
		    WORDS(pair(pid, writer->pid), pair(tid, writer->tid), writer->time), NULL);
}

void perf_trace_id(struct perf_writer *writer, uint8_t trace_id, uint32_t sink)
{
	perf_record(writer, RECORD_HW_ID, 0,
		    WORDS(UINT64_C(1) << 56 | (uint64_t)sink << 8 | trace_id), NULL);
}

void perf_lost(struct perf_writer *writer)
{
	perf_record(writer, PERF_RECORD_LOST, 0, WORDS(DUMMY_EVENT, 1), NULL);
}

void perf_start(struct perf_writer *writer, int pid, int tid, int cpu)
{
	writer->pid = pid;
	writer->tid = tid;
	writer->cpu = cpu;
	perf_record(writer, PERF_RECORD_ITRACE_START, 0, WORDS(pair(pid, tid)), NULL);
}

void perf_switch(struct perf_writer *writer, int pid, int tid)
{
	perf_record(writer, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, NULL, 0, NULL);
	writer->pid = pid;
	writer->tid = tid;
	perf_record(writer, PERF_RECORD_SWITCH, 0, NULL, 0, NULL);
}

void perf_run_as(struct perf_writer *writer, uint8_t trace_id, struct run run)
{
	run.thread = run.thread ?: (uint32_t)writer->tid;
	run.time = run.time ?: (writer->time + TICK / 2) / 2;
	if (trace_id)
		put_framed_run(&writer->trace, &writer->style.features, trace_id, run);
	else
		put_run(&writer->trace, &writer->style.features, run);
}

void perf_run(struct perf_writer *writer, uint64_t base, unsigned turns)
{
	perf_run_as(writer, preferred_id(writer->cpu), (struct run){.base = base, .turns = turns});
}

static int ring_of(const struct perf_writer *writer)
{
	return writer->style.per_cpu ? writer->cpu : writer->tid;
}

void perf_aux(struct perf_writer *writer, uint64_t flags)
{
	uint64_t size = writer->trace.count, head = writer->heads[ring_of(writer)];

	perf_record(writer, PERF_RECORD_AUX, 0,
		    WORDS(flags & PERF_AUX_FLAG_OVERWRITE ? head + size : head, size, flags), NULL);
}

void perf_copy(struct perf_writer *writer, size_t skip)
{
	uint64_t *head = &writer->heads[ring_of(writer)];
	byte_list bytes = {0};

	for (size_t i = skip; i < writer->trace.count; i++)
		put_byte(&bytes, writer->trace.items[i]);
	if (writer->style.compression == SIMPLEPERF_Z && bytes.count) {
		size_t room = ZSTD_compressBound(bytes.count);
		uint8_t *packed = malloc(room);

		REQUIRE(packed);
		bytes.count = ZSTD_compress(packed, room, bytes.items, bytes.count, 1);
		free(bytes.items);
		bytes = (byte_list){packed, bytes.count, room};
	} else {
		pad(&bytes);
	}
	if (bytes.count)
		perf_record(writer, RECORD_AUXTRACE, 0,
			    WORDS(bytes.count, *head + skip, 0, pair(ring_of(writer), writer->tid),
				  pair(writer->style.per_cpu ? writer->cpu : -1, 0)),
			    NULL);
	put_bytes(&writer->records, bytes.items, bytes.count);
	free(bytes.items);
	*head += writer->trace.count;
	writer->trace.count = 0;
}

void perf_slice(struct perf_writer *writer, uint64_t flags)
{
	perf_aux(writer, flags);
	perf_copy(writer, 0);
}
