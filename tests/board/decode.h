/* What OpenCSD makes of a capture of this process. */
#ifndef TESTS_BOARD_DECODE_H
#define TESTS_BOARD_DECODE_H

#include "capture.h"

#define MOST_STEPS (1 << 18)
#define EXCEPTION_TYPES 16
#define NOT_TAKEN 1 /* marks the address of a branch that was not taken */

/* Every instruction executed, in order. */
struct path {
	uint64_t steps[MOST_STEPS];
	size_t count;
};

enum habit {
	ADDRESS_ON_ENABLE,
	VECTOR_AFTER_EXCEPTION,
	BARE_CONTEXT,
	TRACE_ON_IN_FLOW,
	ATOM_IN_SYNC,
	SHARED_EXCEPTION_ADDRESS,
	HABITS,
};

struct decoded {
	struct path path;
	unsigned habits[HABITS];
	uint64_t last_exception_at[EXCEPTION_TYPES];
	unsigned addresses, overflows, timestamps;
	uint64_t cycles, time;
	uint32_t context_id, vmid;
};

void add_steps(struct path *path, uint64_t start, uint64_t end, bool last_not_taken);
/* Fails the test on a bad packet, or if time runs backwards. The result lasts until the next. */
struct decoded *decode(const struct capture *capture, uint64_t options);

#endif
