/* A perf event's two rings: the records, and the trace bytes that they describe. */
#ifndef CAPTURE_RING_H
#define CAPTURE_RING_H

#include "base/util.h"

#include <linux/perf_event.h>
#include <string.h>

#pragma GCC visibility push(hidden)

struct ring {
	struct perf_event_mmap_page *page;
	const uint8_t *records;
	size_t records_size;
	const uint8_t *bytes; /* NULL for a CPU that cannot be traced */
	size_t bytes_size;
	bool overwrites;
};

/* Ends each record, as the setup's sample_type asks. */
struct record_origin {
	uint32_t pid, tid;
	uint64_t time;
	uint32_t cpu, reserved;
};

struct record {
	struct perf_event_header header;
	union {
		struct {
			uint64_t offset, size, flags;
		} aux;
		struct {
			uint32_t pid, tid;
			uint64_t start, size, offset; /* the path follows */
		} mmap;
		uint64_t hardware_id;
	};
	struct record_origin origin;
};

/* The locked memory that a ring of `size` trace bytes takes. */
size_t ring_footprint(size_t size);

/* Returns a negative errno, with no sentence, and leaves nothing mapped on failure. */
int ring_map(struct ring *ring, int fd, size_t size, bool traced, bool overwrites);
void ring_unmap(struct ring *ring);

static inline size_t ring_records_waiting(const struct ring *ring)
{
	/* Acquire: the kernel writes a record before it moves the head. */
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) - ring->page->data_tail;
}

/* Records are whole 64-bit words, and so wrap only between them. Some words may lie past the end
 * of a short record, and then mean nothing. */
static ALWAYS_INLINE void ring_copy_words(const struct ring *ring, uint64_t position, void *buffer,
					  size_t size)
{
	const uint8_t *records = ring->records;
	size_t mask = ring->records_size - 1;

#pragma GCC unroll 8
	for (size_t at = 0; at < size; at += sizeof(uint64_t))
		memcpy((uint8_t *)buffer + at, records + ((position + at) & mask),
		       sizeof(uint64_t));
}

/* Copies the oldest record, if there is one. It stays the oldest until ring_skip(). */
static ALWAYS_INLINE bool ring_peek(const struct ring *ring, struct record *record)
{
	uint64_t start = ring->page->data_tail;

	if (!ring_records_waiting(ring))
		return false;
	ring_copy_words(ring, start, record, offsetof(struct record, origin));
	ring_copy_words(ring, start + record->header.size - sizeof record->origin, &record->origin,
			sizeof record->origin);
	return true;
}

static inline void ring_skip(struct ring *ring, const struct record *record)
{
	/* Release: our reads finish before the kernel may write there again. */
	__atomic_store_n(&ring->page->data_tail, ring->page->data_tail + record->header.size,
			 __ATOMIC_RELEASE);
}

/* Copies the path of the oldest record, which is a PERF_RECORD_MMAP. */
void ring_peek_path(const struct ring *ring, const struct record *record, char *path, size_t size);

/* Whether there is so little room for records that the kernel may have dropped one. */
static inline bool ring_is_crowded(const struct ring *ring)
{
	/* More than any record of a fixed size, with a PERF_RECORD_LOST before it. */
	const size_t room_for_a_record = 128;

	return ring->records_size - ring_records_waiting(ring) < room_for_a_record;
}

/* Positions count the trace bytes ever written, and do not wrap. */
static inline uint64_t ring_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->aux_head, __ATOMIC_ACQUIRE);
}

static inline uint64_t ring_tail(const struct ring *ring)
{
	return ring->page->aux_tail;
}

void ring_copy(const struct ring *ring, uint64_t position, void *buffer, size_t size);

/* Lets the kernel reuse the bytes before `position`. */
static inline void ring_free_to(struct ring *ring, uint64_t position)
{
	__atomic_store_n(&ring->page->aux_tail, position, __ATOMIC_RELEASE);
}

#pragma GCC visibility pop

#endif
