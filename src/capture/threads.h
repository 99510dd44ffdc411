/* Events for every thread of the process. */
#ifndef CAPTURE_THREADS_H
#define CAPTURE_THREADS_H

#include "capture/session.h"

/* Opens an event on each CPU for each thread but the calling one; threads that start later inherit
 * them. If the sink is shared, also moves the threads to one CPU. */
int threads_attach(struct session *session);

/* Gives the threads their CPUs back. Accepts NULL. */
void pinning_undo(struct pinning *pinning);

#endif
