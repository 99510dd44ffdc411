/* Writes a trace as stock perf would have recorded it with --per-thread. */
#include "decode/unit.h"
#include "files/buffer.h"
#include "files/framer.h"
#include "files/saver.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
	PMU_TYPE = PERF_TYPE_MAX, /* any that the kernel hands out will do */
	EVENT_ID = 1,
	UNKNOWN_THREAD = 1, /* perf takes 0 for the idle thread */
	COMM_LENGTH = 15,
	STRING_ALIGNMENT = 64,
	DEFRAMED_SIZE = 4096,

	/* The registers come first, but are known only at the end. */
	LONGEST_UNIT = 4 * sizeof(uint64_t) + sizeof(struct perf_etmv4_registers),
	LONGEST_INFO = sizeof(struct perf_event_header) + sizeof(struct perf_coresight_info) +
		       FIRST_RESERVED_ID * LONGEST_UNIT,
};

struct file_start {
	struct perf_header header;
	uint64_t event_id;
	uint8_t attr[PERF_ATTR_SIZE_VER5];
	struct perf_section ids;
};

enum {
	RECORDS_OFFSET = sizeof(struct file_start) + LONGEST_INFO
};

struct sample_id {
	struct perf_thread thread;
	uint64_t event_id;
};

struct auxtrace_record {
	struct perf_event_header header;
	struct perf_auxtrace body;
};

/* `thread` is NULL for a record of perf's own, which has no sample ID. */
static void write_record(struct spool *out, struct perf_event_header header, const void *body,
			 size_t size, const char *name, const struct perf_thread *thread)
{
	size_t length = name ? strnlen(name, PATH_MAX - 1) : 0;
	size_t padding = name ? 1 + -(size + length + 1) % sizeof(uint64_t) : 0;

	header.size =
		sizeof header + size + length + padding + (thread ? sizeof(struct sample_id) : 0);
	spool_write(out, &header, sizeof header);
	spool_write(out, body, size);
	spool_write(out, name, length);
	spool_write_zeros(out, padding);
	if (thread)
		spool_write(out, &(struct sample_id){*thread, EVENT_ID}, sizeof(struct sample_id));
}

int perf_begin(struct saver *saver)
{
	return spool_write_zeros(saver->out, RECORDS_OFFSET);
}

struct saver_thread *perf_note_runner(struct saver *saver, struct saved_runner runner)
{
	int pid = runner.pid ?: runner.tid ?: UNKNOWN_THREAD, tid = runner.tid ?: pid;
	struct saver_thread *thread = table_get(&saver->threads, &(uint64_t){tid});
	struct tenancy tenancy = {{pid, runner.program}};

	if (thread && !thread->id.tid) {
		thread->id = (struct perf_thread){pid, tid};
		thread->index = saver->threads.count - 1;
	}
	return !runner.program || table_get(&saver->tenancies, &tenancy.key) ? thread : NULL;
}

static void close_run(struct saver *saver)
{
	struct run *run = &saver->run;

	if (!run->lane)
		return;

	struct saver_thread *thread = run->thread;
	uint64_t size = saver->out->size - run->offset - sizeof(struct auxtrace_record);

	/* perf drops what its decoder still holds when the bytes run out. */
	if (!(run->flags & AUX_FLAG_RAW) && size % FRAME_SIZE == 0) {
		write_padding_frame(saver->out);
		size += FRAME_SIZE;
	}

	uint64_t padded = size + -size % AUXTRACE_ALIGNMENT;
	struct auxtrace_record record = {
		{.type = RECORD_AUXTRACE, .size = sizeof record},
		{padded, thread->ring_size, .index = thread->index, thread->id.tid, .cpu = -1}};

	/* perf refuses part of a frame. */
	struct perf_aux aux = {thread->ring_size,
			       run->flags & AUX_FLAG_RAW ? size : size - size % FRAME_SIZE,
			       run->flags};

	spool_write_zeros(saver->out, padded - size);
	spool_patch(saver->out, run->offset, &record, sizeof record);
	write_record(saver->out, (struct perf_event_header){.type = PERF_RECORD_AUX}, &aux,
		     sizeof aux, NULL, &thread->id);
	spool_write(saver->index, &(struct perf_section){run->offset, sizeof record},
		    sizeof(struct perf_section));
	thread->ring_size += padded;
	run->lane = NULL;
}

static bool fits_frames(const struct cstrace_unit *unit)
{
	return unit->trace_id && unit->trace_id < FIRST_RESERVED_ID;
}

/* New frames would hide that loss. */
static bool ends_within_frame(const struct chunk *chunk)
{
	uint8_t bytes[DEFRAMED_SIZE];
	struct deframer deframer;

	deframer_start(&deframer, chunk->unit->trace_id);
	for (const uint8_t *input = chunk->bytes; input < chunk->bytes + chunk->size;)
		deframe(&deframer, &input, chunk->bytes + chunk->size, bytes, bytes + sizeof bytes);
	return deframer.partial_size;
}

/* perf takes raw bytes from only one unit, and gives all of a buffer's frames to one thread. */
static bool needs_new_frames(const struct chunk *chunk)
{
	if (!chunk->formatted)
		return fits_frames(chunk->unit);

	id_set ids = frames_census(chunk->bytes, chunk->size);

	return count_ids(sources_in(ids)) > 1 && ids & only_id(chunk->unit->trace_id) &&
	       !ends_within_frame(chunk);
}

static void write_own_frames(struct spool *out, struct saver_lane *lane)
{
	const uint8_t *input = lane->chunk.bytes, *end = input + lane->chunk.size;
	uint8_t bytes[DEFRAMED_SIZE];

	while (input < end) {
		size_t size =
			deframe(&lane->deframer, &input, end, bytes, bytes + sizeof bytes) - bytes;

		write_frames(out, lane->chunk.unit->trace_id, (struct bytes){bytes, size});
		if (lane->deframer.at_barrier)
			write_barrier(out);
	}
}

int perf_add_chunk(struct saver *saver, struct saver_lane *lane, struct saved_chunk *saved)
{
	const struct chunk *chunk = &lane->chunk;
	struct saver_thread *thread = perf_note_runner(saver, saved->runner);

	if (!thread)
		return -ENOMEM;
	if (!chunk->unit)
		return 0;
	if (!saved->continues) {
		lane->reframes = needs_new_frames(chunk);
		deframer_start(&lane->deframer, chunk->unit->trace_id);
	}
	saved->formatted = chunk->formatted || lane->reframes;
	if (!saved->continues || saver->run.lane != lane || saver->run.thread != thread)
		close_run(saver);
	if (!saver->run.lane && chunk->size) {
		saver->run = (struct run){lane, saver->out->size, thread,
					  saved->formatted ? 0 : AUX_FLAG_RAW};
		spool_write_zeros(saver->out, sizeof(struct auxtrace_record));
	}
	if (chunk->lost_before || chunk->lost_after)
		saver->run.flags |= PERF_AUX_FLAG_TRUNCATED;
	saved->offset = saver->out->size;
	if (!lane->reframes || !chunk->size)
		spool_write(saver->out, chunk->bytes, chunk->size);
	else if (chunk->formatted)
		write_own_frames(saver->out, lane);
	else
		write_frames(saver->out, chunk->unit->trace_id,
			     (struct bytes){chunk->bytes, chunk->size});
	saved->size = saver->out->size - saved->offset;
	return saver->out->error ?: saver->index->error;
}

static void write_threads(struct saver *saver)
{
	char name[COMM_LENGTH + 1];

	for (size_t i = 0; i < saver->threads.count; i++) {
		const struct perf_thread *thread =
			&((struct saver_thread *)saver->threads.items[i])->id;

		snprintf(name, sizeof name, "%s",
			 thread->pid == getpid() ? program_invocation_short_name : "cstrace");
		write_record(saver->out, (struct perf_event_header){.type = PERF_RECORD_COMM},
			     thread, sizeof *thread, name, thread);
	}
}

/* `known` is the process's space before, or NULL. */
static void write_mappings(struct spool *out, int pid, const struct space *space,
			   const struct space *known)
{
	size_t count;
	const struct mapping *mappings = space_mappings(space, &count);

	for (size_t i = 0; i < count; i++) {
		const struct mapping *mapping = &mappings[i];
		const struct mapping *old = known ? space_find(known, mapping->range.start) : NULL;
		struct {
			struct perf_mmap map;
			struct perf_mmap2 more;
		} body = {{{pid, pid},
			   mapping->range.start,
			   mapping->range.end - mapping->range.start,
			   mapping->offset},
			  {.protection = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE}};

		if (!old || memcmp(old, mapping, sizeof *old) != 0)
			write_record(out,
				     (struct perf_event_header){PERF_RECORD_MMAP2,
								PERF_RECORD_MISC_USER, 0},
				     &body, sizeof body, image_name(mapping->image),
				     &body.map.thread);
	}
}

/* perf decodes such a file only once it has read every record, so these may come last. */
static void write_processes(struct saver *saver)
{
	const struct space *last_space = NULL;
	int last_pid = 0;

	for (size_t i = 0; i < saver->tenancies.count; i++) {
		const struct tenancy *tenancy = saver->tenancies.items[i];
		const struct space *space =
			program_space(numbered(&saver->programs, tenancy->key.program));
		int pid = tenancy->key.pid;

		write_mappings(saver->out, pid, space, pid == last_pid ? last_space : NULL);
		last_space = space;
		last_pid = pid;
	}
}

static uint8_t *put_unit(uint8_t *at, const struct cstrace_unit *unit, uint64_t cpu)
{
	uint64_t id = fits_frames(unit) ? unit->trace_id : 1;
	bool is_ete = unit->protocol == CSTRACE_ETE;
	uint64_t etmv3[] = {MAGIC_ETMV3, cpu, 4, unit->etmcr, id, unit->etmccer, unit->etmidr};
	uint64_t etmv4[] = {is_ete ? MAGIC_ETE : MAGIC_ETMV4,
			    cpu,
			    7 + is_ete,
			    unit->trcconfigr,
			    id,
			    unit->trcidr0,
			    unit->trcidr1,
			    unit->trcidr2,
			    unit->trcidr8,
			    0,
			    unit->trcdevarch};

	if (!is_etm4(unit))
		return mempcpy(at, etmv3, sizeof etmv3);
	return mempcpy(at, etmv4, sizeof etmv4 - (is_ete ? 0 : sizeof *etmv4));
}

/* Gives its size. perf wants each trace ID once, and makes a queue for each number up to the
 * highest CPU's, so that must reach the number of threads. */
static size_t write_info(struct saver *saver)
{
	const struct cstrace_unit *by_id[FIRST_RESERVED_ID] = {0};
	struct perf_coresight_info info = {
		.type = AUXTRACE_CORESIGHT, .version = 1, .pmu_type = PMU_TYPE};
	struct perf_event_header header = {.type = RECORD_AUXTRACE_INFO};
	uint8_t record[LONGEST_INFO], *end = record + sizeof header + sizeof info;

	for (size_t number = saver->units.count; number; number--) {
		const struct cstrace_unit *unit = numbered(&saver->units, number);

		by_id[fits_frames(unit) ? unit->trace_id : 1] = unit;
	}
	for (size_t id = 0; id < COUNT_OF(by_id); id++)
		if (by_id[id])
			end = put_unit(end, by_id[id],
				       MAX(saver->threads.count, 1) - 1 + info.cpus++);
	if (!info.cpus)
		return 0;
	header.size = end - record;
	memcpy(mempcpy(record, &header, sizeof header), &info, sizeof info);
	spool_patch(saver->out, RECORDS_OFFSET - header.size, record, header.size);
	return header.size;
}

static int write_build_ids(struct saver *saver)
{
	struct perf_event_header header = {.misc = PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE};

	for (size_t i = 0; i < saver->images.count; i++) {
		const struct image *image = numbered(&saver->images, i + 1);
		struct build_id id = image_build_id(image);
		struct perf_build_id entry = {.pid = -1, .size = id.size};

		memcpy(entry.bytes, id.bytes, id.size);
		if (id.size)
			write_record(saver->out, header, &entry, sizeof entry, image_name(image),
				     NULL);
	}
	return 0;
}

static int write_architecture(struct saver *saver)
{
	struct {
		uint32_t size;
		char name[STRING_ALIGNMENT];
	} string = {STRING_ALIGNMENT, "aarch64"};

	return spool_write(saver->out, &string, sizeof string);
}

static int write_index(struct saver *saver)
{
	uint64_t count = saver->index->size / sizeof(struct perf_section);

	spool_write(saver->out, &count, sizeof count);
	return spool_append(saver->out, saver->index);
}

static int write_features(struct saver *saver, struct perf_header *header)
{
	static const struct {
		unsigned bit;
		int (*write)(struct saver *saver);
	} features[] = {
		{FEATURE_BUILD_ID, write_build_ids},
		{FEATURE_ARCH, write_architecture},
		{FEATURE_AUXTRACE, write_index},
		{FEATURE_CSTRACE, write_saved_section},
	};
	struct perf_section places[COUNT_OF(features)];
	uint64_t table = saver->out->size;
	int error = spool_write_zeros(saver->out, sizeof places);

	for (size_t i = 0; i < COUNT_OF(features) && !error; i++) {
		header->features[features[i].bit / 64] |= UINT64_C(1) << features[i].bit % 64;
		places[i].offset = saver->out->size;
		error = features[i].write(saver);
		places[i].size = saver->out->size - places[i].offset;
	}
	return error ?: spool_patch(saver->out, table, places, sizeof places);
}

int perf_end(struct saver *saver)
{
	struct perf_event_attr attr = {.type = PMU_TYPE,
				       .size = PERF_ATTR_SIZE_VER5,
				       .sample_period = 1,
				       .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						      PERF_SAMPLE_IDENTIFIER,
				       .exclude_kernel = 1,
				       .exclude_hv = 1,
				       .sample_id_all = 1};
	size_t attr_size = PERF_ATTR_SIZE_VER5 + sizeof(struct perf_section);
	struct file_start start = {
		.header = {.size = sizeof start.header,
			   .attr_size = attr_size,
			   .attrs = {offsetof(struct file_start, attr), attr_size}},
		.event_id = EVENT_ID,
		.ids = {offsetof(struct file_start, event_id), sizeof start.event_id}};

	memcpy(start.header.magic, PERF_MAGIC, sizeof start.header.magic);
	memcpy(start.attr, &attr, sizeof start.attr);
	close_run(saver);
	write_threads(saver);
	write_processes(saver);
	write_record(saver->out, (struct perf_event_header){.type = RECORD_FINISHED_ROUND}, NULL, 0,
		     NULL, NULL);
	start.header.data.offset = RECORDS_OFFSET - write_info(saver);
	start.header.data.size = saver->out->size - start.header.data.offset;
	return write_features(saver, &start.header)
		       ?: spool_patch(saver->out, 0, &start, sizeof start);
}
