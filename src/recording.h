/* The trace of a live region: slices copied out of the rings, each with the code that it ran. */
#ifndef RECORDING_H
#define RECORDING_H

#include "base/list.h"
#include "capture/capture.h"
#include "decode/source.h"

#include <pthread.h>
#include <stdalign.h>

#pragma GCC visibility push(hidden)

enum {
	/* Holds the piece of a short region, which then takes one allocation in all. The struct
	 * stays within the 1 KiB up to which malloc is fastest. */
	INLINE_ROOM = 600
};

struct piece {
	struct piece *next;
	struct slice slice;
	struct program *program;
	const uint8_t *bytes; /* NULL while a flight recorder leaves them in the ring */
	size_t footprint;
	uint32_t flush_count; /* the recording's, when the piece came */
	bool is_inline;
	bool wrapped; /* older trace was dropped by design */
};

enum recording_mode {
	RECORDING_KEPT,
	RECORDING_FOLLOWED, /* read by another thread while it grows */
	RECORDING_FLIGHT,
};

struct recording {
	struct cstrace_trace trace;
	struct region region;
	enum recording_mode mode;
	struct units *units; /* NULL until the region starts */
	int pid;	     /* whose slices to keep; 0 if no other's can come */

	/* For the next slice. If code was replaced during that one, which may then have run either
	 * version, `later_program` is for those after; otherwise it is NULL. */
	struct program *program, *later_program;

	/* The loader's, at the start and, if `watches_loader` is set by then, at the stop. */
	uint64_t first_generation, last_generation;
	bool watches_loader;

	/* For a followed recording, the lock covers all that follows. */
	pthread_mutex_t lock;
	pthread_cond_t grown;
	bool has_writer, has_reader;
	uint32_t flush_count;
	struct piece *first, *last;
	struct piece **open_of_cpu; /* NULL unless runs of several CPUs come in parts */
	struct piece *current;	    /* the one last read */
	struct slice last_slice;
	size_t footprint, limit;
	LIST(int) cut_off_tids; /* told of the limit since a slice was last kept */
	bool reached_limit;
	atomic_bool out_of_memory;

	/* The programs of freed pieces, whose symbols must last as long as the trace. */
	LIST(struct program *) retired;

	size_t inline_used;
	alignas(struct piece) uint8_t inline_room[INLINE_ROOM];
};

_Static_assert(sizeof(struct recording) <= 1032, "glibc caches no larger block for each thread");

static inline struct recording *recording_of(struct region *region)
{
	return CONTAINER_OF(region, struct recording, region);
}

/* It has a writer, the region, and no reader. NULL if memory is short. */
struct recording *recording_new(const void *owner, enum recording_mode mode, size_t limit);

/* Appends a slice, with its bytes if `copy` is set. */
void recording_append(struct recording *recording, const struct slice *slice,
		      struct program *program, bool copy);
void recording_drop_first(struct recording *recording);

/* Once the region has ended: passes the recording to `*trace` or, given NULL, lets go of it. */
int recording_finish(struct recording *recording, struct cstrace_trace **trace);

/* In recording_code.c. Each gives later slices other code; `out_of_memory` tells of failure. */
void recording_add_code(struct recording *recording, const struct mapping *mappings, size_t count);
void recording_map_file(struct recording *recording, struct address_range range, uint64_t offset,
			const char *path);

/* Adds, to every slice of an ended region, the objects that other threads loaded during it. */
void recording_add_loaded(struct recording *recording, const struct space *loaded);

/* In flight.c. */
void flight_append(struct recording *recording, const struct slice *slice);
void flight_land(struct recording *recording); /* copies the bytes of a stopped region */
int flight_snapshot(struct recording *recording, struct session *session,
		    struct cstrace_trace **trace);

#pragma GCC visibility pop

#endif
