/* Traces code that signs its trace, and looks for signatures in the ring. */
#include "module/owner.h"

#include "base/util.h"
#include "common/require.h"
#include "hardware/sysfs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An address packet has bits 16 to 39 as the bytes a5, c0 + index, 5a. */
#define SIGNATURE(index) (0x5ac0a5 + ((uint32_t)(index) << 8))
#define ANY_INDEX 0x000f00
#define ALL_STONES "filter 0x100000000000/0x40000000000"

enum {
	STONES = 4, /* one more than the tracer remembers, so that each address is sent whole */
	FIRST_STONE = 0x10,
};

/* Jumps to the next stone until x0 is zero. */
struct stone {
	uint32_t code[6];
	void *next;
};

static const struct stone pattern = {{
					     0xf1000400, /* subs x0, x0, #1 */
					     0x54000060, /* b.eq to the ret */
					     0x58000081, /* ldr x1, next */
					     0xd61f0020, /* br x1 */
					     0xd65f03c0, /* ret */
				     },
				     NULL};

static struct stone *stone_of(const struct owner *owner, uint64_t number)
{
	uint64_t signature = SIGNATURE(owner->index);

	return (void *)((FIRST_STONE + number % STONES) << 40 | signature << 16);
}

static void lay_stones(const struct owner *owner)
{
	for (int i = 0; i < STONES; i++) {
		struct stone *stone = stone_of(owner, i);

		REQUIRE(mmap(stone, sizeof *stone, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == stone);
		*stone = pattern;
		stone->next = stone_of(owner, i + 1);
		__builtin___clear_cache((char *)stone, (char *)(stone + 1));
	}
}

int open_event(int tid, int cpu, bool inherited)
{
	int64_t type;

	REQUIRE(read_number("/sys/bus/event_source/devices/cs_etm/type", &type));

	struct perf_event_attr attr = {
		.size = sizeof attr,
		.type = type,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
		.sample_id_all = 1,
		.disabled = 1,
		.inherit = inherited,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, tid, cpu, -1, 0);

	REQUIRE(fd >= 0);
	REQUIRE(ioctl(fd, PERF_EVENT_IOC_SET_FILTER, ALL_STONES) == 0);
	return fd;
}

void owner_open(struct owner *owner, int index, size_t ring_size, bool overwrites)
{
	*owner = (struct owner){.index = index, .fd = open_event(0, -1, false)};
	REQUIRE(ring_map(&owner->ring, owner->fd, ring_size, true, overwrites) == 0);
	lay_stones(owner);
}

void owner_enable(struct owner *owner, bool enabled)
{
	REQUIRE(ioctl(owner->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) == 0);
}

void owner_hop(struct owner *owner, uint64_t hops)
{
	((void (*)(uint64_t))stone_of(owner, 0))(hops);
	owner->hops += hops;
}

static size_t count_nonzero(const uint8_t *bytes, size_t size)
{
	size_t count = 0;

	for (size_t i = 0; i < size; i++)
		count += bytes[i] != 0;
	return count;
}

static void count_signatures(struct owner *owner, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		owner->last_bytes = owner->last_bytes >> 8 | bytes[i] << 16;
		if (owner->last_bytes == SIGNATURE(owner->index))
			owner->found.own++;
		else if ((owner->last_bytes & ~ANY_INDEX) == SIGNATURE(0))
			owner->found.foreign++;
	}
}

/* Returns how many bytes the ID has. `bytes` needs a frame more room than `size`. */
static size_t unpack(const uint8_t *frames, size_t size, uint8_t id, uint8_t *bytes)
{
	struct deframer deframer;
	uint8_t *end = bytes;

	deframer_start(&deframer, id);
	for (const uint8_t *input = frames; input < frames + size;)
		end = deframe(&deframer, &input, frames + size, end, bytes + size + FRAME_SIZE);
	return end - bytes;
}

static bool is_barrier(const uint8_t *frame)
{
	return frame[0] == 0xff;
}

/* A frame holds more than an A-sync, unless a loss cuts it short. */
static bool starts_with_sync(const uint8_t *frames, size_t size, uint8_t id)
{
	static const uint8_t sync[12] = {[11] = 0x80};
	uint8_t bytes[2 * FRAME_SIZE];

	if (!size || is_barrier(frames))
		return true;

	size_t count = unpack(frames, FRAME_SIZE, id, bytes);
	bool is_cut_short = size > FRAME_SIZE && is_barrier(frames + FRAME_SIZE);

	return (count >= sizeof sync || is_cut_short) &&
	       memcmp(bytes, sync, MIN(count, sizeof sync)) == 0;
}

static void search_frames(struct owner *owner, const uint8_t *frames, size_t size, uint8_t own_id)
{
	id_set strays = frames_census(frames, size) & ~only_id(0) & ~only_id(own_id);
	uint8_t *bytes = calloc(size + FRAME_SIZE, 1);

	REQUIRE(bytes);
	for (size_t at = 0; at < size; at += FRAME_SIZE)
		owner->found.barriers += is_barrier(frames + at);
	while (strays)
		owner->found.stray_bytes += unpack(frames, size, take_lowest_id(&strays), bytes);
	owner->found.stray_bytes += count_nonzero(bytes, unpack(frames, size, 0, bytes));
	count_signatures(owner, bytes, unpack(frames, size, own_id, bytes));
	free(bytes);
}

/* An overwriting ring must be searched before it wraps, or else hold a single record. */
static void search_record(struct owner *owner, const struct record *record)
{
	struct ring *ring = &owner->ring;
	size_t size = MIN(record->aux.size, ring->bytes_size);
	uint64_t position = record->aux.offset - (ring->overwrites ? size : 0);
	bool partial = record->aux.flags & PERF_AUX_FLAG_PARTIAL;
	bool truncated = record->aux.flags & PERF_AUX_FLAG_TRUNCATED;
	uint8_t id = owner->id_of_cpu[record->origin.cpu];
	uint8_t *frames = malloc(size + 1);

	REQUIRE(frames);
	ring_copy(ring, position, frames, size);
	search_frames(owner, frames, size, id);
	if (!owner->after_loss && size == record->aux.size)
		owner->found.unsynced += !starts_with_sync(frames, size, id);
	free(frames);
	if (!ring->overwrites)
		ring_free_to(ring, position + size);
	owner->after_loss = partial;
	owner->found.records++;
	owner->found.partial += partial;
	owner->found.truncated += truncated;
}

void owner_search(struct owner *owner)
{
	for (struct record record; ring_peek(&owner->ring, &record);
	     ring_skip(&owner->ring, &record)) {
		if (record.header.type == PERF_RECORD_AUX_OUTPUT_HW_ID)
			owner->id_of_cpu[record.origin.cpu] = record.hardware_id % TRACE_IDS;
		else if (record.header.type == PERF_RECORD_ITRACE_START)
			owner->after_loss = false;
		else if (record.header.type == PERF_RECORD_AUX)
			search_record(owner, &record);
	}
}

void owner_close(struct owner *owner)
{
	owner_enable(owner, false);
	owner_search(owner);

	size_t used = MIN(ring_head(&owner->ring), owner->ring.bytes_size);

	owner->found.stray_bytes +=
		count_nonzero(owner->ring.bytes + used, owner->ring.bytes_size - used);
	ring_unmap(&owner->ring);
	close(owner->fd);
	for (int i = 0; i < STONES; i++)
		munmap(stone_of(owner, i), sizeof(struct stone));
}

static bool explain_unless(const struct owner *owner, bool is_right)
{
	const struct findings *found = &owner->found;

	if (!is_right)
		fprintf(stderr,
			"owner %d made %" PRIu64 " hops and has %" PRIu64 " own and %" PRIu64
			" foreign signatures, %" PRIu64 " stray bytes and %" PRIu64
			" records: %" PRIu64 " unsynced, %" PRIu64 " partial, %" PRIu64
			" truncated\n",
			owner->index, owner->hops, found->own, found->foreign, found->stray_bytes,
			found->records, found->unsynced, found->partial, found->truncated);
	return is_right;
}

bool holds_only_its_own(const struct owner *owner)
{
	const struct findings *found = &owner->found;

	return explain_unless(owner, found->own && !found->foreign && !found->stray_bytes &&
					     !found->unsynced);
}

/* Syncs and interrupts repeat an address now and then. */
bool holds_all_its_own(const struct owner *owner)
{
	const struct findings *found = &owner->found;

	return holds_only_its_own(owner) &&
	       explain_unless(owner, found->own >= owner->hops && !found->barriers &&
					     !found->partial && !found->truncated);
}
