/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The CoreSight formatter's frames.
 *
 * A byte at an odd offset is data. One at an even offset is a change of trace
 * ID if its low bit is set, and otherwise data. The last byte has a flag for
 * each even byte: the data's low bit, or that the change comes a byte late.
 */
#ifndef CSTRACE_FRAME_H
#define CSTRACE_FRAME_H

#include <linux/types.h>

#define FRAME_SIZE		16
#define FRAME_FLAGS		(FRAME_SIZE - 1)
#define FRAME_ID_CHANGE(id)	((id) << 1 | 1)

#define TRACE_ID_PADDING	0x00
#define TRACE_ID_TRIGGER	0x7d

union frame {
	u8 bytes[FRAME_SIZE];
	u64 halves[2];
};

#endif
