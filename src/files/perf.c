/* Turns a recording's slices into chunks, as the reader comes to them. */
#include "base/error.h"
#include "decode/unit.h"
#include "files/binaries.h"
#include "files/buffer.h"
#include "files/processes.h"

/* Without timestamps, the order of the slices is the best that is known, and one lane keeps it. */
static size_t count_lanes(const struct perf_recording *recording)
{
	if (!unit_has_timestamps(&recording->cpus.items->unit))
		return 1;

	size_t lanes = recording->per_cpu ? recording->cpus.count : recording->rings;

	return lanes && lanes <= MOST_LANES ? lanes : 1;
}

static size_t lane_of(const struct perf_recording *recording, const struct slice *slice,
		      const struct traced_cpu *cpu)
{
	if (recording->file->trace.lanes == 1)
		return 0;
	if (!recording->per_cpu)
		return slice->ring_number;
	cpu = cpu ?: cpu_numbered(recording, slice->sample.cpu);
	return cpu ? cpu - recording->cpus.items : 0;
}

static int list_loss(struct perf_recording *recording, const struct slice *slice,
		     enum cstrace_gap cause, uint64_t value)
{
	struct listed_chunk listed = loss_chunk(cause, value);

	if (!cause)
		return 0;
	listed.chunk.cpu = slice->sample.cpu;
	recording->any_chunk = true;
	return find_runner(recording, slice, NULL, false, &listed.chunk.runner, &listed.span)
		       ?: file_list(recording->file, lane_of(recording, slice, NULL), listed);
}

static int list_bytes(struct perf_recording *recording, const struct slice *slice,
		      struct traced_cpu *cpu, bool formatted, bool alone)
{
	struct listed_chunk listed = {.chunk = {.bytes = slice->bytes,
						.size = slice->size,
						.unit = &cpu->unit,
						.cpu = formatted ? cpu->number : slice->sample.cpu,
						.formatted = formatted,
						.wrapped = slice->wrapped,
						.lost_before = slice->lost_before,
						.lost_after = slice->lost_after}};

	recording->any_chunk = true;
	return find_runner(recording, slice, cpu, alone, &listed.chunk.runner, &listed.span)
		       ?: file_list(recording->file, lane_of(recording, slice, cpu), listed);
}

static int list_formatted(struct perf_recording *recording, const struct slice *slice)
{
	id_set ids = sources_in(frames_census(slice->bytes, slice->size));
	bool alone = count_ids(ids) == 1;
	size_t known = 0;
	int error = 0;

	while (ids && !error) {
		unsigned id = take_lowest_id(&ids);
		struct traced_cpu *cpu = cpu_with_id(recording, id, slice->sample.cpu);

		known += cpu != NULL;
		error = cpu ? list_bytes(recording, slice, cpu, true, alone)
			    : list_loss(recording, slice, CSTRACE_GAP_UNKNOWN_ID, id);
	}
	if (error || known)
		return error;
	return list_loss(recording, slice, slice->lost_before ?: slice->lost_after, 0);
}

static int list_slice(struct perf_recording *recording, const struct slice *slice)
{
	if (!slice->size)
		return list_loss(recording, slice, slice->lost_before, 0);
	recording->file->bytes_unlisted -= slice->size;
	if (!(slice->flags & AUX_FLAG_RAW) && !recording->unformatted)
		return list_formatted(recording, slice);

	/* Before Linux 6.3, perf does not note the CPU of a thread's slice. */
	struct traced_cpu *cpu = slice->sample.cpu < 0 ? recording->cpus.items
						       : cpu_numbered(recording, slice->sample.cpu);

	return cpu ? list_bytes(recording, slice, cpu, false, true)
		   : list_loss(recording, slice, CSTRACE_GAP_UNTRACED_CPU, 0);
}

static int list_ending(struct perf_recording *recording)
{
	struct file *file = recording->file;
	uint64_t size = 0;

	if (recording->damage)
		return file_list(file, file->trace.lanes - 1,
				 loss_chunk(CSTRACE_GAP_DAMAGED_FILE, recording->record_offset));
	if (recording->any_chunk)
		return 0;
	for (size_t i = 0; i < recording->pieces.count; i++)
		size += recording->pieces.items[i].bytes.size;
	return file_list(file, 0, loss_chunk(CSTRACE_GAP_NO_SYNC, size));
}

static int list_more(struct file *file)
{
	struct perf_recording *recording = file->state;
	size_t next = recording->slices_listed;

	/* A slice that failed may be half listed, so the trace cannot go on. */
	if (recording->error)
		return fail(-recording->error, "%s", recording->failure ?: "out of memory");
	if (next > recording->slices.count)
		return 0;
	recording->slices_listed++;
	recording->error = next < recording->slices.count
				   ? list_slice(recording, &recording->slices.items[next])
				   : list_ending(recording);
	if (recording->error)
		recording->failure = strdup(cstrace_error());
	return recording->error ?: 1;
}

static void restart(struct file *file)
{
	struct perf_recording *recording = file->state;

	recording->slices_listed = 0;
	recording->any_chunk = false;
	recording->error = 0;
	free(recording->failure);
	recording->failure = NULL;
	file->bytes_unlisted = recording->bytes_in_slices;
	for (size_t i = 0; i < recording->cpus.count; i++)
		recording->cpus.items[i].listed_until = 0;
}

static const char *explain(const struct file *file, const struct cstrace_branch *gap)
{
	const struct perf_recording *recording = file->state;

	if (gap->detail == CSTRACE_GAP_DAMAGED_FILE)
		return recording->damage;
	if (gap->detail == CSTRACE_GAP_BUFFER_FULL)
		return "the trace buffer filled before perf emptied it; record with a larger one "
		       "(-m ,64M), or with a --filter";
	if (gap->detail == CSTRACE_GAP_SINK_BUSY)
		return "the sink was busy; stop any other session that holds it, and if CPUs share "
		       "it, record on one of them or through cstrace_sink";
	return NULL;
}

static void free_recording(void *state)
{
	struct perf_recording *recording = state;

	processes_free(recording->processes);
	inflater_free(recording->inflater);
	free(recording->event_ids.items);
	free(recording->cpus.items);
	free(recording->announcements.items);
	free(recording->stints.items);
	free(recording->changes.items);
	free(recording->pieces.items);
	free(recording->slices.items);

	free(recording->damage);
	free(recording->failure);
	free(recording);
}

static int prepare(struct perf_recording *recording)
{
	struct file *file = recording->file;

	if (!recording->cpus.count)
		return fail(ENODATA,
			    "%s holds no CoreSight trace; record with `perf record -e cs_etm//u`",
			    file->name);
	if (!recording->pieces.count)
		return fail(ENODATA,
			    "%s was recorded with CoreSight, but holds no trace bytes. The sink "
			    "may have been busy, or the filter never met; `cstrace doctor` checks "
			    "a machine",
			    file->name);
	settle_cpus(recording);

	int error = inflate_pieces(recording) ?: cut_slices(recording);

	if (error)
		return fail(-error, "%s: %s", file->name, cstrace_error());
	return processes_new(&recording->processes, recording)
		       ?: file_set_lanes(file, count_lanes(recording));
}

int perf_load(struct binaries *binaries, struct bytes contents)
{
	struct file *file = binaries->file;
	struct format format = {.list_more = list_more,
				.restart = restart,
				.explain = explain,
				.free = free_recording};
	struct perf_recording *recording = calloc(1, sizeof *recording);

	if (!recording)
		return fail_no_memory();
	file_set_format(file, format, recording);
	recording->file = file;
	recording->contents = contents;
	recording->unformatted = binaries->options->unformatted;
	recording->binaries = binaries;

	int error = read_recording(recording) ?: prepare(recording);

	recording->binaries = NULL;
	format.identify = can_identify(recording) ? identify_runner : NULL;
	file_set_format(file, format, recording);
	restart(file);
	return error;
}
