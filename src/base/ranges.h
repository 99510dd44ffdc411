/* Sets of address ranges. */
#ifndef BASE_RANGES_H
#define BASE_RANGES_H

#include "base/list.h"

typedef LIST(struct address_range) range_list;

/* Sorts the ranges, and joins those that overlap or touch. Returns how many are left. */
size_t merge_ranges(struct address_range *ranges, size_t count);

#endif
