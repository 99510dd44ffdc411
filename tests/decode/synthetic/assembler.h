/* One encoding of each class of A64, A32 and T32 instruction that matters to a decoder. */
#ifndef SYNTHETIC_ASSEMBLER_H
#define SYNTHETIC_ASSEMBLER_H

#include "sample.h"

enum instruction_set {
	SET_A64,
	SET_A32,
	SET_T32,
};

/* A branch's role is its enum cstrace_kind. These are the other roles. */
enum {
	ROLE_PLAIN = CSTRACE_ENTER,
	ROLE_TRAPPABLE, /* the kernel may emulate it */
	ROLE_SYSTEM_CALL,
	ROLE_IT,
	ROLE_ISB,
	ROLE_DATA_BARRIER,
	ROLE_WAIT,
	ROLE_TSTART,
};

/* How a direct branch holds its offset. */
enum offset_field {
	NO_OFFSET,
	A64_IMM26,
	A64_IMM19,
	A64_IMM14,
	A64_IMM9,
	A32_IMM24,
	A32_TO_THUMB,
	T32_IMM8,
	T32_IMM11,
	T32_FORWARD_IMM6,
	T32_IMM20,
	T32_IMM24,
	T32_TO_ARM,
};

enum {
	HAS_CONDITION = 1 << 0, /* implied by CSTRACE_CONDITIONAL */
	RECENT = 1 << 1,	/* OpenCSD 1.3 does not know it */
};

struct form {
	enum instruction_set set;
	const char *name;
	uint32_t opcode; /* a wide Thumb instruction has its first halfword on top */
	int role;
	enum offset_field field;
	unsigned flags;
};

extern const struct form instruction_forms[];
extern const size_t instruction_form_count;

const struct form *form_named(enum instruction_set set, const char *name);
unsigned form_size(const struct form *form);
bool form_is_branch(const struct form *form);
bool form_is_conditional(const struct form *form);

/* Whether an ETMv4, ETE or PTM unit gives the instruction an atom. */
bool form_has_atom(const struct form *form, const struct features *features);

/* Of a direct branch: the instruction set of its target, and the targets that it can have. */
enum instruction_set form_target_set(const struct form *form);
struct address_range form_reach(const struct form *form, uint64_t address);

void assemble(byte_list *code, const struct form *form, uint64_t address, uint64_t target);

#endif
