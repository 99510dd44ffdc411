/* A random program, one random run of it, and the records that the run must decode to. */
#ifndef SYNTHETIC_TOY_H
#define SYNTHETIC_TOY_H

#include "assembler.h"

struct toy_options {
	uint64_t seed;
	size_t functions;    /* at least 2 */
	size_t instructions; /* how many to run, at least; each takes 24 bytes */
	bool aarch32;	     /* A32 and T32 instead of A64 */
	bool exotic;	     /* also instructions that OpenCSD 1.3 gets wrong */
	bool signals;	     /* interrupts that run a handler in the program */
};

struct toy_instruction {
	const struct form *form;
	uint64_t address;
	size_t function;
	const struct toy_instruction *target; /* of a direct branch */
	bool in_it_block;
	uint8_t percent_taken;
};

struct toy_function {
	size_t first, count;
};

/* If the following step is not at `next`, a signal struck there. */
struct toy_step {
	const struct toy_instruction *instruction, *next;
	bool taken; /* its condition held */
};

struct toy {
	bool aarch32;
	LIST(struct toy_instruction) instructions; /* in order of address */
	LIST(struct toy_function) functions;	   /* the last is the signal handler */
	LIST(struct toy_step) steps;		   /* the last is a direct branch */
};

typedef LIST(struct cstrace_branch) record_list;

/* Writes a program and runs it. */
void toy_make(struct toy *toy, const struct toy_options *options);
void toy_free(struct toy *toy);

/* Assembles the program into the sample. */
void toy_load(const struct toy *toy, struct sample *sample);

/* An empty filter admits all code. The caller frees the items. */
record_list toy_records(const struct toy *toy, const range_list *filter);

bool ranges_admit(const range_list *ranges, uint64_t address);

static inline struct spot spot_of(const struct toy_instruction *instruction)
{
	return (struct spot){instruction->address, instruction->form->set == SET_T32};
}

static inline uint64_t toy_end_of(const struct toy_instruction *instruction)
{
	return instruction->address + form_size(instruction->form);
}

static inline bool toy_is_conditional(const struct toy_instruction *instruction)
{
	return instruction->in_it_block || form_is_conditional(instruction->form);
}

static inline bool toy_is_call(const struct toy_instruction *instruction)
{
	return instruction->form->role == CSTRACE_CALL ||
	       instruction->form->role == CSTRACE_INDIRECT_CALL;
}

/* For toy_make(). */
void toy_write(struct toy *toy, const struct toy_options *options, struct dice *dice);

/* A random instruction of the function that is not inside an IT block. */
const struct toy_instruction *toy_any_label(const struct toy *toy, size_t function,
					    struct dice *dice);

#endif
