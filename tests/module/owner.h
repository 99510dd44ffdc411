/* A bare perf event on the calling thread, whose ring is searched byte by byte. Each owner runs
 * code at addresses of its own, so that its trace is full of a signature. */
#ifndef TESTS_MODULE_OWNER_H
#define TESTS_MODULE_OWNER_H

#include "capture/ring.h"
#include "decode/frames.h"

enum {
	BYTES_PER_HOP = 10
};

struct findings {
	uint64_t own, foreign; /* signatures */
	uint64_t stray_bytes;  /* under another CPU's ID, in padding or past the last record */
	uint64_t records;
	uint64_t unsynced; /* records that start with no A-sync, and have no loss to blame */
	uint64_t barriers;
	uint64_t partial, truncated; /* records with these flags */
};

struct owner {
	int index;
	int fd;
	struct ring ring;
	uint64_t hops;
	struct findings found;

	uint8_t id_of_cpu[TRACE_IDS];
	bool after_loss;
	uint32_t last_bytes;
};

/* These may run in any thread or process, so they abort if the kernel refuses. */
int open_event(int tid, int cpu, bool inherited);
void owner_open(struct owner *owner, int index, size_t ring_size, bool overwrites);
void owner_enable(struct owner *owner, bool enabled);

/* Makes one signature a hop, for a multiple of four hops. */
void owner_hop(struct owner *owner, uint64_t hops);

/* Searches the records that have come, and frees their room. */
void owner_search(struct owner *owner);
void owner_close(struct owner *owner);

/* Each says what was found if it returns false. */
bool holds_only_its_own(const struct owner *owner);
bool holds_all_its_own(const struct owner *owner);

#endif
