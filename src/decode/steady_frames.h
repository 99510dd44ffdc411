/* Nearly all frames are steady: they change no trace ID, though about one in eight repeats it.
 * Vector instructions unpack those. */
#ifndef DECODE_STEADY_FRAMES_H
#define DECODE_STEADY_FRAMES_H

#include "decode/frames.h"

/* The fastest that this CPU has. */
enum frame_path best_frame_path(void);

/* Appends the data of steady frames at `*output`, which has FRAME_SIZE bytes of room for each.
 * Returns the first frame that it leaves. */
const uint8_t *unpack_steady_frames(enum frame_path path, uint8_t id, const uint8_t *frames,
				    const uint8_t *end, uint8_t **output);

/* The same for frames whose data is not wanted. Each of them has some. */
const uint8_t *skip_steady_frames(uint8_t id, const uint8_t *frames, const uint8_t *end);

#endif
