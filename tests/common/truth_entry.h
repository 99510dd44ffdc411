/* Which instructions an entry of the board's record of execution covers. */
#ifndef TESTS_COMMON_TRUTH_ENTRY_H
#define TESTS_COMMON_TRUTH_ENTRY_H

#include "truth.h"

enum {
	INSTRUCTION_SIZE = 4
};

/* Exclusive. An instruction that traps, faults or is interrupted has not run. */
static inline uint64_t entry_end(const struct board_branch *entry)
{
	return entry->from + (entry->kind <= BOARD_SYSTEM_CALL ? INSTRUCTION_SIZE : 0);
}

static inline uint64_t entry_start(const struct board_branch *entry)
{
	return entry_end(entry) - (uint64_t)entry->instructions * INSTRUCTION_SIZE;
}

#endif
