/* Matches the kernel's AUX records with the bytes that perf copied, and finds what was lost. */
#include "base/error.h"
#include "decode/frames.h"
#include "files/perf_recording.h"

#include <string.h>

enum {
	TRBE_PADDING = 0x70,
	MOST_RINGS = UINT16_MAX,
};

/* Walks one ring's pieces and AUX records together. */
struct cutter {
	struct perf_recording *recording;
	const struct piece *piece, *end; /* those not yet passed */
	uint64_t position;
	uint64_t moment;    /* of the last bytes kept */
	struct slice model; /* for bytes that no AUX record describes */
	bool described;	    /* the file has AUX records */
	bool any_bytes;
	bool overwritten; /* bytes went missing since the last that were kept */
	bool ring_full;
};

static uint64_t piece_end(const struct piece *piece)
{
	return piece->offset + piece->bytes.size;
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *one = left, *other = right;
	int order = ORDER(one->ring, other->ring) ?: ORDER(one->offset, other->offset);

	return order ?: ORDER(one->bytes.data, other->bytes.data);
}

/* A piece's padding overlaps the next piece, and successive snapshots of a ring overlap. */
static void separate_pieces(struct perf_recording *recording)
{
	struct piece *pieces = recording->pieces.items;
	size_t kept = 0;

	SORT(recording->pieces, compare_pieces);
	for (size_t i = 0; i < recording->pieces.count; i++) {
		struct piece piece = pieces[i], *last = kept ? &pieces[kept - 1] : NULL;

		if (last && last->ring == piece.ring && piece_end(last) > piece.offset) {
			uint64_t overlap = piece_end(last) - piece.offset;

			if (overlap < MIN(AUXTRACE_ALIGNMENT, last->bytes.size)) {
				last->bytes.size -= overlap;
			} else {
				piece.bytes = bytes_from(piece.bytes, overlap);
				piece.offset += overlap;
			}
		}
		if (piece.bytes.size)
			pieces[kept++] = piece;
	}
	recording->pieces.count = kept;
}

/* The next bytes that the file holds before `limit`. */
static struct bytes take_bytes(struct cutter *cutter, uint64_t limit)
{
	while (cutter->piece < cutter->end && piece_end(cutter->piece) <= cutter->position)
		cutter->piece++;
	if (cutter->piece == cutter->end || MAX(cutter->piece->offset, cutter->position) >= limit)
		return (struct bytes){0};

	uint64_t start = MAX(cutter->piece->offset, cutter->position);
	struct bytes bytes =
		bytes_part(cutter->piece->bytes, start - cutter->piece->offset, limit - start);

	cutter->position = start + bytes.size;
	return bytes;
}

static int keep(struct cutter *cutter, struct slice slice, struct bytes bytes)
{
	slice.bytes = bytes.data;
	slice.size = bytes.size;
	slice.ring_number = cutter->recording->rings;
	slice.previous_moment = cutter->moment;
	if (bytes.size) {
		cutter->any_bytes = true;
		cutter->moment = slice.sample.moment;
	}
	cutter->recording->bytes_in_slices += bytes.size;
	return add_slice(cutter->recording, slice);
}

static bool is_padding(struct bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		if (bytes.data[i] && bytes.data[i] != TRBE_PADDING)
			return false;
	return true;
}

/* Where AUX records were lost, nothing says where tracing stopped and started, or what it lost. */
static int keep_undescribed(struct cutter *cutter, uint64_t limit, const struct slice *next)
{
	int error = 0;

	for (struct bytes bytes; !error && (bytes = take_bytes(cutter, limit)).size;) {
		struct slice slice = cutter->model;

		slice.sample.moment =
			next ? next->sample.moment : MAX(cutter->piece->moment, cutter->moment);
		slice.lost_before = cutter->described ? CSTRACE_GAP_RECORDS_LOST : 0;
		if (!is_padding(bytes))
			error = keep(cutter, slice, bytes);
	}
	return error;
}

static void note_flags(struct cutter *cutter, struct slice *slice)
{
	bool truncated = slice->flags & PERF_AUX_FLAG_TRUNCATED;

	if (!slice->size) {
		if (truncated)
			slice->lost_before =
				cutter->ring_full ? CSTRACE_GAP_BUFFER_FULL : CSTRACE_GAP_SINK_BUSY;
		return;
	}

	/* A shared sink keeps its newest bytes, and TRBE its oldest. Either then pauses. */
	if (truncated && !(slice->flags & AUX_FLAG_RAW))
		slice->lost_before = CSTRACE_GAP_BUFFER_FULL;
	if (slice->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | AUX_FLAG_COLLISION))
		slice->lost_after = CSTRACE_GAP_BUFFER_FULL;
	cutter->ring_full = truncated;
}

/* In snapshot mode, all but the newest bytes are overwritten by design. */
static int keep_snapshot(struct cutter *cutter, struct slice slice)
{
	struct bytes bytes = take_bytes(cutter, slice.offset + slice.size);
	uint64_t missing = bytes.size ? cutter->position - bytes.size - slice.offset : slice.size;

	cutter->overwritten |= missing != 0;
	if (!(slice.flags & AUX_FLAG_RAW) && !cutter->recording->unformatted)
		bytes = bytes_from(bytes, -missing % FRAME_SIZE);
	if (!bytes.size)
		return 0;
	slice.wrapped = missing || !cutter->any_bytes;
	if (cutter->overwritten && cutter->any_bytes)
		slice.lost_before = CSTRACE_GAP_BUFFER_FULL;
	cutter->overwritten = false;
	return keep(cutter, slice, bytes);
}

static int keep_described(struct cutter *cutter, struct slice slice)
{
	uint64_t end = slice.offset + slice.size;

	note_flags(cutter, &slice);
	if (!slice.size)
		return slice.lost_before ? keep(cutter, slice, (struct bytes){0}) : 0;

	int error = keep_undescribed(cutter, slice.offset, &slice);

	cutter->model.flags = slice.flags;
	if (error || slice.flags & PERF_AUX_FLAG_OVERWRITE)
		return error ?: keep_snapshot(cutter, slice);

	struct bytes bytes = take_bytes(cutter, end);

	if (!bytes.size || cutter->position - bytes.size != slice.offset)
		slice.lost_before = CSTRACE_GAP_CUT_SHORT;
	if (bytes.size && cutter->position != end)
		slice.lost_after = CSTRACE_GAP_CUT_SHORT;
	return keep(cutter, slice, bytes);
}

static int compare_by_ring(const void *left, const void *right)
{
	const struct slice *one = left, *other = right;

	return ORDER(one->ring, other->ring) ?: ORDER(one->order, other->order);
}

static int compare_by_moment(const void *left, const void *right)
{
	const struct slice *one = left, *other = right;

	return ORDER(one->sample.moment, other->sample.moment) ?: ORDER(one->order, other->order);
}

static struct cutter new_cutter(struct perf_recording *recording, int ring,
				const struct piece *pieces)
{
	struct cutter cutter = {.recording = recording, .piece = pieces, .end = pieces};

	while (cutter.end < recording->pieces.items + recording->pieces.count &&
	       cutter.end->ring == ring)
		cutter.end++;
	cutter.model = (struct slice){.ring = ring,
				      .sample.thread = {-1, recording->per_cpu ? -1 : ring},
				      .sample.cpu = recording->per_cpu ? ring : -1};
	return cutter;
}

static int cut_rings(struct perf_recording *recording, const struct slice *records, size_t count)
{
	const struct piece *piece = recording->pieces.items;
	const struct piece *end = piece + recording->pieces.count;
	int error = 0;

	for (size_t next = 0; !error && (piece < end || next < count); recording->rings++) {
		int ring = MIN(piece < end ? piece->ring : INT32_MAX,
			       next < count ? records[next].ring : INT32_MAX);
		struct cutter cutter = new_cutter(recording, ring, piece);

		if (recording->rings == MOST_RINGS)
			return fail(EFBIG, "the limit is %d traced threads or CPUs", MOST_RINGS);
		cutter.described = count != 0;
		for (; !error && next < count && records[next].ring == ring; next++)
			error = keep_described(&cutter, records[next]);
		if (!error)
			error = keep_undescribed(&cutter, UINT64_MAX, NULL);
		piece = cutter.end;
	}
	return error;
}

/* The kernel says nothing when a thread runs on a CPU that it cannot trace. */
static int add_untraced(struct perf_recording *recording)
{
	int error = 0;

	for (size_t i = 0; i < recording->stints.count && !error; i++) {
		struct stint stint = recording->stints.items[i];

		if (stint.starts_trace && stint.cpu >= 0 && !cpu_numbered(recording, stint.cpu))
			error = add_slice(
				recording,
				(struct slice){.sample = {stint.moment, stint.thread, stint.cpu},
					       .lost_before = CSTRACE_GAP_UNTRACED_CPU});
	}
	return error;
}

/* CPUs can rightly give the same bytes if those are only padding, or if their IDs are the same. */
static bool repeats_other_cpu(const struct perf_recording *recording, const struct slice *slice,
			      const struct slice *last)
{
	if (slice->ring == last->ring || slice->size != last->size || slice->flags & AUX_FLAG_RAW ||
	    memcmp(slice->bytes, last->bytes, slice->size) != 0)
		return false;

	const struct traced_cpu *cpu = cpu_numbered(recording, slice->ring);
	const struct traced_cpu *other = cpu_numbered(recording, last->ring);

	return cpu && other && cpu->sink == other->sink &&
	       cpu->unit.trace_id != other->unit.trace_id &&
	       sources_in(frames_census(slice->bytes, slice->size));
}

/* A CPU that starts while another is emptying their sink joins it without restarting it (see
 * tmc_enable_etr_sink_perf() in Linux). Its trace is lost, and the old bytes are copied again. */
static void drop_stale_copies(struct perf_recording *recording)
{
	const struct slice *last = NULL;

	for (size_t i = 0; i < recording->slices.count; i++) {
		struct slice *slice = &recording->slices.items[i];

		if (last && repeats_other_cpu(recording, slice, last)) {
			recording->bytes_in_slices -= slice->size;
			slice->size = 0;
			slice->lost_before = CSTRACE_GAP_SINK_BUSY;
		} else if (slice->size) {
			last = slice;
		}
	}
}

int cut_slices(struct perf_recording *recording)
{
	int error = add_untraced(recording);

	if (error)
		return error;
	separate_pieces(recording);
	for (size_t i = 0; i < recording->slices.count; i++) {
		struct slice *slice = &recording->slices.items[i];

		slice->ring = recording->per_cpu ? slice->sample.cpu : slice->sample.thread.tid;
		if (slice->ring == -1 && recording->pieces.count)
			slice->ring = recording->pieces.items->ring;
	}
	SORT(recording->slices, compare_by_ring);

	struct slice *records = recording->slices.items;
	size_t count = recording->slices.count;

	memset(&recording->slices, 0, sizeof recording->slices);
	error = cut_rings(recording, records, count);
	free(records);
	SORT(recording->slices, compare_by_moment);
	if (recording->per_cpu && !recording->unformatted)
		drop_stale_copies(recording);
	return error;
}
