/* SPDX-License-Identifier: GPL-2.0-only */
/* Shares an ETR's stream out among the rings that own its trace IDs. */
#ifndef CSTRACE_SPLITTER_H
#define CSTRACE_SPLITTER_H

#include <linux/irq_work.h>

#include "etr.h"
#include "ring.h"

#define SPLITTER_BATCH	64

struct owner {
	struct ring *ring;
	u64 first_mark;		/* bytes before this mark are someone else's */
};

/* The caller's lock guards all of it. */
struct splitter {
	struct etr etr;
	bool tested;
	bool retired;

	struct owner owners[CORESIGHT_TRACE_IDS_MAX];
	unsigned int owner_count;

	u64 marks_made;
	u64 marks_seen;
	u8 id;			/* of the stream, where the reader is */
	union frame batch[SPLITTER_BATCH];

	unsigned long wraps;
	unsigned long faults;
	int last_fault;
	struct irq_work report;
};

void splitter_init(struct splitter *splitter);
int splitter_attach(struct splitter *splitter, struct ring *ring);
void splitter_detach(struct splitter *splitter, struct ring *ring);
void splitter_poll(struct splitter *splitter);
void splitter_collect(struct splitter *splitter, bool leaving);
void splitter_retire(struct splitter *splitter);

#endif
