/* Opens a session's events and maps its rings, and says why when that fails. */
#ifndef CAPTURE_EVENTS_H
#define CAPTURE_EVENTS_H

#include "capture/session.h"

/* Adds an event for a thread on a CPU, or on any if that is -1. The channel's first event gets the
 * ring, and later ones write to it. */
int event_add(struct session *session, struct perf_event_attr *attr, int tid, int cpu,
	      struct channel *channel, bool traced);

/* Adds an event that does nothing, and that no child inherits. */
int event_add_dummy(struct session *session, int tid);

/* Adds such an event for the calling thread, as the channel's tripwire. */
int event_add_tripwire(struct session *session, struct channel *channel);

/* Fails if kernel.perf_event_paranoid keeps an ordinary user from tracing. */
int check_paranoia(const struct machine *machine);

/* Fails if the kernel would refuse the calling thread an event. */
int event_probe(const struct machine *machine);

/* The locked memory that rings of this process may take, if the user has no others. */
size_t locked_memory_budget(const struct machine *machine);

#endif
