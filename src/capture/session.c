/* Starts, flushes and stops a session's events. */
#include "capture/session.h"

#include "base/clock.h"
#include "base/error.h"
#include "capture/events.h"
#include "capture/threads.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SHORTEST_INTERVAL (100 * MICROSECOND)
#define LONGEST_INTERVAL (2 * MILLISECOND)
#define UNFLUSHED_INTERVAL (4 * MILLISECOND)

enum {
	/* A fast core takes about 4 ns to make a byte of trace, which leaves time to be late. */
	NANOSECONDS_PER_BYTE = 1,
	/* A flush that brings this share of the ring is followed by another. */
	LARGE_SHARE = 8,
};

static int open_events(struct session *session, struct setup *setup, bool all_threads)
{
	size_t count = all_threads ? setup->machine.cpu_count : 1;
	struct perf_event_attr attr = setup->attr;
	int error = units_new(&session->units, setup);

	if (error)
		return error;
	session->channels = calloc(count, sizeof *session->channels);
	if (!session->channels)
		return fail_no_memory();
	session->channel_count = count;
	if (all_threads)
		return threads_attach(session);
	/* First, since prctl() switches events on in the order in which they were opened. The
	 * events of all threads need none: they belong to the helper, which never calls it. */
	error = event_add_tripwire(session, session->channels);
	return error ? error : event_add(session, &attr, gettid(), -1, session->channels, true);
}

int session_open(struct session **result, struct setup *setup, bool all_threads, size_t ring_size)
{
	struct session *session = calloc(1, sizeof *session);

	if (!session)
		return fail_no_memory();
	session->ring_size = ring_size;

	int error = open_events(session, setup, all_threads);

	if (error)
		session_close(session, false);
	else
		*result = session;
	return error;
}

void session_close(struct session *session, bool in_child)
{
	if (!session)
		return;
	for (size_t i = 0; i < session->channel_count && !in_child; i++) {
		ring_unmap(&session->channels[i].ring);
		tripwire_unmap(&session->channels[i].tripwire);
	}
	for (size_t i = 0; i < session->event_count; i++)
		close(session->events[i].fd);
	pinning_undo(session->pinning);
	units_release(session->units);
	free(session->events);
	free(session->channels);
	free(session);
}

size_t session_footprint(const struct session *session)
{
	size_t tripwire_size = session->channels->tripwire.page ? sysconf(_SC_PAGESIZE) : 0;

	return session->channel_count * ring_footprint(session->ring_size) + tripwire_size;
}

static const struct machine *machine_of(const struct session *session)
{
	return &session->units->setup->machine;
}

bool session_is_worn(const struct session *session)
{
	const struct channel *channel = session->channels;

	/* Among the lost records may have been the only one that gives a CPU's trace ID. */
	if (channel->lost_records)
		return true;
	/* The program may have switched the event on between regions. */
	if (is_tripped(&channel->tripwire))
		return true;
	/* TRBE loses trace at the ring's end, and only a new ring starts far from that. */
	return machine_of(session)->kind == SINK_TRBE &&
	       ring_head(&channel->ring) % session->ring_size > session->ring_size / 2;
}

/* How much trace can wait for a flush. */
static size_t capacity_of(const struct session *session)
{
	const struct machine *machine = machine_of(session);
	size_t capacity = session->ring_size;

	for (int i = 0; i < machine->sink_count; i++)
		if (machine->sinks[i].cpu_count && machine->sinks[i].capacity)
			capacity = MIN(capacity, machine->sinks[i].capacity);
	return capacity;
}

/* A flight recorder lets a sink wrap, provided that the sink holds as much as the ring. */
static bool needs_flushing(const struct session *session)
{
	return !session->channels->ring.overwrites || capacity_of(session) < session->ring_size;
}

uint64_t session_interval(const struct session *session)
{
	if (!needs_flushing(session))
		return UNFLUSHED_INTERVAL;
	return MAX(SHORTEST_INTERVAL,
		   MIN(capacity_of(session) * NANOSECONDS_PER_BYTE, LONGEST_INTERVAL));
}

/* Returns 0, or the errno of the last event that failed. */
static ALWAYS_INLINE int control(const struct session *session, unsigned long request,
				 const char *argument)
{
	int code = 0;

	for (size_t i = 0; i < session->event_count; i++)
		if (session->events[i].channel && ioctl(session->events[i].fd, request, argument))
			code = errno;
	return code;
}

static void drain(struct session *session, struct consumer *consumer, bool stopped)
{
	channels_drain(session->channels, session->channel_count, session->units, consumer,
		       stopped);
}

void session_stop(struct session *session, struct consumer *consumer)
{
	control(session, PERF_EVENT_IOC_DISABLE, NULL);
	drain(session, consumer, true);

	/* The kernel may since have switched the event off without a word. If the thread reached
	 * the region's end all the same, the decoder drops this. */
	for (size_t i = 0; i < session->channel_count; i++)
		if (session->channels[i].halt)
			channel_report_loss(&session->channels[i], consumer,
					    session->channels[i].halt);
}

/* Out of line, so that a warm start does not save the registers that this needs. */
__attribute__((noinline)) static int set_filter(struct session *session,
						const struct hardware_filter *filter)
{
	hardware_filter_text(filter, session->filter_text);

	int code = control(session, PERF_EVENT_IOC_SET_FILTER, session->filter_text);

	/* Before Linux 5.18 a filter must name a file. The decoder filters in any case. */
	if (code == EINVAL) {
		session->filter_text[0] = '\0';
		code = control(session, PERF_EVENT_IOC_SET_FILTER, session->filter_text);
	}
	session->filter_serial = code ? UINT64_MAX : filter->serial;
	if (!code)
		return 0;
	errno = code;
	return fail(code, "the kernel refused the address filter \"%s\": %m", session->filter_text);
}

/* Forgets a loss. The events must be stopped. */
static void clear_halt(struct channel *channel)
{
	if (!channel->failed)
		channel->halt = 0;
	channel->was_full = channel->has_started = false;
	if (!channel->ring.overwrites)
		ring_free_to(&channel->ring, ring_head(&channel->ring));
}

int session_start(struct session *session, const struct hardware_filter *filter)
{
	struct channel *channel = session->channels;

	if (session->filter_serial != filter->serial) {
		int error = set_filter(session, filter);

		if (error)
			return error;
	}
	/* Only a session for one thread outlives a region, and it has one channel. */
	clear_halt(channel);
	if (channel->failed) {
		control(session, PERF_EVENT_IOC_ENABLE, NULL);
		session_stop(session, NULL);
		clear_halt(channel);
	}

	int code = control(session, PERF_EVENT_IOC_ENABLE, NULL);

	if (!code)
		return 0;
	session_stop(session, NULL);
	errno = code;
	return fail(code, "cannot start tracing: %m; has the program closed the library's "
			  "file descriptors?");
}

/* Whether the thread that the channel saw last has an event of its own, not an inherited one. */
static bool knows_runner(const struct session *session, const struct channel *channel)
{
	for (size_t i = 0; i < session->event_count; i++)
		if (session->events[i].channel == channel &&
		    session->events[i].tid == (int)channel->runner.tid)
			return true;
	return false;
}

/* Setting the filter again stops and starts a running event within one interrupt. That empties the
 * sink into the ring, and no instruction of the thread goes untraced. */
static void flush_channel(const struct session *session, const struct channel *channel)
{
	bool known = knows_runner(session, channel);

	for (size_t i = 0; i < session->event_count; i++) {
		const struct event *event = &session->events[i];

		if (event->channel == channel && (!known || event->tid == (int)channel->runner.tid))
			ioctl(event->fd, PERF_EVENT_IOC_SET_FILTER, session->filter_text);
	}
}

void session_flush(struct session *session, struct consumer *consumer)
{
	/* Learn who is running. A thread that takes over from then on causes a flush by itself. */
	drain(session, consumer, false);
	for (size_t i = 0; i < session->channel_count; i++)
		if (session->channels[i].ring.bytes && session->channels[i].runner.tid)
			flush_channel(session, &session->channels[i]);
	drain(session, consumer, false);
	if (consumer->flushed)
		consumer->flushed(consumer);
}

static bool is_halted(const struct session *session)
{
	for (size_t i = 0; i < session->channel_count; i++)
		if (session->channels[i].halt)
			return true;
	return false;
}

/* Whether the kernel has already stopped an event, will do so or never will depends on its version
 * and the CPU. Stopping them ourselves makes it certain, and withdraws a pending request. */
static void restart(struct session *session, struct consumer *consumer)
{
	uint8_t cause = 0;

	tripwire_reset(&session->channels->tripwire);
	session_stop(session, consumer);
	for (size_t i = 0; i < session->channel_count; i++)
		cause = session->channels[i].halt ? session->channels[i].halt : cause;
	for (size_t i = 0; i < session->channel_count; i++) {
		struct channel *channel = &session->channels[i];

		if (channel->runner.tid)
			channel_report_loss(channel, consumer, cause);
		clear_halt(channel);
	}
	control(session, PERF_EVENT_IOC_ENABLE, NULL);
}

static uint64_t bytes_taken(const struct session *session)
{
	uint64_t total = 0;

	for (size_t i = 0; i < session->channel_count; i++)
		total += ring_tail(&session->channels[i].ring);
	return total;
}

void session_serve(struct session *session, struct consumer *consumer)
{
	uint64_t taken_before = bytes_taken(session);

	/* cstrace_sink passes its bytes on from a timer, once it has enough. */
	if (!needs_flushing(session) ||
	    (machine_of(session)->kind == SINK_MODULE && !consumer->flushed)) {
		drain(session, consumer, false);
	} else {
		session_flush(session, consumer);
		/* A run gets only the room that the ring had at its start, before the drain. */
		if (!is_halted(session) &&
		    bytes_taken(session) - taken_before > session->ring_size / LARGE_SHARE)
			session_flush(session, consumer);
	}
	if (is_halted(session))
		restart(session, consumer);
}
