/* The parts of the adapter for AFL++. */
#ifndef FUZZING_AFL_H
#define FUZZING_AFL_H

#include "runner.h"

/* Asks a process to deliver its coverage and die, because its input has run out of time. */
#define SIGNAL_OUT_OF_TIME SIGXCPU

enum {
	/* How long a dying process may take over its coverage. */
	DELIVERY_SECONDS = 2
};

/* Makes a crash or exit within the harness, which the calling thread runs, fill the counters. */
void cstrace_afl_catch_deaths(struct runner *runner);

/* What the fork server has its workers do. */
struct afl_job {
	struct runner *runner;
	void (*run_input)(void);
	size_t inputs_per_process;
	bool has_shared_input;
};

/* Serves the AFL++ tool that started this program, and exits. Returns if none is listening. */
void cstrace_afl_serve(const struct afl_job *job);

#endif
