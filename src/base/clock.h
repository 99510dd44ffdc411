/* The monotonic clock, in nanoseconds. All of it is async-signal-safe. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

static inline uint64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t time)
{
	return (struct timespec){.tv_sec = time / SECOND, .tv_nsec = time % SECOND};
}

/* A signal may cut it short. */
static inline void clock_pause(uint64_t duration)
{
	struct timespec pause = timespec_of(duration);

	nanosleep(&pause, NULL);
}

#endif
