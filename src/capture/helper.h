/* The library's one thread. It serves long regions, and does what another thread cannot. */
#ifndef CAPTURE_HELPER_H
#define CAPTURE_HELPER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Does what is due, and returns the time of the next call: NEVER to wait for helper_wake(). */
typedef uint64_t helper_round(void);

/* The caller serialises these three. Each may be repeated. */
int helper_start(helper_round *round);
void helper_stop(void);
void helper_forget(void); /* in a forked child */

/* Has the helper do a round by `time`. Only a time sooner than planned costs a system call. */
void helper_wake(uint64_t time);

enum {
	LARGEST_JOB = 64
};

/* Has the helper call `job` on a copy of `argument`, and copies that back. It is
 * async-signal-safe. False if the job did not finish in time; the helper then takes no more. */
bool helper_run(void (*job)(void *argument), void *argument, size_t size, uint64_t patience);

#pragma GCC visibility pop

#endif
