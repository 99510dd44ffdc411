/* What stands for stubs.S off arm64. No tracer can be opened there, so all calls fail. */
#include "stubs.h"

#ifndef __aarch64__

const char stubs_start[1], stubs_end[1], start_marker[1], end_marker[1];

int cstrace_begin(struct cstrace *tracer)
{
	return region_begin(tracer, NULL);
}

int cstrace_call(struct cstrace *tracer, void (*function)(void *), void *argument,
		 struct cstrace_trace **trace)
{
	(void)function;
	(void)argument;
	return region_begin(tracer, trace);
}

int cstrace_end(struct cstrace *tracer, struct cstrace_trace **trace)
{
	return region_end(tracer, trace);
}

int cstrace_end_in_handler(struct cstrace *tracer, struct cstrace_trace **trace)
{
	return region_end_in_handler(tracer, trace);
}

int cstrace_write_last_branches(struct cstrace *tracer, int fd, size_t count)
{
	return write_last_branches(tracer, fd, count);
}

void crash_stub(int number, siginfo_t *info, void *context)
{
	handle_crash(number, info, context);
}

#endif
