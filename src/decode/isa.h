/* What the decoder needs to know of an instruction, in each instruction set. */
#ifndef DECODE_ISA_H
#define DECODE_ISA_H

#include "base/util.h"

#include <cstrace/trace.h>

/* A location is an address whose low bits, which alignment leaves free, name its instruction set:
 * 00 for A64, 10 for A32 and x1 for T32. */
enum {
	LOCATION_T32 = 1,
	LOCATION_A32 = 2
};

static inline bool is_a64(uint64_t location)
{
	return !(location & (LOCATION_T32 | LOCATION_A32));
}

static inline uint64_t address_of(uint64_t location)
{
	return location & ~(uint64_t)(location & LOCATION_T32 ? LOCATION_T32 : LOCATION_A32);
}

/* AArch32 addresses wrap at 32 bits. */
static inline uint64_t location_plus(uint64_t location, int64_t offset)
{
	return is_a64(location) ? location + offset : (uint32_t)(location + offset);
}

static inline int32_t signed_bits(uint32_t word, unsigned high, unsigned low)
{
	return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

enum instruction_type {
	INSTRUCTION_PLAIN,
	INSTRUCTION_DIRECT,
	INSTRUCTION_INDIRECT,
	INSTRUCTION_SYNC,      /* ISB or TSTART: no branch, but it has an atom */
	INSTRUCTION_WAIT,      /* WFx: has an atom on some trace units */
	INSTRUCTION_BARRIER,   /* AArch32 DMB or DSB: has an atom on some PTMs */
	INSTRUCTION_UNDEFINED, /* execution cannot pass it */
	INSTRUCTION_MISSING,   /* the image does not hold it */
};

/* A set, with a bit for each type. */
typedef uint8_t instruction_types;

struct instruction {
	uint64_t target; /* the location that a direct branch goes to */
	uint8_t type;	 /* enum instruction_type */
	uint8_t kind;	 /* a branch's enum cstrace_kind */
	uint8_t size;
	bool conditional;
};

static inline struct instruction branch_to(uint64_t target, enum cstrace_kind kind)
{
	return (struct instruction){.target = target,
				    .type = INSTRUCTION_DIRECT,
				    .kind = kind,
				    .size = 4,
				    .conditional = kind == CSTRACE_CONDITIONAL};
}

static inline struct instruction branch_to_register(enum cstrace_kind kind)
{
	return (struct instruction){.type = INSTRUCTION_INDIRECT, .kind = kind, .size = 4};
}

static inline struct instruction not_a_branch(enum instruction_type type)
{
	return (struct instruction){.type = type, .size = 4};
}

static inline bool is_branch(const struct instruction *instruction)
{
	return instruction->type == INSTRUCTION_DIRECT || instruction->type == INSTRUCTION_INDIRECT;
}

static inline bool is_call(enum cstrace_kind kind)
{
	return kind == CSTRACE_CALL || kind == CSTRACE_INDIRECT_CALL;
}

static inline void make_conditional(struct instruction *instruction)
{
	instruction->conditional = true;
	if (instruction->type == INSTRUCTION_DIRECT && instruction->kind == CSTRACE_JUMP)
		instruction->kind = CSTRACE_CONDITIONAL;
}

/* A quick test that passes over the A64 groups that hold only plain instructions. */
static inline bool a64_is_surely_plain(uint32_t word)
{
	return bits(word, 28, 26) != 5 && bits(word, 31, 16) != 0;
}

static inline unsigned t32_size(uint16_t first_half)
{
	return first_half >= 0xe800 ? 4 : 2;
}

struct instruction classify_a64(uint32_t word, uint64_t location);
struct instruction classify_a32(uint32_t word, uint64_t location);
struct instruction classify_t32(uint16_t first_half, uint16_t second_half, uint64_t location);

/* An IT instruction governs four others at most, so it lies within seven halfwords. The rest are
 * for finding where instructions start. */
enum {
	IT_REACH = 32
};

/* Whether the instruction that follows `count` halfwords is governed by an IT among them. */
bool t32_is_in_it_block(const uint16_t *before, size_t count);

#endif
