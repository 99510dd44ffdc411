/* A perf event's two rings: the records, and the trace bytes that they describe. */
#ifndef CAPTURE_RING_H
#define CAPTURE_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

/* Copies the oldest record, if there is one. It stays the oldest until ring_skip(). */
bool ring_peek(const struct ring *ring, struct record *record);

static inline void ring_skip(struct ring *ring, const struct record *record)
{
	/* Release: our reads finish before the kernel may write there again. */
	__atomic_store_n(&ring->page->data_tail, ring->page->data_tail + record->header.size,
			 __ATOMIC_RELEASE);
}

/* Copies the path of the oldest record, which is a PERF_RECORD_MMAP. */
void ring_peek_path(const struct ring *ring, const struct record *record, char *path, size_t size);

/* Whether there is so little room for records that the kernel may have dropped one. */
bool ring_is_crowded(const struct ring *ring);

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

#endif
