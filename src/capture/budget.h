/* Opens sessions within the little memory that a user may lock. */
#ifndef CAPTURE_BUDGET_H
#define CAPTURE_BUDGET_H

#include "capture/session.h"

/* The caller holds the registry's lock. Closes the sessions of idle threads if it must. For all
 * threads, the helper must be running. */
int budget_open_session(struct session **session, struct setup *setup, bool all_threads);

#endif
