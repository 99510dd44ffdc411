/* Gathers from perf's records what decoding needs. */
#include "base/error.h"
#include "files/binaries.h"
#include "files/perf_recording.h"

#include <sys/mman.h>
#include <sys/utsname.h>

enum {
	MOST_SLICES = 2000000,
	MOST_STINTS = 8000000,
	MOST_CHANGES = 1000000,
};

static int fail_short(const char *record)
{
	return fail(EBADMSG, "a %s record is too short", record);
}

static int compare_ids(const void *left, const void *right)
{
	return ORDER(((const struct event_id *)left)->id, ((const struct event_id *)right)->id);
}

/* perf sees to it that every event has its ID at the same distance from a record's end. */
static uint64_t sample_type_of(const struct perf_recording *recording, struct bytes body)
{
	uint64_t type = recording->first_sample_type;
	size_t words = 1;

	if (!recording->event_ids.count)
		return type;
	if (!(type & PERF_SAMPLE_IDENTIFIER))
		words += __builtin_popcountll(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));

	struct event_id wanted = {.id = bytes_word(body, body.size - words * sizeof(uint64_t))};
	const struct event_id *found =
		bsearch(&wanted, recording->event_ids.items, recording->event_ids.count,
			sizeof wanted, compare_ids);

	return found ? found->sample_type : type;
}

static struct sample read_sample(struct perf_recording *recording, struct bytes body)
{
	uint64_t type = sample_type_of(recording, body);
	uint64_t at = body.size - __builtin_popcountll(type) * sizeof(uint64_t);
	struct sample sample = {.thread = {-1, -1}, .cpu = -1};

	if (at > body.size)
		type = 0;
	if (type & PERF_SAMPLE_TID) {
		bytes_read(body, at, &sample.thread, sizeof sample.thread);
		at += sizeof(uint64_t);
	}
	if (type & PERF_SAMPLE_TIME) {
		recording->moment = bytes_word(body, at);
		at += sizeof(uint64_t);
	}
	at += __builtin_popcountll(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)) *
	      sizeof(uint64_t);
	if (type & PERF_SAMPLE_CPU)
		sample.cpu = (int32_t)bytes_word(body, at);
	recording->moment += !recording->timed;
	sample.moment = recording->moment;
	return sample;
}

static int add_change(struct perf_recording *recording, struct change change)
{
	if (recording->changes.count == MOST_CHANGES)
		return fail(EFBIG, "the limit is %d mappings, forks and execs", MOST_CHANGES);
	change.moment = recording->moment;
	change.order = recording->changes.count;
	return APPEND(recording->changes, change);
}

static int read_mmap(struct perf_recording *recording, struct perf_event_header header,
		     struct bytes body)
{
	struct perf_mmap map;
	struct perf_mmap2 more = {0};
	bool has_more = header.type == PERF_RECORD_MMAP2;
	unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const char *name = bytes_string(body, sizeof map + (has_more ? sizeof more : 0));

	if (!name)
		return fail_short("MMAP");
	bytes_read(body, 0, &map, sizeof map);
	if (has_more)
		bytes_read(body, sizeof map, &more, sizeof more);
	if (header.misc & PERF_RECORD_MISC_MMAP_DATA || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER ||
	    (more.protection && !(more.protection & PROT_EXEC)))
		return 0;

	struct change change = {
		.kind = mode == PERF_RECORD_MISC_KERNEL ? CHANGE_KERNEL_MAP : CHANGE_MAP,
		.thread = map.thread,
		.range = {map.start, map.start + MIN(map.size, UINT64_MAX - map.start)},
		.offset = map.offset};
	struct build_id id = build_id_of(more.build_id,
					 header.misc & MISC_MMAP_BUILD_ID ? more.build_id_size : 0);

	return binaries_name(recording->binaries, name, id, &change.binary)
		       ?: add_change(recording, change);
}

static int read_comm(struct perf_recording *recording, struct perf_event_header header,
		     struct bytes body)
{
	struct change change = {.kind = header.misc & PERF_RECORD_MISC_COMM_EXEC ? CHANGE_EXEC
										 : CHANGE_NAME};

	if (!bytes_read(body, 0, &change.thread, sizeof change.thread))
		return fail_short("COMM");
	return add_change(recording, change);
}

static int read_fork(struct perf_recording *recording, struct perf_event_header header,
		     struct bytes body)
{
	struct perf_fork fork;

	if (!bytes_read(body, 0, &fork, sizeof fork))
		return fail_short("FORK");

	/* perf makes up forks for processes that it finds running, then lists their mappings. */
	bool copies = fork.pid != fork.parent_pid && recording->moment &&
		      !(header.misc & PERF_RECORD_MISC_FORK_EXEC);

	return add_change(recording, (struct change){.kind = copies ? CHANGE_FORK : CHANGE_NAME,
						     .thread = {fork.pid, fork.tid},
						     .parent_pid = fork.parent_pid});
}

int read_build_id(struct perf_recording *recording, struct perf_event_header header,
		  struct bytes body)
{
	struct perf_build_id entry;
	const char *name = bytes_string(body, sizeof entry);
	unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (!name)
		return fail_short("build ID");
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return 0;
	bytes_read(body, 0, &entry, sizeof entry);
	return binaries_expect(recording->binaries, name,
			       build_id_of(entry.bytes, header.misc & MISC_BUILD_ID_SIZE
								? entry.size
								: sizeof entry.bytes));
}

void read_feature(struct perf_recording *recording, uint64_t feature, struct bytes section)
{
	struct utsname own;

	if ((feature != FEATURE_HOST && feature != FEATURE_KERNEL_RELEASE) || uname(&own))
		return;

	const char *text = bytes_string(section, sizeof(uint32_t)) ?: "";

	if (feature == FEATURE_HOST)
		recording->binaries->same_host = !strcmp(text, own.nodename);
	else
		recording->binaries->same_kernel = !strcmp(text, own.release);
}

static int add_stint(struct perf_recording *recording, struct sample sample, bool starts_trace)
{
	if (recording->stints.count == MOST_STINTS)
		return fail(EFBIG, "the limit is %d context switches", MOST_STINTS);
	return APPEND(recording->stints, (struct stint){sample.moment, sample.thread, sample.cpu,
							recording->stints.count, starts_trace});
}

static int read_trace_start(struct perf_recording *recording, struct sample sample,
			    struct bytes body)
{
	if (!bytes_read(body, 0, &sample.thread, sizeof sample.thread))
		return fail_short("ITRACE_START");
	return add_stint(recording, sample, true);
}

int add_slice(struct perf_recording *recording, struct slice slice)
{
	if (recording->slices.count == MOST_SLICES)
		return fail(EFBIG, "the limit is %d time slices", MOST_SLICES);
	slice.order = recording->slices.count;
	return APPEND(recording->slices, slice);
}

static int read_aux(struct perf_recording *recording, struct sample sample, struct bytes body)
{
	struct perf_aux aux;

	if (!bytes_read(body, 0, &aux, sizeof aux))
		return fail_short("AUX");
	if (aux.flags & PERF_AUX_FLAG_OVERWRITE) {
		aux.size = MIN(aux.size, aux.offset);
		aux.offset -= aux.size;
	}
	if (aux.size > UINT64_MAX - aux.offset)
		return fail(EBADMSG, "an AUX record's size is impossible");
	return add_slice(recording, (struct slice){.offset = aux.offset,
						   .size = aux.size,
						   .sample = sample,
						   .flags = aux.flags});
}

int add_piece(struct perf_recording *recording, struct perf_auxtrace auxtrace, struct bytes bytes)
{
	bool per_cpu = auxtrace.cpu != -1;

	if (recording->pieces.count == MOST_SLICES)
		return fail(EFBIG, "the limit is %d AUXTRACE records", MOST_SLICES);
	if (recording->pieces.count && per_cpu != recording->per_cpu)
		return fail(EBADMSG, "buffers of threads are mixed with buffers of CPUs");
	if (auxtrace.offset > INT64_MAX)
		return fail(EBADMSG, "an AUXTRACE record's offset is impossible");
	recording->per_cpu = per_cpu;
	return APPEND(recording->pieces, (struct piece){bytes, auxtrace.offset, recording->moment,
							per_cpu ? auxtrace.cpu : auxtrace.tid});
}

static int add_announcement(struct perf_recording *recording, struct sample sample,
			    struct bytes body)
{
	if (recording->announcements.count == MOST_SLICES)
		return fail(EFBIG, "the limit is %d AUX_OUTPUT_HW_ID records", MOST_SLICES);
	return APPEND(recording->announcements,
		      (struct announcement){bytes_word(body, 0), sample.cpu});
}

static int read_kernel_record(struct perf_recording *recording, struct perf_event_header header,
			      struct bytes body)
{
	if (!recording->ids_sorted)
		SORT(recording->event_ids, compare_ids);
	recording->ids_sorted = true;

	struct sample sample = read_sample(recording, body);

	switch (header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return read_mmap(recording, header, body);
	case PERF_RECORD_COMM:
		return read_comm(recording, header, body);
	case PERF_RECORD_FORK:
		return read_fork(recording, header, body);
	case PERF_RECORD_ITRACE_START:
		return read_trace_start(recording, sample, body);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return header.misc & PERF_RECORD_MISC_SWITCH_OUT
			       ? 0
			       : add_stint(recording, sample, false);
	case PERF_RECORD_AUX:
		return read_aux(recording, sample, body);
	case PERF_RECORD_LOST:
		return add_slice(
			recording,
			(struct slice){.sample = sample, .lost_before = CSTRACE_GAP_RECORDS_LOST});
	case RECORD_HW_ID:
		return add_announcement(recording, sample, body);
	default:
		return 0;
	}
}

static int read_attr(struct perf_recording *recording, struct bytes body)
{
	struct perf_event_attr attr;

	bytes_read(body, 0, &attr, sizeof attr);
	if (attr.size < PERF_ATTR_SIZE_VER0 || attr.size > body.size)
		return fail_short("ATTR");
	if (recording->ids_sorted)
		return fail(EBADMSG, "an event is defined after records have begun");
	return add_event(recording, bytes_part(body, 0, attr.size), bytes_from(body, attr.size));
}

int read_record(struct perf_recording *recording, struct perf_event_header header,
		struct bytes body)
{
	switch (header.type) {
	case 0:
		return fail(EBADMSG, "a record's type is 0");
	case PERF_RECORD_SAMPLE:
		return 0;
	case RECORD_ATTR:
		return read_attr(recording, body);
	case RECORD_BUILD_ID:
		return read_build_id(recording, header, body);
	case RECORD_AUXTRACE_INFO:
		return read_cpus(recording, body);
	case RECORD_FEATURE:
		read_feature(recording, bytes_word(body, 0), bytes_from(body, sizeof(uint64_t)));
		return 0;
	case RECORD_TIME_CONV:
		/* Before Linux 5.10 it ends after `zero`, and is there only if that holds. */
		if (!bytes_read(body, 0, &recording->clock, sizeof recording->clock))
			recording->clock.has_zero = true;
		return 0;
	default:
		return header.type < RECORD_ATTR ? read_kernel_record(recording, header, body) : 0;
	}
}
