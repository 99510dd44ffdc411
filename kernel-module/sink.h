/* SPDX-License-Identifier: GPL-2.0-only */
/* The sink that the CoreSight core sees. */
#ifndef CSTRACE_SINK_H
#define CSTRACE_SINK_H

#include "splitter.h"

struct sink {
	raw_spinlock_t lock;
	struct splitter splitter;

	struct clk_bulk_data *clocks;
	int clock_count;
};

extern const struct coresight_ops sink_operations;

void sink_init_timers(void);

#endif
