/* The caller's options, checked against the hardware and turned into what perf takes. Setups are
 * counted references, and never change. */
#ifndef CAPTURE_SETUP_H
#define CAPTURE_SETUP_H

#include "capture/machine.h"

#include <cstrace/tracer.h>
#include <linux/perf_event.h>
#include <stdatomic.h>

#pragma GCC visibility push(hidden)

struct setup {
	atomic_size_t references;
	struct machine machine;
	uint32_t flags; /* enum cstrace_flag */
	uint32_t wait_ms;
	size_t ring_size; /* 0: whatever fits */
	struct perf_event_attr attr;
	unsigned comparator_pairs; /* that every traced CPU has */
};

int setup_new(struct setup **setup, const char *root, const struct cstrace_options *options);
struct setup *setup_hold(struct setup *setup);
void setup_release(struct setup *setup); /* accepts NULL */

/* Whether a thread's event that was opened for one setup serves the other. */
bool setups_match(const struct setup *one, const struct setup *other);

/* A CPU's ID registers, and the TRCCONFIGR that the kernel will give it. */
int setup_unit(const struct setup *setup, int cpu, struct cstrace_unit *unit);

#pragma GCC visibility pop

#endif
