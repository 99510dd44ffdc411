// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes an owner's bytes into its ring. The hardware's frames mix owners, so
 * none is ever copied: the bytes are framed anew.
 */
#include <linux/hashtable.h>
#include <linux/slab.h>

#include "ring.h"

/* ETMv4's A-sync packet, which no other packets can imitate. */
#define SYNC_ZEROS		11
#define SYNC_END		0x80

/* Records end at the first A-sync past one share of the ring, or anywhere past the other. */
#define USUAL_RECORD_SHARE	8
#define LONGEST_RECORD_SHARE	2

/* A frame of trace needs room behind it for a barrier and its padding. */
#define LEAST_ROOM		(3 * FRAME_SIZE)

/* Four frame syncs, which is how Linux's sinks tell decoders to start afresh. */
static const union frame barrier = { .bytes = {
	0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f,
	0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f,
} };

/* Ends a barrier, which could otherwise run into the next and read as an idle trace port. */
static const union frame padding = { .bytes = { FRAME_ID_CHANGE(TRACE_ID_PADDING) } };

/* The way from a perf handle to a sink's buffer is private to the CoreSight core. */
static DEFINE_HASHTABLE(rings, 8);
static DEFINE_MUTEX(rings_mutex);

struct ring *ring_create(struct perf_event *event, void **pages, int page_count, bool overwrites)
{
	struct ring *ring = kzalloc(sizeof(*ring), GFP_KERNEL);

	if (!ring)
		return NULL;

	raw_spin_lock_init(&ring->renewal);
	ring->key = event->rb;
	ring->pages = pages;
	ring->size = (unsigned long)page_count << PAGE_SHIFT;
	ring->overwrites = overwrites;

	guard(mutex)(&rings_mutex);
	hash_add_rcu(rings, &ring->link, (unsigned long)ring->key);
	return ring;
}

void ring_destroy(struct ring *ring)
{
	/* The core frees the event's paths next, which a failed renewal still needs. */
	raw_spin_lock_irq(&ring->renewal);
	raw_spin_unlock_irq(&ring->renewal);

	guard(mutex)(&rings_mutex);
	hash_del_rcu(&ring->link);
	kfree_rcu(ring, rcu);
}

/*
 * Rings are destroyed some time after their pages, so dead ones may have the
 * same key. The live one is the newest, and comes first.
 */
struct ring *ring_of(const struct perf_output_handle *handle)
{
	struct ring *ring;

	guard(rcu)();
	hash_for_each_possible_rcu(rings, ring, link, (unsigned long)handle->rb)
		if (ring->key == handle->rb)
			return ring;
	return NULL;
}

/* Each frame names its ID, so that a reader can start at any of them. */
static void begin_frame(struct ring *ring)
{
	ring->frame = (union frame){ .bytes = { FRAME_ID_CHANGE(ring->id) } };
	ring->filled = 1;
}

int ring_open(struct ring *ring, const struct perf_output_handle *handle, u8 id)
{
	if (!ring->overwrites && handle->size < LEAST_ROOM)
		return -ENOSPC;
	/* Perf's own guard against a second writer is not atomic, and lapses at each renewal. */
	if (atomic_xchg(&ring->is_open, true))
		return -EBUSY;

	ring->published = handle->head;
	ring->cut = handle->head;
	ring->head = handle->head;
	ring->limit = handle->head + handle->size;
	ring->has_gap = false;
	ring->ends_in_gap = false;
	ring->full = false;
	ring->held_zeros = 0;
	ring->id = id;
	begin_frame(ring);
	return 0;
}

void ring_close(struct ring *ring)
{
	atomic_set_release(&ring->is_open, false);
}

static void store(struct ring *ring, const union frame *frame)
{
	unsigned long offset = ring->head & (ring->size - 1);

	memcpy(ring->pages[offset >> PAGE_SHIFT] + offset_in_page(offset), frame, FRAME_SIZE);
	ring->head += FRAME_SIZE;
}

static void store_barrier(struct ring *ring)
{
	if (ring->ends_in_gap)
		return;
	store(ring, &barrier);
	store(ring, &padding);
	ring->has_gap = true;
	ring->ends_in_gap = true;
}

static bool has_room(const struct ring *ring)
{
	return ring->overwrites || ring->limit - ring->head >= LEAST_ROOM;
}

static void end_frame(struct ring *ring)
{
	ring->full = !has_room(ring);
	if (ring->full) {
		store_barrier(ring);
	} else {
		store(ring, &ring->frame);
		ring->ends_in_gap = false;
	}
	begin_frame(ring);
}

static void put_byte(struct ring *ring, u8 byte)
{
	unsigned int at = ring->filled++;

	if (at % 2 == 0) {
		ring->frame.bytes[FRAME_FLAGS] |= (byte & 1) << at / 2;
		byte &= ~1;
	}
	ring->frame.bytes[at] = byte;
	if (ring->filled == FRAME_FLAGS)
		end_frame(ring);
}

static void pad_frame(struct ring *ring)
{
	u8 *bytes = ring->frame.bytes;
	unsigned int at = ring->filled;

	if (at == 1)
		return;
	if (at % 2) {
		/* No ID can stand here, so it changes places with the last byte. */
		at--;
		bytes[at + 1] = bytes[at] | (bytes[FRAME_FLAGS] >> at / 2 & 1);
		bytes[FRAME_FLAGS] |= BIT(at / 2);
	}
	bytes[at] = FRAME_ID_CHANGE(TRACE_ID_PADDING);
	end_frame(ring);
}

static void release_zeros(struct ring *ring)
{
	for (; ring->held_zeros; ring->held_zeros--)
		put_byte(ring, 0);
}

/*
 * The perf tool decodes each record by itself, and would drop all before its
 * first A-sync. So this looks for one, and starts a frame there.
 */
static void put_byte_or_cut(struct ring *ring, u8 byte)
{
	if (!byte && ring->held_zeros < SYNC_ZEROS) {
		ring->held_zeros++;
		return;
	}
	if (byte == SYNC_END && ring->held_zeros == SYNC_ZEROS) {
		pad_frame(ring);
		ring->cut = ring->head;
	}
	if (byte)
		release_zeros(ring);
	put_byte(ring, byte);
}

void ring_write(struct ring *ring, const u8 *bytes, unsigned int count)
{
	bool wants_cut = !ring->overwrites &&
			 ring->head - ring->cut >= ring->size / USUAL_RECORD_SHARE;

	for (unsigned int i = 0; i < count; i++) {
		if (wants_cut || ring->held_zeros)
			put_byte_or_cut(ring, bytes[i]);
		else
			put_byte(ring, bytes[i]);
	}
}

static void write_out(struct ring *ring)
{
	release_zeros(ring);
	pad_frame(ring);
}

void ring_write_gap(struct ring *ring)
{
	write_out(ring);
	store_barrier(ring);
}

/* Returns the size of a record that ends at the cut, and sets its flags. */
static unsigned long publish(struct ring *ring, struct perf_output_handle *handle)
{
	unsigned long size = ring->cut - ring->published;

	/* TRUNCATED would switch the event off, and one owner's flood must not do that to all. */
	if (ring->has_gap)
		perf_aux_output_flag(handle, PERF_AUX_FLAG_PARTIAL);
	if (ring->overwrites)
		handle->head = ring->cut;
	ring->has_gap = false;
	ring->published = ring->cut;

	/* Pairs with the reader's acquiring load of aux_head, which perf stores next. */
	smp_wmb();
	return size;
}

/*
 * Gives the reader what is ready, and learns what room it has made since. On
 * failure the handle is closed and the pages may be gone.
 */
bool ring_renew(struct ring *ring, struct perf_output_handle *handle)
{
	struct perf_event *event = handle->event;
	void *aux = perf_get_aux(handle);

	if (ring->overwrites)
		return true;

	if (ring->has_gap || ring->head - ring->cut >= ring->size / LONGEST_RECORD_SHARE)
		ring->cut = ring->head;
	perf_aux_output_end(handle, publish(ring, handle));

	if (perf_aux_output_begin(handle, event) != aux) {
		/* The ring is being unmapped, or the event's output was sent elsewhere. */
		if (handle->event)
			perf_aux_output_end(handle, 0);
		return false;
	}

	/* The tail is the reader's to move, even backwards. Room once granted is kept. */
	ring->limit = max(ring->limit, handle->head + handle->size);
	ring->full &= !has_room(ring);
	return true;
}

/* Returns the size of the run's last record, for the caller to end the handle with. */
unsigned long ring_finish(struct ring *ring, struct perf_output_handle *handle)
{
	write_out(ring);
	ring->cut = ring->head;
	if (ring->full)
		perf_aux_output_flag(handle, PERF_AUX_FLAG_TRUNCATED);
	return publish(ring, handle);
}
