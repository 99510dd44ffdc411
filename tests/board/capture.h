/* Just enough of perf to trace one call, so that these tests do not lean on the library. */
#ifndef TESTS_BOARD_CAPTURE_H
#define TESTS_BOARD_CAPTURE_H

#include "support.h"

#define PMU "/sys/bus/event_source/devices/cs_etm/"
#define MOST_CHUNKS 1024

enum perf_option {
	BRANCH_BROADCAST = 1 << 8,
	CYCLE_COUNTS = 1 << 12,
	CONTEXT_ID_1 = 1 << 14,
	CONTEXT_ID_2 = 1 << 15,
	TIMESTAMPS = 1 << 28,
	RETURN_STACK = 1 << 29,
};

struct request {
	void (*function)(void);
	uint64_t options;
	const char *filter; /* in perf's syntax, or NULL */
	const char *sink;
};

struct chunk {
	const uint8_t *bytes;
	size_t size;
	unsigned cpu;
};

struct capture {
	struct chunk chunks[MOST_CHUNKS];
	size_t count;
	bool truncated;
};

/* Also records the truth of the call. The result lasts until the next one. */
const struct capture *capture_call(const struct request *request);
__attribute__((format(printf, 1, 2))) uint32_t read_number(const char *path_format, ...);

#endif
