/* SPDX-License-Identifier: GPL-2.0-only */
/* A perf event's AUX ring, filled with frames of one trace ID. */
#ifndef CSTRACE_RING_H
#define CSTRACE_RING_H

#include <linux/perf_event.h>

#include "frame.h"

/*
 * Positions count bytes from the ring's creation, as perf's own do. One CPU at
 * a time has a ring open, and the lock of that CPU's sink guards it.
 */
struct ring {
	struct hlist_node link;
	struct rcu_head rcu;
	const struct perf_buffer *key;
	atomic_t is_open;
	raw_spinlock_t renewal;	/* held while a run lacks perf's reference */

	void **pages;
	unsigned long size;
	bool overwrites;

	unsigned long published;	/* where the next record starts */
	unsigned long cut;		/* the last place where a decoder can start */
	unsigned long head;
	unsigned long limit;
	bool has_gap;			/* among the bytes not yet published */
	bool ends_in_gap;
	bool full;

	u8 id;
	union frame frame;		/* the one being filled */
	unsigned int filled;
	unsigned int held_zeros;	/* which may be the start of an A-sync */
};

struct ring *ring_create(struct perf_event *event, void **pages, int page_count, bool overwrites);
void ring_destroy(struct ring *ring);
struct ring *ring_of(const struct perf_output_handle *handle);

int ring_open(struct ring *ring, const struct perf_output_handle *handle, u8 id);
void ring_close(struct ring *ring);
void ring_write(struct ring *ring, const u8 *bytes, unsigned int count);
void ring_write_gap(struct ring *ring);
bool ring_renew(struct ring *ring, struct perf_output_handle *handle);
unsigned long ring_finish(struct ring *ring, struct perf_output_handle *handle);

#endif
