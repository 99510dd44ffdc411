/* Turns the kernel's records into slices: runs of trace bytes, and the losses between them. */
#ifndef CAPTURE_SLICES_H
#define CAPTURE_SLICES_H

#include "base/util.h"
#include "capture/ring.h"
#include "capture/setup.h"
#include "capture/tripwire.h"

#pragma GCC visibility push(hidden)

/* The trace units as one session has set them up. A counted reference. */
struct units {
	atomic_size_t references;
	struct setup *setup;
	bool announced; /* the kernel says which trace ID each CPU has */
	struct cstrace_unit of_cpu[];
};

struct slice {
	const struct ring *ring;
	uint64_t position;
	size_t size; /* 0 if it only tells of a loss */
	const struct cstrace_unit *unit;
	int pid, tid, cpu;
	bool formatted;
	bool continues;			 /* the thread has stayed on the CPU since the last slice */
	bool may_go_on;			 /* the tracer may not have stopped after this one */
	uint8_t lost_before, lost_after; /* enum cstrace_gap, or 0 */
};

struct consumer {
	/* Unless the ring overwrites, the bytes last only for the call. */
	void (*take_slice)(struct consumer *consumer, const struct slice *slice);

	/* A traced thread mapped a file as code, during the next slice. */
	void (*take_mapping)(struct consumer *consumer, struct address_range range, uint64_t offset,
			     const char *path);

	/* Set if it waits for each slice, so that none should linger in the sink. It is called
	 * after each flush, which ends every run that had given a slice before the flush began. */
	void (*flushed)(struct consumer *consumer);
};

/* A ring, and what its records have said so far. */
struct channel {
	struct ring ring;
	struct tripwire tripwire;
	struct record_origin runner; /* of the last attempt to start */
	bool has_started;	     /* since we enabled the event */
	bool unanswered;	     /* nothing has come of that attempt yet */
	bool mixed;		     /* another thread took over without a restart */
	bool was_full;		     /* the last bytes left no room for more */
	bool lost_records;

	/* As they were when the present drain began. */
	uint64_t first_tail;
	bool crowded;

	/* The cause of a loss, after which the kernel may have switched the event off; or 0. */
	uint8_t halt;
	/* A start failed. Until one succeeds and ends, the kernel holds a request to switch the
	 * event off, which it carries out without a word at the next context switch. */
	bool failed;
};

int units_new(struct units **units, struct setup *setup);
struct units *units_hold(struct units *units);
void units_release(struct units *units); /* accepts NULL */

/* Empties the channels in the order of time. `consumer` may be NULL. If `stopped`, no event is
 * running, so that no record is still to come. */
void channels_drain(struct channel *channels, size_t count, struct units *units,
		    struct consumer *consumer, bool stopped);

/* Tells of a loss by the thread that the channel saw last. */
void channel_report_loss(const struct channel *channel, struct consumer *consumer,
			 enum cstrace_gap cause);

/* How many of a slice's bytes, counted from its end, an overwriting ring still holds. */
size_t slice_surviving_size(const struct slice *slice);

#pragma GCC visibility pop

#endif
