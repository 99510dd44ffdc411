/* Finds the A64 branches that run again when a store-exclusive fails, as any interrupt makes it. */
#ifndef DECODE_RETRIES_H
#define DECODE_RETRIES_H

#include "image/space.h"

bool is_in_retry_loop(const struct space *space, uint64_t branch);

#endif
