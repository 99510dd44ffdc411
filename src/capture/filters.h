/* Address filters for the hardware. They only save bandwidth, so they may admit too much. */
#ifndef CAPTURE_FILTERS_H
#define CAPTURE_FILTERS_H

#include "base/util.h"

enum {
	MOST_HARDWARE_RANGES = 8,
	FILTER_TEXT_SIZE =
		MOST_HARDWARE_RANGES * sizeof "filter 0x0123456789abcdef/0x0123456789abcdef ",
};

/* Sorted and disjoint. With no ranges, it admits everything. */
struct hardware_filter {
	uint64_t serial; /* tells filters apart; 0 for all that have no ranges */
	size_t count;
	struct address_range ranges[MOST_HARDWARE_RANGES];
};

/* Covers the ranges, which it overwrites, with as little else as the comparators allow. */
void hardware_filter_cover(struct hardware_filter *filter, struct address_range *ranges,
			   size_t count, unsigned comparator_pairs);

/* Writes it as PERF_EVENT_IOC_SET_FILTER takes it. */
void hardware_filter_text(const struct hardware_filter *filter, char text[FILTER_TEXT_SIZE]);

#endif
