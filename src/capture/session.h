/* The perf events and rings that trace a thread, or all threads. One thread at a time may use a
 * session. */
#ifndef CAPTURE_SESSION_H
#define CAPTURE_SESSION_H

#include "capture/filters.h"
#include "capture/slices.h"

#pragma GCC visibility push(hidden)

struct event {
	int fd;
	int tid;
	struct channel *channel;
};

struct session {
	struct units *units;
	struct channel *channels; /* one for a thread; one for each CPU for all threads */
	size_t channel_count;
	struct event *events;
	size_t event_count, event_capacity;
	struct pinning *pinning;

	uint64_t filter_serial;
	char filter_text[FILTER_TEXT_SIZE];
	size_t ring_size;
};

/* Opens disabled events for the calling thread or, if `all_threads`, for every other thread of the
 * process. -EAGAIN: the rings need more locked memory than is left. */
int session_open(struct session **session, struct setup *setup, bool all_threads, size_t ring_size);

/* A forked child has the descriptors, but not the rings. Accepts NULL. */
void session_close(struct session *session, bool in_child);

size_t session_footprint(const struct session *session);

/* Whether a new session would serve the next region better. */
bool session_is_worn(const struct session *session);

/* How long a running session may go without session_serve(), in nanoseconds. */
uint64_t session_interval(const struct session *session);

int session_start(struct session *session, const struct hardware_filter *filter);

/* Hands over all trace so far, and goes on. */
void session_flush(struct session *session, struct consumer *consumer);

/* Keeps the sink and the rings from filling, and starts again whatever the kernel has stopped. */
void session_serve(struct session *session, struct consumer *consumer);

void session_stop(struct session *session, struct consumer *consumer);

#pragma GCC visibility pop

#endif
