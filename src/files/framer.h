/* Wraps one unit's bytes in the CoreSight formatter's frames. */
#ifndef FILES_FRAMER_H
#define FILES_FRAMER_H

#include "files/spool.h"

/* Pads the last frame. */
void write_frames(struct spool *out, uint8_t trace_id, struct bytes bytes);

void write_padding_frame(struct spool *out);

/* What Linux writes where a buffer wrapped. */
void write_barrier(struct spool *out);

#endif
