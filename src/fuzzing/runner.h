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

/* Shared with the processes that are forked. */
struct tally {
	uint64_t inputs;
	uint64_t inputs_with_gaps;
	uint64_t inputs_outside_filters;
	volatile bool death_lacks_coverage; /* the last run died, and could not deliver all of it */
};

struct runner {
	uint8_t *counters;
	size_t counter_count;
	struct cstrace *tracer; /* NULL if no module is to be covered */
	struct tally *tally;

	volatile sig_atomic_t is_in_harness;
	volatile sig_atomic_t was_disturbed; /* a handler ran, whose edges are not the input's */
};

/* Opens the tracer, on the modules that the environment names. */
void cstrace_fuzz_open(struct runner *runner);

/* Runs an input, and returns what the harness does. The counters must start at zero. */
int cstrace_fuzz_run(struct runner *runner, const uint8_t *data, size_t size);

#endif
