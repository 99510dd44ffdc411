/* What a trace is decoded against: code, the filter over it, and the blocks classified so far.
 * Programs are counted references, and threads may share them. Neither the code that has been
 * read nor the filter may change: new code or a new filter makes a new program. */
#ifndef DECODE_PROGRAM_H
#define DECODE_PROGRAM_H

#include "image/space.h"

#pragma GCC visibility push(hidden)

struct filter {
	const struct address_range *ranges; /* none: all code */
	size_t count;

	/* The library's own stubs, which never show. A region starts when its thread reaches
	 * `start_marker` and ends when it reaches `end_marker`; both lie in `stubs`. */
	struct address_range stubs;
	uint64_t start_marker;
	uint64_t end_marker;
};

struct program;

/* Holds the space and copies the filter, whose ranges may overlap and come in any order.
 * A NULL filter admits all code. */
int program_new(struct program **program, struct space *space, const struct filter *filter);
struct program *program_hold(struct program *program);
void program_release(struct program *program); /* accepts NULL */

struct space *program_space(const struct program *program);

/* Its ranges are sorted and disjoint. */
const struct filter *program_filter(const struct program *program);

/* Whether records show the code at `address`. `*until` is the next address at which the answer
 * may differ. */
bool program_admits(const struct program *program, uint64_t address, uint64_t *until);

/* Widens a range of A64 code to whole blocks. Hardware that tests only the first address of a
 * block then traces every instruction of the original range. */
struct address_range widen_to_blocks(const struct space *space, struct address_range range);

#pragma GCC visibility pop

#endif
