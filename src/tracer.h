/* The tracer, as its files share it. */
#ifndef TRACER_H
#define TRACER_H

#include "capture/setup.h"
#include "code.h"

struct cstrace {
	struct setup *setup;
	struct code code;
	size_t trace_limit;
};

/* For a caller that went on after cstrace_open() had failed. */
#define fail_no_tracer() fail(EINVAL, "the tracer is NULL; check the result of cstrace_open()")

/* Removes the signal handlers, if they are this tracer's. */
void stop_reporting_crashes(const struct cstrace *tracer);

#endif
