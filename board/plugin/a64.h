/* The classes of A64 instruction that the board tells apart. */
#ifndef BOARD_A64_H
#define BOARD_A64_H

#include "truth.h"

#define INSTRUCTION_SIZE 4

/* How a block ends. The branches have the values of enum board_kind. */
enum ending {
	ENDS_CONDITIONAL = BOARD_CONDITIONAL,
	ENDS_JUMP = BOARD_JUMP,
	ENDS_CALL = BOARD_CALL,
	ENDS_INDIRECT_JUMP = BOARD_INDIRECT_JUMP,
	ENDS_INDIRECT_CALL = BOARD_INDIRECT_CALL,
	ENDS_RETURN = BOARD_RETURN,
	ENDS_ISB, /* no branch, but traced like one */
	ENDS_SVC,
	ENDS_OTHERWISE,
};

static inline bool is_indirect(enum ending ending)
{
	return ending >= ENDS_INDIRECT_JUMP && ending <= ENDS_RETURN;
}

static inline bool is_call(enum ending ending)
{
	return ending == ENDS_CALL || ending == ENDS_INDIRECT_CALL;
}

enum ending a64_ending(uint32_t word);
bool a64_accesses_memory(uint32_t word);
bool a64_is_breakpoint(uint32_t word);
bool a64_moves_guarded_register(uint32_t word);
bool a64_may_store_to_device(uint32_t word);
bool a64_may_load_from_device(uint32_t word);
bool a64_sets_context_id(uint32_t word);
bool a64_loads_word_for(uint32_t word, uint32_t user);

#endif
