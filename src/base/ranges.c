#include "base/ranges.h"

static int compare_starts(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;

	return ORDER(a->start, b->start);
}

size_t merge_ranges(struct address_range *ranges, size_t count)
{
	size_t merged = 0;

	if (count)
		qsort(ranges, count, sizeof *ranges, compare_starts);
	for (size_t i = 0; i < count; i++) {
		if (merged && ranges[i].start <= ranges[merged - 1].end)
			ranges[merged - 1].end = MAX(ranges[merged - 1].end, ranges[i].end);
		else
			ranges[merged++] = ranges[i];
	}
	return merged;
}
