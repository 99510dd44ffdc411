/* The entry points that begin and end regions are stubs in stubs.S, which pass a marker. The
 * decoder shows only what lies between the markers, and so none of the functions below. */
#ifndef STUBS_H
#define STUBS_H

#include <cstrace/tracer.h>
#include <signal.h>

#pragma GCC visibility push(hidden)

extern const char stubs_start[], stubs_end[], start_marker[], end_marker[];

/* Passes the end marker, then goes on to handle_crash(). */
void crash_stub(int number, siginfo_t *info, void *context);

/* `trace` is cstrace_call()'s, which is cleared, or NULL. */
int region_begin(struct cstrace *tracer, struct cstrace_trace **trace);
int region_end(struct cstrace *tracer, struct cstrace_trace **trace);
int region_end_in_handler(struct cstrace *tracer, struct cstrace_trace **trace);
int write_last_branches(struct cstrace *tracer, int fd, size_t count);
void handle_crash(int number, siginfo_t *info, void *context);

#pragma GCC visibility pop

#endif
