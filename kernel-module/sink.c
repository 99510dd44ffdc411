// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs perf events on the sink. The core starts and stops an event on its own
 * CPU with interrupts off, and perf's handle may be used there only, so each
 * CPU has a timer of its own. Any CPU may write to any ring's pages.
 */
#include <linux/hrtimer.h>
#include <linux/moduleparam.h>

#include "sink.h"

#define LEAST_DRAIN_US	100
#define MOST_DRAIN_US	(60 * USEC_PER_SEC)
#define TIMER_MODE	HRTIMER_MODE_REL_PINNED_HARD

/* An event, for as long as it is on a CPU. */
struct run {
	struct sink *sink;
	struct ring *ring;	/* NULL once detached */
	struct perf_output_handle *handle;
	struct hrtimer timer;
};

static DEFINE_PER_CPU(struct run, runs);
static unsigned int drain_us = 1000;

static int set_drain_us(const char *text, const struct kernel_param *parameter)
{
	return param_set_uint_minmax(text, parameter, LEAST_DRAIN_US, MOST_DRAIN_US);
}

module_param_call(drain_us, set_drain_us, param_get_uint, &drain_us, 0644);
MODULE_PARM_DESC(drain_us, "Microseconds between drains on each traced CPU (default 1000)");

static ktime_t drain_interval(void)
{
	return ns_to_ktime((u64)READ_ONCE(drain_us) * NSEC_PER_USEC);
}

static void detach(struct run *run)
{
	if (!run->ring)
		return;
	splitter_detach(&run->sink->splitter, run->ring);
	ring_close(run->ring);
	run->ring = NULL;
}

static bool drain(struct run *run)
{
	/* The core renews the handle too, when an event pauses, and ignores a failure. */
	bool goes_on = run->handle->event;

	raw_spin_lock(&run->sink->lock);
	if (goes_on) {
		splitter_poll(&run->sink->splitter);
		goes_on = ring_renew(run->ring, run->handle);
	}
	if (!goes_on)
		detach(run);
	raw_spin_unlock(&run->sink->lock);
	return goes_on;
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct run *run = container_of(timer, struct run, timer);
	struct perf_event *event = run->handle->event;
	struct ring *ring = run->ring;
	bool goes_on;

	raw_spin_lock(&ring->renewal);
	goes_on = drain(run);
	if (!goes_on && event)
		event->pmu->stop(event, PERF_EF_UPDATE);
	raw_spin_unlock(&ring->renewal);
	if (!goes_on)
		return HRTIMER_NORESTART;

	/* From the end of the work, so that the CPU always gets on with something else. */
	hrtimer_set_expires(timer, ktime_add(ktime_get(), drain_interval()));
	return HRTIMER_RESTART;
}

static int begin_run(struct coresight_device *csdev, struct perf_output_handle *handle, u8 id)
{
	struct sink *sink = dev_get_drvdata(csdev->dev.parent);
	struct run *run = this_cpu_ptr(&runs);
	struct ring *ring = ring_of(handle);
	int ret;

	lockdep_assert_irqs_disabled();
	if (WARN_ON_ONCE(!ring || run->ring || !id || id >= TRACE_ID_TRIGGER))
		return -EINVAL;

	ret = ring_open(ring, handle, id);
	if (ret)
		return ret;

	raw_spin_lock(&sink->lock);
	ret = splitter_attach(&sink->splitter, ring);
	raw_spin_unlock(&sink->lock);
	if (ret) {
		ring_close(ring);
		return ret;
	}

	run->sink = sink;
	run->ring = ring;
	run->handle = handle;
	hrtimer_start(&run->timer, drain_interval(), TIMER_MODE);
	return 0;
}

/* A session through sysfs has no ring to be given its bytes, and is refused. */
#ifdef LINUX_6
static int sink_enable(struct coresight_device *csdev, enum cs_mode mode, void *handle)
{
	if (mode != CS_MODE_PERF)
		return -EOPNOTSUPP;
	return begin_run(csdev, handle, atomic_read(this_cpu_ptr(csdev->perf_sink_id_map.cpu_map)));
}

static void init_timer(struct hrtimer *timer)
{
	hrtimer_init(timer, CLOCK_MONOTONIC, TIMER_MODE);
	timer->function = on_timer;
}
#else
static int sink_enable(struct coresight_device *csdev, enum cs_mode mode,
		       struct coresight_path *path)
{
	if (mode != CS_MODE_PERF)
		return -EOPNOTSUPP;
	return begin_run(csdev, path->handle, path->trace_id);
}

static void init_timer(struct hrtimer *timer)
{
	hrtimer_setup(timer, on_timer, CLOCK_MONOTONIC, TIMER_MODE);
}
#endif

static int sink_disable(struct coresight_device *csdev)
{
	struct run *run = this_cpu_ptr(&runs);

	/* This fails only if the timer itself is the caller. */
	hrtimer_try_to_cancel(&run->timer);

	raw_spin_lock(&run->sink->lock);
	detach(run);
	raw_spin_unlock(&run->sink->lock);
	return 0;
}

/* The tracer has stopped or paused. */
static unsigned long sink_update_buffer(struct coresight_device *csdev,
					struct perf_output_handle *handle, void *ring)
{
	bool leaving = handle->event->hw.state & PERF_HES_STOPPED;
	struct run *run = this_cpu_ptr(&runs);
	unsigned long size;

	/* A pause may come from an NMI, which cannot wait for the lock. Its bytes follow later. */
	if (in_nmi() || run->ring != ring)
		return 0;

	raw_spin_lock(&run->sink->lock);
	splitter_collect(&run->sink->splitter, leaving);
	size = ring_finish(ring, handle);
	if (leaving)
		detach(run);
	raw_spin_unlock(&run->sink->lock);
	return size;
}

static void *sink_alloc_buffer(struct coresight_device *csdev, struct perf_event *event,
			       void **pages, int page_count, bool overwrites)
{
	return ring_create(event, pages, page_count, overwrites);
}

static void sink_free_buffer(void *ring)
{
	ring_destroy(ring);
}

static const struct coresight_ops_sink operations = {
	.enable		= sink_enable,
	.disable	= sink_disable,
	.alloc_buffer	= sink_alloc_buffer,
	.free_buffer	= sink_free_buffer,
	.update_buffer	= sink_update_buffer,
};

const struct coresight_ops sink_operations = {
	.sink_ops = &operations,
};

void sink_init_timers(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		init_timer(&per_cpu(runs, cpu).timer);
}
