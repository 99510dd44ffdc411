/* A workload whose path follows from a seed, so that a trace of any length can be checked. */
#ifndef TESTS_CAPTURE_WALK_H
#define TESTS_CAPTURE_WALK_H

#include <cstrace.h>

enum {
	BRANCHES_PER_STEP = 6
};

/* Takes `steps` steps, of about five bytes of trace each, and returns the seed that carries on. */
uint64_t walk(uint64_t seed, uint64_t steps);

extern const char walk_dispatch[]; /* each step's indirect jump */

/* What walk() would return, without running it. */
uint64_t seed_after(uint64_t seed, uint64_t steps);

bool is_in_a_step(const struct cstrace_branch *record);

/* Follows the records of one or more walks. Starts zeroed but for the seed. */
struct walk_check {
	uint64_t seed;
	uint64_t branches; /* that were right */
	uint64_t wrong;
};

/* Ignores all but the branches in walk()'s steps. */
void walk_check_record(struct walk_check *check, const struct cstrace_branch *record);

#endif
