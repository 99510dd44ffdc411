/* Causes and remedies for the gaps in a live trace. */
#ifndef CAPTURE_EXPLAIN_H
#define CAPTURE_EXPLAIN_H

#include "capture/setup.h"

/* A sentence that lasts until the thread's next call, or NULL if capture has nothing to add. */
const char *explain_loss(const struct setup *setup, enum cstrace_gap cause, uint64_t value);

#endif
