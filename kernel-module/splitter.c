// SPDX-License-Identifier: GPL-2.0-only
/*
 * Decides whose each byte is. This is the security boundary.
 *
 * A trace ID names a CPU, not an owner, and an owner's last bytes can still be
 * on their way when the next one starts there. So owners are told apart by
 * their place in the stream: each gets the bytes of its ID between a mark made
 * before its tracer started and one made after it stopped.
 *
 * Marks all look alike and must be counted. Whenever the count or the current
 * ID is in doubt, the stream is thrown away and every owner is given a gap.
 */
#include <linux/sizes.h>

#include "splitter.h"

/* One poll's work with interrupts off. Every traced CPU polls, so each pays for its own. */
#define POLL_FRAMES	(SZ_512K / FRAME_SIZE)
/* Marks of a byte each, and many more than it takes to fill a burst. */
#define MOST_PUSHES	512

/* Faults are found under the scheduler's locks, where printing could deadlock. */
static void report_fault(struct irq_work *work)
{
	struct splitter *splitter = container_of(work, struct splitter, report);

	dev_warn_ratelimited(&splitter->etr.csdev->dev, "%s: %pe\n",
			     splitter->tested ? "trace lost" : "self-test failed",
			     ERR_PTR(splitter->last_fault));
}

void splitter_init(struct splitter *splitter)
{
	init_irq_work(&splitter->report, report_fault);
}

static void deliver(struct splitter *splitter, const u8 *bytes, unsigned int count)
{
	struct owner *owner = &splitter->owners[splitter->id];

	if (splitter->id == TRACE_ID_TRIGGER) {
		/* A trigger that comes from a source holds that source's ID instead. */
		for (unsigned int i = 0; i < count; i++)
			splitter->marks_seen += !bytes[i];
	} else if (owner->ring && splitter->marks_seen >= owner->first_mark) {
		ring_write(owner->ring, bytes, count);
	}
}

static void split_frame(struct splitter *splitter, union frame *frame)
{
	u8 *bytes = frame->bytes;
	unsigned int start = 0;

	for (unsigned int at = 0; at < FRAME_FLAGS; at += 2) {
		unsigned int flag = bytes[FRAME_FLAGS] >> at / 2 & 1;
		bool is_late = flag && at + 1 < FRAME_FLAGS;

		if (!(bytes[at] & 1)) {
			bytes[at] |= flag;
			continue;
		}
		deliver(splitter, bytes + start, at - start);
		if (is_late)
			deliver(splitter, bytes + at + 1, 1);
		splitter->id = bytes[at] >> 1;
		start = at + 1 + is_late;
	}
	deliver(splitter, bytes + start, FRAME_FLAGS - start);
}

/* Returns how many frames there were. */
static int split_batch(struct splitter *splitter)
{
	int count = etr_read(&splitter->etr, splitter->batch, SPLITTER_BATCH);

	for (int i = 0; i < count; i++)
		split_frame(splitter, &splitter->batch[i]);
	return splitter->marks_seen > splitter->marks_made ? -EPROTO : count;
}

static int drain(struct splitter *splitter, long frames)
{
	int count;

	do {
		count = split_batch(splitter);
		frames -= count;
	} while (count == SPLITTER_BATCH && frames > 0);
	return min(count, 0);
}

static int mark(struct splitter *splitter)
{
	splitter->marks_made++;
	return etr_mark(&splitter->etr);
}

/* Splits all that has been traced so far, while others go on tracing. */
static int catch_up(struct splitter *splitter)
{
	long frames = splitter->etr.frame_count;
	unsigned int pushes = 0;
	int ret = mark(splitter);
	u64 goal = splitter->marks_made;

	while (!ret && splitter->marks_seen < goal) {
		int count = split_batch(splitter);

		if (count < 0)
			return count;
		frames -= count;
		if (frames < 0 || pushes == MOST_PUSHES)
			return -ETIMEDOUT;
		if (!count) {
			pushes++;
			ret = etr_check(&splitter->etr) ?: mark(splitter);
		}
	}
	return ret;
}

static int start(struct splitter *splitter)
{
	splitter->marks_made = 0;
	splitter->marks_seen = 0;
	splitter->id = TRACE_ID_PADDING;
	return splitter->retired ? -ESHUTDOWN : etr_start(&splitter->etr);
}

/* Splits all that has been traced, and leaves the buffer ready for the next start. */
static int stop(struct splitter *splitter)
{
	struct etr *etr = &splitter->etr;
	int ret = etr_stop(etr) ?: drain(splitter, etr->frame_count);

	if (!ret && splitter->marks_seen != splitter->marks_made)
		ret = -EPROTO;
	etr->dirty = ret;
	return ret;
}

/* Throws the stream away, and tells every owner. */
static void abandon(struct splitter *splitter, int cause)
{
	if (splitter->etr.running)
		etr_stop(&splitter->etr);

	for (unsigned int id = 0; id < ARRAY_SIZE(splitter->owners); id++) {
		struct owner *owner = &splitter->owners[id];

		/* Its first mark has already flushed its predecessor into what is thrown away. */
		owner->first_mark = 0;
		if (owner->ring)
			ring_write_gap(owner->ring);
	}

	if (cause == -EOVERFLOW) {
		splitter->wraps++;
	} else {
		splitter->faults++;
		splitter->last_fault = cause;
		irq_work_queue(&splitter->report);
	}
}

/* If the ETR will not start, the next poll finds that and tries again. */
static void recover(struct splitter *splitter, int cause)
{
	abandon(splitter, cause);
	start(splitter);
}

static void halt(struct splitter *splitter)
{
	int ret = splitter->etr.running ? stop(splitter) : 0;

	if (ret)
		abandon(splitter, ret);
}

static int check(struct splitter *splitter)
{
	return splitter->etr.running ? etr_check(&splitter->etr) : -EIO;
}

/* Sees that marks reach memory, one for each flush, before anything is entrusted to them. */
static int test_marks(struct splitter *splitter)
{
	int ret = start(splitter);

	if (ret)
		return ret;

	ret = catch_up(splitter) ?: stop(splitter);
	if (ret)
		abandon(splitter, ret);
	splitter->tested = !ret;
	return ret;
}

/* Makes sure that the ETR runs, and that no earlier loss is held against a newcomer. */
static int prepare(struct splitter *splitter)
{
	int ret;

	if (!splitter->tested) {
		ret = test_marks(splitter);
		if (ret)
			return ret;
	}
	if (splitter->owner_count) {
		ret = check(splitter) ?: drain(splitter, SPLITTER_BATCH);
		if (ret)
			abandon(splitter, ret);
	}
	return splitter->etr.running ? 0 : start(splitter);
}

/* Gives the ring its ID's bytes from now on. Its tracer must not have started yet. */
int splitter_attach(struct splitter *splitter, struct ring *ring)
{
	struct owner *owner = &splitter->owners[ring->id];
	int ret;

	if (owner->ring)
		return -EBUSY;

	ret = prepare(splitter);
	if (ret)
		return ret;

	ret = mark(splitter);
	if (ret) {
		abandon(splitter, ret);
		return ret;
	}

	*owner = (struct owner){ .ring = ring, .first_mark = splitter->marks_made };
	splitter->owner_count++;
	return 0;
}

void splitter_detach(struct splitter *splitter, struct ring *ring)
{
	splitter->owners[ring->id].ring = NULL;
	if (!--splitter->owner_count)
		halt(splitter);
}

/* Splits what has reached memory. */
void splitter_poll(struct splitter *splitter)
{
	int ret = check(splitter) ?: drain(splitter, POLL_FRAMES);

	if (ret)
		recover(splitter, ret);
}

/*
 * Gives an owner whose tracer is idle all its bytes, or else a gap. The work is
 * what has arrived since the last poll, and never more than one buffer. One
 * that is leaving must be detached before the lock is dropped.
 */
void splitter_collect(struct splitter *splitter, bool leaving)
{
	/* A stop is quicker than pushing with marks, but loses whatever others are tracing. */
	bool is_last = leaving && splitter->owner_count == 1;
	int ret = check(splitter) ?: is_last ? stop(splitter) : catch_up(splitter);

	if (ret && is_last)
		abandon(splitter, ret);
	else if (ret)
		recover(splitter, ret);
}

/* Stops the ETR for good. */
void splitter_retire(struct splitter *splitter)
{
	splitter->retired = true;
	halt(splitter);
}
