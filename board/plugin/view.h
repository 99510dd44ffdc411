/* ViewInst: which instructions a tracer's filters let through. */
#ifndef BOARD_VIEW_H
#define BOARD_VIEW_H

#include "hardware.h"

struct range {
	uint64_t first, last;
};

struct view {
	bool user_excluded;
	bool started;
	unsigned range_count, start_count, stop_count;
	struct range ranges[MAX_COMPARATOR_PAIRS];
	uint64_t starts[2 * MAX_COMPARATOR_PAIRS];
	uint64_t stops[2 * MAX_COMPARATOR_PAIRS];
};

/* Executes the instructions from `start` up to `end`. Returns the first one in view, or `end`. */
uint64_t view_execute(struct view *view, uint64_t start, uint64_t end);
bool view_includes(const struct view *view, uint64_t address);

#endif
