/* Works out from the kernel's records what was traced and what was lost. */
#include "capture/slices.h"

#include "base/clock.h"
#include "base/error.h"

#include <limits.h>
#include <stdlib.h>

enum {
	FIRST_FIXED_TRACE_ID = 0x10, /* before Linux 6.3, CPU n has this plus 2n */
	FIXED_TRACE_ID_COUNT = 48,
	TRACE_ID_MASK = 0x7f,
	/* Sinks copy whole words or frames, and take less room than this for none. */
	LEAST_USEFUL_ROOM = 48,
	/* Between stops, cstrace_sink publishes no less than this share of the ring. */
	MODULE_RECORD_SHARE = 8,
};

struct drain {
	struct units *units;
	struct consumer *consumer;
};

int units_new(struct units **result, struct setup *setup)
{
	struct units *units =
		calloc(1, sizeof *units + setup->machine.cpu_count * sizeof units->of_cpu[0]);

	if (!units)
		return fail_no_memory();
	atomic_init(&units->references, 1);
	units->setup = setup_hold(setup);
	units->announced = setup->machine.kernel >= KERNEL_VERSION_OF(6, 3);
	*result = units;
	return 0;
}

struct units *units_hold(struct units *units)
{
	atomic_fetch_add(&units->references, 1);
	return units;
}

void units_release(struct units *units)
{
	if (!units || atomic_fetch_sub(&units->references, 1) > 1)
		return;
	setup_release(units->setup);
	free(units);
}

static void learn_unit(struct units *units, uint32_t cpu, uint32_t trace_id)
{
	struct cstrace_unit unit;

	if (cpu < (uint32_t)units->setup->machine.cpu_count && !units->of_cpu[cpu].trace_id &&
	    setup_unit(units->setup, cpu, &unit) == 0) {
		unit.trace_id = trace_id;
		units->of_cpu[cpu] = unit;
	}
}

/* NULL unless the kernel is known to trace the CPU. */
static const struct cstrace_unit *unit_of(struct units *units, uint32_t cpu)
{
	const struct machine *machine = &units->setup->machine;

	if (cpu >= (uint32_t)machine->cpu_count)
		return NULL;
	if (units->of_cpu[cpu].trace_id)
		return &units->of_cpu[cpu];
	/* Only TRBE, which has no use for the ID, reaches CPUs beyond the fixed IDs. */
	if (!units->announced && machine->cpus[cpu].route == ROUTE_TRACED)
		learn_unit(units, cpu, FIRST_FIXED_TRACE_ID + 2 * (cpu % FIXED_TRACE_ID_COUNT));
	return units->of_cpu[cpu].trace_id ? &units->of_cpu[cpu] : NULL;
}

static struct slice empty_slice(const struct channel *channel)
{
	return (struct slice){.ring = &channel->ring,
			      .pid = channel->runner.pid,
			      .tid = channel->runner.tid,
			      .cpu = channel->runner.cpu};
}

void channel_report_loss(const struct channel *channel, struct consumer *consumer,
			 enum cstrace_gap cause)
{
	struct slice slice = empty_slice(channel);

	slice.lost_after = cause;
	if (consumer)
		consumer->take_slice(consumer, &slice);
}

/* A run that gave no bytes leaves no record, and nor does one on a CPU that is not traced. */
static void settle_start(struct channel *channel, const struct drain *drain)
{
	if (!channel->unanswered)
		return;
	channel->unanswered = false;
	if (channel->ring.bytes && unit_of(drain->units, channel->runner.cpu))
		channel->failed = false;
	else if (!channel->lost_records)
		channel_report_loss(channel, drain->consumer, CSTRACE_GAP_UNTRACED_CPU);
}

static void take_start(struct channel *channel, const struct record *record,
		       const struct drain *drain)
{
	settle_start(channel, drain);
	/* Which restart followed the program's prctl() is unknown, so each counts until ours. */
	if (channel->has_started &&
	    (is_tripped(&channel->tripwire) || channel->halt == CSTRACE_GAP_CUT_SHORT)) {
		channel->halt = CSTRACE_GAP_CUT_SHORT;
		channel_report_loss(channel, drain->consumer, channel->halt);
	}
	channel->has_started = true;
	channel->runner = record->origin;
	channel->unanswered = true;
	channel->mixed = false;
	if (!channel->ring.bytes)
		settle_start(channel, drain);
}

static void take_lost_records(struct channel *channel, const struct drain *drain)
{
	channel->lost_records = channel->failed = true;
	channel->unanswered = false;
	channel->halt = CSTRACE_GAP_RECORDS_LOST;
	channel_report_loss(channel, drain->consumer, CSTRACE_GAP_RECORDS_LOST);
}

/* An empty record with TRUNCATED means that there was no room, or no sink. */
static void take_failed_start(struct channel *channel, const struct record *record,
			      const struct drain *drain)
{
	bool no_room =
		channel->was_full || (record->aux.flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);

	channel->failed = true;
	channel->halt = no_room ? CSTRACE_GAP_BUFFER_FULL : CSTRACE_GAP_SINK_BUSY;
	channel_report_loss(channel, drain->consumer, channel->halt);
}

static void take_bytes(struct channel *channel, const struct record *record,
		       const struct drain *drain, bool follows_start)
{
	const struct setup *setup = drain->units->setup;
	struct slice slice = empty_slice(channel);
	uint64_t flags = record->aux.flags;

	slice.unit = unit_of(drain->units, record->origin.cpu);
	slice.size = record->aux.size;
	slice.position = record->aux.offset - (channel->ring.overwrites ? slice.size : 0);
	slice.formatted =
		!(flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW) && !(setup->flags & CSTRACE_RAW_SINK);
	if (setup->machine.kind == SINK_MODULE) {
		slice.continues = !follows_start;
		slice.may_go_on = slice.size >= channel->ring.bytes_size / MODULE_RECORD_SHARE;
	}

	/* A sink that overflowed keeps its newest bytes. TRBE stops, and so keeps its oldest.
	 * cstrace_sink marks the place with a barrier, flags it as PARTIAL, and goes on. */
	if (flags & PERF_AUX_FLAG_TRUNCATED)
		slice.lost_before = channel->halt = CSTRACE_GAP_BUFFER_FULL;
	if (flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_COLLISION | PERF_AUX_FLAG_PARTIAL))
		slice.lost_after = CSTRACE_GAP_BUFFER_FULL;
	if (follows_start)
		channel->failed = false;

	/* The bytes are of no use if we cannot tell whose they are. */
	if (!slice.unit || channel->mixed || record->origin.cpu != channel->runner.cpu)
		channel_report_loss(channel, drain->consumer, CSTRACE_GAP_RECORDS_LOST);
	else if (drain->consumer)
		drain->consumer->take_slice(drain->consumer, &slice);
}

static void take_aux(struct channel *channel, const struct record *record,
		     const struct drain *drain)
{
	struct ring *ring = &channel->ring;
	uint64_t end = record->aux.offset + record->aux.size;
	bool follows_start = channel->unanswered;

	channel->unanswered = false;
	if (!record->aux.size && (record->aux.flags & PERF_AUX_FLAG_TRUNCATED)) {
		take_failed_start(channel, record, drain);
		return;
	}
	take_bytes(channel, record, drain, follows_start);
	if (!ring->overwrites) {
		channel->was_full =
			end - channel->first_tail + LEAST_USEFUL_ROOM >= ring->bytes_size;
		ring_free_to(ring, end);
	}
}

__attribute__((noinline)) static void
take_mapping(const struct channel *channel, const struct record *record, struct consumer *consumer)
{
	struct address_range range = {record->mmap.start, record->mmap.start + record->mmap.size};
	char path[PATH_MAX];

	ring_peek_path(&channel->ring, record, path, sizeof path);
	if (consumer && path[0] == '/' && path[1] != '/') /* "//anon" is no file */
		consumer->take_mapping(consumer, range, record->mmap.offset, path);
}

static void take_record(struct channel *channel, const struct record *record,
			const struct drain *drain)
{
	switch (record->header.type) {
	case PERF_RECORD_ITRACE_START:
		take_start(channel, record, drain);
		break;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		drain->units->announced = true;
		learn_unit(drain->units, record->origin.cpu, record->hardware_id & TRACE_ID_MASK);
		break;
	case PERF_RECORD_AUX:
		take_aux(channel, record, drain);
		break;
	case PERF_RECORD_MMAP:
		take_mapping(channel, record, drain->consumer);
		break;
	case PERF_RECORD_SWITCH:
		if (record->origin.tid != channel->runner.tid)
			channel->mixed = true;
		break;
	case PERF_RECORD_LOST:
		take_lost_records(channel, drain);
		break;
	default:
		break;
	}
}

/* The channel whose next record is the oldest, and no newer than `horizon`. */
static struct channel *peek_oldest(struct channel *channels, size_t count, uint64_t horizon,
				   struct record *oldest)
{
	struct channel *found = NULL;

	if (count == 1)
		return ring_peek(&channels->ring, oldest) ? channels : NULL;
	for (size_t i = 0; i < count; i++) {
		struct record record;

		if (ring_peek(&channels[i].ring, &record) && record.origin.time <= horizon) {
			horizon = record.origin.time;
			found = &channels[i];
			*oldest = record;
		}
	}
	return found;
}

void channels_drain(struct channel *channels, size_t count, struct units *units,
		    struct consumer *consumer, bool stopped)
{
	/* A record newer than this may follow one that another CPU has yet to publish. */
	uint64_t horizon = stopped || count == 1 ? NEVER : clock_now();
	struct drain drain = {units, consumer};
	struct record record;

	for (size_t i = 0; i < count; i++) {
		channels[i].first_tail = ring_tail(&channels[i].ring);
		channels[i].crowded = ring_is_crowded(&channels[i].ring);
	}
	for (struct channel *channel; (channel = peek_oldest(channels, count, horizon, &record));) {
		take_record(channel, &record, &drain);
		ring_skip(&channel->ring, &record);
	}
	for (size_t i = 0; i < count; i++) {
		/* The kernel owns up to dropped records only when it next writes one. */
		if (channels[i].crowded)
			take_lost_records(&channels[i], &drain);
		if (stopped)
			settle_start(&channels[i], &drain);
	}
}

size_t slice_surviving_size(const struct slice *slice)
{
	uint64_t end = slice->position + slice->size;
	uint64_t written_since = MAX(ring_head(slice->ring), end) - end;

	if (written_since >= slice->ring->bytes_size)
		return 0;
	return MIN(slice->size, slice->ring->bytes_size - written_since);
}
