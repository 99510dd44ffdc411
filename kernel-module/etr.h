/* SPDX-License-Identifier: GPL-2.0-only */
/* A Trace Memory Controller, built as an ETR, that is read while it runs. */
#ifndef CSTRACE_ETR_H
#define CSTRACE_ETR_H

#include <linux/coresight.h>

#include "frame.h"

#define PART_MASK	0xfffff
#define PART_SOC_400	0xbb961
#define PART_SOC_600	0xbb9e8

struct etr {
	void __iomem *base;
	struct coresight_device *csdev;
	u32 axi_control;
	bool keeps_pointers;	/* across a restart, as SoC-600 does */

	union frame *frames;
	dma_addr_t dma;
	u32 frame_count;	/* a power of two */
	u32 next_frame;

	bool running;
	bool dirty;		/* frames may be left from before a stop */
};

int etr_init(struct etr *etr, struct device *dev, struct resource *registers, size_t size);

int etr_start(struct etr *etr);
int etr_stop(struct etr *etr);
int etr_mark(struct etr *etr);
int etr_check(struct etr *etr);
int etr_read(struct etr *etr, union frame *frames, unsigned int capacity);

static inline size_t etr_size(const struct etr *etr)
{
	return (size_t)etr->frame_count * FRAME_SIZE;
}

#endif
