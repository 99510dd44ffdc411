/* A model of a trace unit: what the generator shares with each protocol's half of it. */
#ifndef SYNTHETIC_TRACER_H
#define SYNTHETIC_TRACER_H

#include "generator.h"
#include "packets.h"

enum {
	RETURN_STACK_DEPTH = 15,
	ATOM_BUFFER_SIZE = 64,
	CONTEXT_ID = 0x3fedcb,
	VMID = 7,
};

enum cause {
	CAUSE_IRQ,
	CAUSE_INSTRUCTION_FAULT,
	CAUSE_DATA_FAULT,
	CAUSE_SYSTEM_CALL,
	CAUSE_TRAP,
};

struct tracer {
	const struct toy *toy;
	const struct encoding *encoding;
	const struct features *features;
	struct generated *trace;
	struct dice dice;
	struct dice *quirks; /* null without them */
	struct packet_writer writer;

	bool synced;
	size_t last_sync; /* its offset in the recording */
	uint64_t time;

	char atoms[ATOM_BUFFER_SIZE + 1]; /* not yet sent */
	size_t atom_count;
	unsigned uncommitted; /* sent elements only */

	struct spot return_stack[RETURN_STACK_DEPTH]; /* newest first */
	size_t return_stack_depth;

	/* The last instruction to run, if none has had an atom or an exception since. */
	const struct toy_instruction *untold;

	/* ETMv4 holds a branch's target back, since a later packet may give it or imply it. */
	const struct toy_step *target_owed;
	bool context_owed;
};

struct protocol_model {
	void (*turn_on)(struct tracer *tracer, const struct toy_instruction *at);
	void (*execute)(struct tracer *tracer, const struct toy_step *step);

	/* A null handler is not traced, and the unit turns off. */
	void (*exception)(struct tracer *tracer, enum cause cause,
			  const struct toy_instruction *return_to,
			  const struct toy_instruction *handler);

	/* Sends all that is held back. */
	void (*turn_off)(struct tracer *tracer);
};

extern const struct protocol_model etm4_model, etm3_model;

void tracer_add_atom(struct tracer *tracer, char atom);
void tracer_send_atoms(struct tracer *tracer);

/* Counts elements that were sent. Those beyond the unit's depth of speculation are committed. */
void tracer_count_elements(struct tracer *tracer, size_t count);

bool tracer_sync_is_due(struct tracer *tracer);
void tracer_send_alignment_sync(struct tracer *tracer);
void tracer_send_time(struct tracer *tracer);

/* Pops the return stack if it predicts where the indirect branch went. */
bool tracer_predicts(struct tracer *tracer, const struct toy_step *step);

/* Pushes the return address if the step is a call that was taken. */
void tracer_note_call(struct tracer *tracer, const struct toy_step *step);

#endif
