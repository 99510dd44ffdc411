/* The CoreSight formatter, which packs the bytes of several trace IDs into 16-byte frames. */
#ifndef SYNTHETIC_FORMATTER_H
#define SYNTHETIC_FORMATTER_H

#include "support.h"

/* Appends whole frames that hold `raw`, padded at the end. With dice, they also hold padding,
 * triggers and the bytes of other IDs. */
void put_frames(byte_list *frames, const byte_list *raw, uint8_t trace_id, struct dice *dice);

void put_frame_sync(byte_list *frames);

/* What Linux writes over the start of a buffer that has wrapped. */
void put_barrier(byte_list *frames);

/* Puts single frame syncs between some frames, as a trace port does. */
void scatter_frame_syncs(byte_list *frames, struct dice *dice);

#endif
