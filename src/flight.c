/* The flight recorder. The kernel overwrites the rings, and a recording notes only where each slice
 * lies until somebody wants the bytes. */
#include "recording.h"

#include "base/error.h"
#include "decode/frames.h"

enum {
	SNAPSHOT_ATTEMPTS = 4,
	/* More than the kernel's sync period of 4096 takes in frames, and less than any ring. */
	SIZE_WITH_A_SYNC = 6144,
};

static void drop_oldest(struct recording *recording)
{
	recording_drop_first(recording);
	recording->trace.markers.start = false;
	if (recording->first)
		recording->first->wrapped = true;
}

void flight_append(struct recording *recording, const struct slice *slice)
{
	/* With a ring for each CPU, the oldest slice may lie in one that never wraps. */
	size_t limit = slice->ring->bytes_size * recording->units->setup->machine.cpu_count;

	recording_append(recording, slice, recording->program, false);
	while (recording->first != recording->last &&
	       (recording->footprint > limit ||
		(recording->first->slice.size && !slice_surviving_size(&recording->first->slice))))
		drop_oldest(recording);
}

/* How many bytes at a slice's start are gone. If it filled the ring, then the sink wrapped too,
 * and wrote a barrier over the first frame. */
static size_t overwritten_size(const struct slice *slice)
{
	if (!slice->size)
		return 0;

	size_t surviving = MIN(slice_surviving_size(slice), slice->ring->bytes_size - FRAME_SIZE);

	return MIN(roundup(slice->size - surviving, FRAME_SIZE), slice->size);
}

/* What is left of a run that lost its start may be too short to hold a sync. */
static void drop_short_remains(struct recording *recording)
{
	const struct piece *next_run = recording->first;
	size_t size = 0;

	for (; next_run && next_run->slice.continues; next_run = next_run->next)
		size += next_run->slice.size;
	while (size < SIZE_WITH_A_SYNC && recording->first != next_run)
		drop_oldest(recording);
}

/* Drops all up to the newest byte that has been overwritten, so that what stays has no hole. */
static void drop_overwritten(struct recording *recording)
{
	struct piece *damaged = NULL;

	for (struct piece *piece = recording->first; piece; piece = piece->next)
		if (overwritten_size(&piece->slice))
			damaged = piece;
	if (damaged) {
		size_t cut = overwritten_size(&damaged->slice);

		while (recording->first != damaged)
			drop_oldest(recording);
		damaged->slice.position += cut;
		damaged->slice.size -= cut;
		if (damaged->bytes)
			damaged->bytes += cut;
		damaged->slice.continues = damaged->wrapped = true;
		recording->trace.markers.start = false;
	}
	drop_short_remains(recording);
}

/* Appends the pieces of `recording`, with their bytes, to `copy`, which may be itself. */
static void copy_pieces(struct recording *recording, struct recording *copy)
{
	const struct piece *last = recording->last;

	for (struct piece *piece = recording->first; piece; piece = piece->next) {
		recording_append(copy, &piece->slice, piece->program, true);
		if (!copy->out_of_memory)
			copy->last->wrapped = piece->wrapped;
		if (piece == last)
			break;
	}
}

void flight_land(struct recording *recording)
{
	size_t count = 0;

	drop_overwritten(recording);
	for (const struct piece *piece = recording->first; piece; piece = piece->next)
		count++;
	copy_pieces(recording, recording);
	while (count--)
		recording_drop_first(recording);
}

int flight_snapshot(struct recording *recording, struct session *session,
		    struct cstrace_trace **trace)
{
	for (int attempt = 0; attempt < SNAPSHOT_ATTEMPTS; attempt++) {
		struct recording *copy = recording_new(NULL, RECORDING_KEPT, SIZE_MAX);

		if (!copy)
			return fail_no_memory();
		session_flush(session, &recording->region.consumer);
		drop_overwritten(recording);
		copy_pieces(recording, copy);
		copy->units = units_hold(recording->units);
		copy->trace.show = recording->trace.show;
		copy->trace.markers = recording->trace.markers;
		copy->trace.markers.end = false;

		/* The kernel wrote on while we copied. A flush makes it say how far. */
		session_flush(session, &recording->region.consumer);
		drop_overwritten(copy);
		if (copy->first || !recording->first)
			return recording_finish(copy, trace);
		recording_finish(copy, NULL);
	}
	return fail(EAGAIN, "the ring was overwritten each time before it had been copied; use a "
			    "larger buffer_size");
}
