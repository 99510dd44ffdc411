/* What both adapters do: run a harness under trace, and count its edges. An adapter owns main(),
 * so unlike the library it prints and exits. Its names are linked into users' programs. */
#ifndef FUZZING_RUNNER_H
#define FUZZING_RUNNER_H

#include <cstrace.h>
#include <signal.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	/* An input is run this many times at most in the hope of a whole trace. */
	MOST_ATTEMPTS = 8
};

struct runner {
	uint8_t *counters;
	size_t counter_count;
	struct cstrace *tracer; /* NULL if no module is to be covered */

	volatile sig_atomic_t is_in_harness;
	volatile sig_atomic_t was_disturbed; /* a handler ran, whose edges are not the input's */

	uint64_t input_count, missed_count, gap_count;
};

/* Opens the tracer, on the modules that the environment names. */
void cstrace_fuzz_open(struct runner *runner);

/* Runs an input, and returns what the harness does. The counters must start at zero. */
int cstrace_fuzz_run(struct runner *runner, const uint8_t *data, size_t size);

/* Adds a trace to the counters, and returns what cstrace_coverage() does. */
int cstrace_fuzz_count(struct runner *runner, struct cstrace_trace *trace);

#endif
