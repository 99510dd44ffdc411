/* Regions that end in a signal handler. The handler only wakes the helper and waits: that thread
 * has a sound stack, holds no lock, and has a malloc arena of its own. */
#include "base/clock.h"
#include "base/error.h"
#include "capture/helper.h"
#include "recording.h"
#include "stubs.h"
#include "tracer.h"

#include <cstrace/symbols.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define END_PATIENCE (5 * SECOND)
#define REPORT_PATIENCE (30 * SECOND)

enum {
	BATCH_SIZE = 256,
	MOST_LAST_BRANCHES = 1 << 20,
	LINE_SIZE = 1024,
	PLACE_SIZE = 400,
	HANDLER_STACK_SIZE = 128 << 10,
};

struct ending {
	struct capture *capture;
	struct cstrace_trace *trace;
	int tid;
	int fd;
	size_t count;
	int error;
};

_Static_assert(sizeof(struct ending) <= LARGEST_JOB, "the helper copies it");

static void end_on_helper(void *argument)
{
	struct ending *ending = argument;
	struct region *region = capture_end(ending->capture);

	ending->error = -EINVAL;
	if (!region)
		return;

	struct recording *recording = recording_of(region);

	if (recording->mode == RECORDING_FOLLOWED) {
		ending->error = recording_finish(recording, NULL);
		return;
	}
	/* In a region of all threads, the end marker is passed by whichever crashed. */
	if (recording->trace.markers.tid && recording->trace.markers.tid != ending->tid)
		recording->trace.markers = (struct markers){.end = true, .tid = ending->tid};
	ending->error = recording_finish(recording, &ending->trace);
}

static int run_on_helper(const struct cstrace *tracer, void (*job)(void *), struct ending *ending,
			 uint64_t patience)
{
	if (!tracer)
		return -EINVAL;
	ending->capture = capture_of_process() ? capture_of_process() : capture_of_thread();
	ending->tid = gettid();

	const struct region *region = capture_region(ending->capture);

	if (!region || region->owner != tracer)
		return -EINVAL;

	int saved_errno = errno;
	bool finished = helper_run(job, ending, sizeof *ending, patience);

	errno = saved_errno;
	return finished ? ending->error : -ETIMEDOUT;
}

int region_end_in_handler(struct cstrace *tracer, struct cstrace_trace **trace)
{
	struct ending ending = {0};
	int error = run_on_helper(tracer, end_on_helper, &ending, END_PATIENCE);

	*trace = ending.trace;
	return error;
}

/* Keeps the thread's last records in a circle, and returns how many it had in all. */
static size_t collect(const struct ending *ending, struct cstrace_branch *last)
{
	struct cstrace_branch batch[BATCH_SIZE];
	uint64_t tid = ending->tid;
	size_t total = 0;

	for (ssize_t count; (count = cstrace_read(ending->trace, batch, BATCH_SIZE)) > 0;) {
		for (ssize_t i = 0; i < count; i++) {
			if (batch[i].kind == CSTRACE_THREAD)
				tid = batch[i].to;
			else if (tid == (uint64_t)ending->tid)
				last[total++ % ending->count] = batch[i];
		}
	}
	return total;
}

static const char *describe(struct cstrace_trace *trace, uint64_t address, char place[PLACE_SIZE])
{
	struct cstrace_symbol symbol;
	bool is_named = cstrace_symbolise(trace, address, &symbol);

	if (!address)
		return "?";
	snprintf(place, PLACE_SIZE, "%" PRIx64 " %s+%#" PRIx64, address,
		 is_named ? symbol.function : symbol.module, symbol.offset);
	return place;
}

static void write_record(const struct ending *ending, const struct cstrace_branch *record)
{
	const char *kind = cstrace_kind_name(record->kind);
	char line[LINE_SIZE], from[PLACE_SIZE], to[PLACE_SIZE];

	if (record->kind == CSTRACE_GAP)
		snprintf(line, sizeof line, "%s: %s", kind,
			 cstrace_explain_gap(ending->trace, record));
	else
		snprintf(line, sizeof line, "%-13s %s -> %s%s", kind,
			 describe(ending->trace, record->from, from),
			 describe(ending->trace, record->to, to),
			 cstrace_is_branch(record) && !record->taken ? " (not taken)" : "");
	for (char *letter = line; *letter; letter++)
		if (iscntrl((unsigned char)*letter))
			*letter = '?';
	dprintf(ending->fd, "  %s\n", line);
}

/* The trace is not freed: that would give memory back to the heap of the thread that crashed. */
static void report_on_helper(void *argument)
{
	struct ending *ending = argument;

	end_on_helper(ending);
	if (!ending->trace)
		return;

	struct cstrace_branch *last = calloc(ending->count, sizeof *last);

	if (!last) {
		ending->error = -ENOMEM;
		return;
	}

	size_t total = collect(ending, last);
	size_t shown = MIN(total, ending->count);

	if (dprintf(ending->fd, "The last %zu records of thread %d, oldest first:\n", shown,
		    ending->tid) < 0)
		ending->error = -errno;
	for (size_t i = total - shown; i < total && !ending->error; i++)
		write_record(ending, &last[i % ending->count]);
	free(last);
}

int write_last_branches(struct cstrace *tracer, int fd, size_t count)
{
	struct ending ending = {.fd = fd, .count = MAX(1, MIN(count, MOST_LAST_BRANCHES))};

	return run_on_helper(tracer, report_on_helper, &ending, REPORT_PATIENCE);
}

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};

static struct {
	struct cstrace *_Atomic tracer;
	int fd;
	size_t count;
	struct sigaction former[COUNT_OF(crash_signals)];
} reporter;

/* Leaves alone a handler that the program has installed since. */
static void restore_handler(size_t index)
{
	struct sigaction present;

	if (sigaction(crash_signals[index], NULL, &present) == 0 &&
	    present.sa_sigaction == crash_stub)
		sigaction(crash_signals[index], &reporter.former[index], NULL);
}

void handle_crash(int number, siginfo_t *info, void *context)
{
	size_t index = 0;

	while (crash_signals[index] != number)
		index++;
	write_last_branches(reporter.tracer, reporter.fd, reporter.count);

	const struct sigaction *former = &reporter.former[index];

	if (former->sa_handler == SIG_DFL || former->sa_handler == SIG_IGN) {
		/* A fault strikes again on return; a signal that was sent must be sent again. */
		sigaction(number, former, NULL);
		if (info->si_code <= 0)
			raise(number);
	} else if (former->sa_flags & SA_SIGINFO) {
		former->sa_sigaction(number, info, context);
	} else {
		former->sa_handler(number);
	}
}

/* Lets the handler run after a stack overflow. There is one, for the first thread to ask. */
static void lend_handler_stack(void)
{
	static char memory[HANDLER_STACK_SIZE];
	static bool is_lent;
	stack_t stack;

	if (!is_lent && sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
		is_lent = sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory},
				      NULL) == 0;
}

int cstrace_report_crashes(struct cstrace *tracer, int fd, size_t count)
{
	struct sigaction action = {.sa_sigaction = crash_stub, .sa_flags = SA_SIGINFO | SA_ONSTACK};
	struct cstrace *holder = NULL;

	if (!tracer)
		return fail_no_tracer();

	bool is_first = atomic_compare_exchange_strong(&reporter.tracer, &holder, tracer);

	if (!is_first && holder != tracer)
		return fail(EBUSY, "another tracer is reporting crashes; close it first");
	reporter.fd = fd;
	reporter.count = count;
	lend_handler_stack();
	for (size_t i = 0; i < COUNT_OF(crash_signals) && is_first; i++)
		sigaction(crash_signals[i], &action, &reporter.former[i]);
	return 0;
}

void stop_reporting_crashes(const struct cstrace *tracer)
{
	if (reporter.tracer != tracer)
		return;
	for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
		restore_handler(i);
	reporter.tracer = NULL;
}
