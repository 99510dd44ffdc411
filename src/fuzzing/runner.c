/* Runs an input until its trace is whole. */
#include "runner.h"

#include "settings.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

/* An input that hangs must not look like one that uses too much memory. */
#define TRACE_LIMIT ((size_t)256 << 20)

enum {
	INPUTS_BEFORE_DOUBT = 1000
};

struct call {
	struct runner *runner;
	const uint8_t *data;
	size_t size;
	int result;
};

void cstrace_fuzz_open(struct runner *runner)
{
	struct cstrace_options options = {.size = sizeof options, .trace_limit = TRACE_LIMIT};

	runner->tally = mmap(NULL, sizeof *runner->tally, PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (runner->tally == MAP_FAILED)
		cstrace_fuzz_die("cannot map shared memory: %m");
	if (!cstrace_fuzz_wants_coverage())
		return;
	if (cstrace_open(&runner->tracer, &options) != 0)
		cstrace_fuzz_die("%s\nTo run inputs with no coverage, set " MODULES_VARIABLE
				 "=none.",
				 cstrace_error());
	cstrace_fuzz_filter_modules(runner->tracer);
	if (cstrace_prepare(runner->tracer) != 0)
		cstrace_fuzz_die("%s", cstrace_error());
}

static void call_harness(void *argument)
{
	struct call *call = argument;

	call->runner->is_in_harness = true;
	call->result = LLVMFuzzerTestOneInput(call->data, call->size);
	call->runner->is_in_harness = false;
}

/* Returns 0, -EIO for a gap or -ENODATA. */
static int attempt(struct runner *runner, struct call *call)
{
	struct cstrace_trace *trace;
	int error;

	runner->was_disturbed = false;
	while ((error = cstrace_call(runner->tracer, call_harness, call, &trace)) == -EBUSY)
		cstrace_fuzz_warn("still waiting: %s", cstrace_error());
	if (error)
		cstrace_fuzz_die("%s", cstrace_error());
	error = cstrace_coverage(trace, runner->counters, runner->counter_count);
	if (error && error != -EIO && error != -ENODATA)
		cstrace_fuzz_die("%s", cstrace_error());
	cstrace_trace_free(trace);
	return error;
}

static bool is_power_of_two(uint64_t number)
{
	return (number & (number - 1)) == 0;
}

static void tell_of_trouble(struct tally *tally, int error)
{
	tally->inputs++;
	if (error == -EIO && is_power_of_two(++tally->inputs_with_gaps))
		cstrace_fuzz_warn("%" PRIu64 " of %" PRIu64 " inputs had a gap in each of %d runs, "
				  "and lack some coverage; %s",
				  tally->inputs_with_gaps, tally->inputs, MOST_ATTEMPTS,
				  cstrace_error());
	if (error == -ENODATA && ++tally->inputs_outside_filters == INPUTS_BEFORE_DOUBT &&
	    tally->inputs == INPUTS_BEFORE_DOUBT)
		cstrace_fuzz_warn("none of %d inputs has reached the covered code on the harness's "
				  "thread; check " MODULES_VARIABLE,
				  INPUTS_BEFORE_DOUBT);
}

int cstrace_fuzz_run(struct runner *runner, const uint8_t *data, size_t size)
{
	struct call call = {.runner = runner, .data = data, .size = size};

	/* Fuzzers refuse a target that shows them nothing. No edge has this counter. */
	runner->counters[0] = 1;
	if (!runner->tracer)
		return LLVMFuzzerTestOneInput(data, size);

	int error = attempt(runner, &call);

	for (int i = 1; i < MOST_ATTEMPTS && (error == -EIO || runner->was_disturbed); i++) {
		memset(runner->counters + 1, 0, runner->counter_count - 1);
		error = attempt(runner, &call);
	}
	tell_of_trouble(runner->tally, error);
	return call.result;
}
