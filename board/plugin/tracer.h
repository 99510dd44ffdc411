/* Decides what trace an enabled ETM gives for the user code that its CPU executes. */
#ifndef BOARD_TRACER_H
#define BOARD_TRACER_H

#include "a64.h"
#include "dice.h"
#include "packets.h"
#include "style.h"
#include "view.h"

#define KERNEL_LEVEL 1
#define HYPERVISOR_LEVEL 2
#define RETURN_STACK_DEPTH 8

/* What is owed for the last branch. How it is paid depends on what executes next. */
enum debt {
	OWES_NOTHING,
	OWES_TARGET,
	OWES_TARGET_UNLESS_STACKED,
	OWES_TARGET_WITH_CONTEXT,
};

struct tracer {
	/* Set up by the ETM before tracer_start(). */
	struct view view;
	struct packets packets;
	struct style style;
	bool broadcasts_branches;
	bool has_return_stack;
	bool stamps_time;
	bool stamps_time_periodically;
	uint64_t sync_period;
	uint32_t overflow_interval;
	unsigned kernel_level;
	struct context user_context;

	struct dice dice;
	bool flowing; /* the last run was traced, and the next one follows from it */
	bool user_context_sent;
	enum debt debt;
	uint64_t return_stack[RETURN_STACK_DEPTH];
	unsigned return_depth;
	uint32_t cycles;
	uint32_t branches_since_timestamp;
	uint32_t branches_since_overflow;
	uint32_t runs_to_lose;
};

void tracer_start(struct tracer *tracer, uint64_t kernel_address);
/* The instructions from `start` up to `end` ran straight through, and the last is a waypoint. */
void tracer_waypoint(struct tracer *tracer, uint64_t start, uint64_t end, enum ending ending,
		     bool taken);
/* Those from `start` up to `end`, perhaps none, ran and then an exception was taken. */
void tracer_exception(struct tracer *tracer, uint64_t start, uint64_t end, enum exception type,
		      uint64_t vector);

#endif
