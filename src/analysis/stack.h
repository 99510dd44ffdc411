/* How each kind of record moves a thread's stack. */
#ifndef ANALYSIS_STACK_H
#define ANALYSIS_STACK_H

#include "analysis/flow.h"

/* Charges the top frame with the instructions since it was last charged. */
void stack_charge(struct flow *flow);

/* Puts on top a function that was returned to, now that it is known to run. */
void stack_land(struct flow *flow);

struct move {
	const struct edge_slot *slot;
	uint64_t instructions; /* the flow's total, the record's included */
};

void stack_move(struct flow *flow, const struct move *moves, size_t count);

void stack_clear(struct flow *flow);

#endif
