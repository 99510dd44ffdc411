/* Maps and reads a perf event's rings. */
#include "capture/ring.h"

#include "base/util.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	LEAST_RECORDS_SIZE = 32 << 10,
	MOST_RECORDS_SIZE = 256 << 10,
	BYTES_PER_RECORD_BYTE = 8,
};

static size_t records_size_for(size_t size)
{
	size_t least = MAX(LEAST_RECORDS_SIZE, sysconf(_SC_PAGESIZE));

	return MAX(least, MIN(size / BYTES_PER_RECORD_BYTE, MOST_RECORDS_SIZE));
}

size_t ring_footprint(size_t size)
{
	return sysconf(_SC_PAGESIZE) + records_size_for(size) + size;
}

int ring_map(struct ring *ring, int fd, size_t size, bool traced, bool overwrites)
{
	size_t page_size = sysconf(_SC_PAGESIZE);
	size_t records_size = records_size_for(size);
	size_t first_size = page_size + records_size;
	struct perf_event_mmap_page *page =
		mmap(NULL, first_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	void *bytes = NULL;

	if (page == MAP_FAILED)
		return -errno;
	if (traced) {
		page->aux_offset = first_size;
		page->aux_size = size;
		/* The kernel overwrites a ring whose tail its reader cannot move. */
		bytes = mmap(NULL, size, overwrites ? PROT_READ : PROT_READ | PROT_WRITE,
			     MAP_SHARED, fd, first_size);
	}
	if (bytes == MAP_FAILED) {
		int error = -errno;

		munmap(page, first_size);
		return error;
	}
	*ring = (struct ring){
		.page = page,
		.records = (uint8_t *)page + page_size,
		.records_size = records_size,
		.bytes = bytes,
		.bytes_size = size,
		.overwrites = overwrites,
	};
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->bytes)
		munmap((void *)ring->bytes, ring->bytes_size);
	if (ring->page)
		munmap(ring->page, sysconf(_SC_PAGESIZE) + ring->records_size);
}

static void copy_around(void *buffer, const uint8_t *circle, size_t circle_size, uint64_t position,
			size_t size)
{
	size_t start = position & (circle_size - 1);
	size_t first_part = MIN(size, circle_size - start);

	memcpy(buffer, circle + start, first_part);
	if (first_part < size)
		memcpy((uint8_t *)buffer + first_part, circle, size - first_part);
}

void ring_peek_path(const struct ring *ring, const struct record *record, char *path, size_t size)
{
	size_t length = MIN(record->header.size - sizeof *record, size - 1);

	copy_around(path, ring->records, ring->records_size,
		    ring->page->data_tail + offsetof(struct record, origin), length);
	path[length] = '\0';
}

void ring_copy(const struct ring *ring, uint64_t position, void *buffer, size_t size)
{
	copy_around(buffer, ring->bytes, ring->bytes_size, position, size);
}
