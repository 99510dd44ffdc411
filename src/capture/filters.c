/* Fits any number of address ranges into a few comparators. */
#include "capture/filters.h"

#include "base/ranges.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Joins the two neighbours that have the least between them. */
static void join_closest(struct address_range *ranges, size_t count)
{
	size_t best = 0;

	for (size_t i = 1; i + 1 < count; i++)
		if (ranges[i + 1].start - ranges[i].end < ranges[best + 1].start - ranges[best].end)
			best = i;
	ranges[best + 1].start = ranges[best].start;
	memmove(&ranges[best], &ranges[best + 1], (count - best - 1) * sizeof *ranges);
}

void hardware_filter_cover(struct hardware_filter *filter, struct address_range *ranges,
			   size_t count, unsigned comparator_pairs)
{
	static _Atomic uint64_t last_serial;
	struct address_range cover[MOST_HARDWARE_RANGES + 1];
	size_t used = 0;

	count = merge_ranges(ranges, count);
	for (size_t i = 0; i < count && comparator_pairs; i++) {
		cover[used++] = ranges[i];
		if (used > comparator_pairs)
			join_closest(cover, used--);
	}
	filter->serial = used ? ++last_serial : 0;
	filter->count = used;
	memcpy(filter->ranges, cover, used * sizeof *cover);
}

void hardware_filter_text(const struct hardware_filter *filter, char text[FILTER_TEXT_SIZE])
{
	size_t length = 0;

	text[0] = '\0';
	for (size_t i = 0; i < filter->count; i++) {
		struct address_range range = filter->ranges[i];

		length += snprintf(text + length, FILTER_TEXT_SIZE - length,
				   "%sfilter 0x%" PRIx64 "/0x%" PRIx64, i ? " " : "", range.start,
				   range.end - range.start);
	}
}
