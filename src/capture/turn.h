/* Turns on a stock shared sink, among all threads, processes and users of the machine. */
#ifndef CAPTURE_TURN_H
#define CAPTURE_TURN_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Belongs to one thread, and starts zeroed. */
struct turn {
	bool is_open, is_held;
	int queue_fd, sink_fd;
};

int turn_open(struct turn *turn);
void turn_close(struct turn *turn);

/* -EBUSY if the turn does not come in time. */
int turn_take(struct turn *turn, uint32_t wait_ms);
void turn_give(struct turn *turn); /* if it is held */

#pragma GCC visibility pop

#endif
