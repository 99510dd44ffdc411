/* How each kind of record moves a thread's stack. */
#ifndef ANALYSIS_STACK_H
#define ANALYSIS_STACK_H

#include "analysis/flow.h"

/* Charges the top frame with the instructions since it was last charged. */
void stack_charge(struct flow *flow);

/* Puts on top the function that is about to run the edge, if it is not there yet. */
void stack_prepare(struct flow *flow, const struct edge *edge);

/* The edge's instructions must already be in the flow's total. */
void stack_move(struct flow *flow, const struct edge *edge, const struct cstrace_branch *record);

void stack_clear(struct flow *flow);

#endif
