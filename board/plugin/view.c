/* Applies address ranges, and start and stop points, to straight runs of instructions. */
#include "view.h"

static uint64_t first_point(const uint64_t *points, unsigned count, uint64_t start, uint64_t end)
{
	for (unsigned i = 0; i < count; i++)
		if (points[i] >= start && points[i] < end)
			end = points[i];
	return end;
}

static uint64_t first_started(struct view *view, uint64_t start, uint64_t end)
{
	if (!view->started)
		start = first_point(view->starts, view->start_count, start, end);
	view->started =
		start < end && first_point(view->stops, view->stop_count, start, end) == end;
	return start;
}

static uint64_t first_in_ranges(const struct view *view, uint64_t start, uint64_t end)
{
	for (unsigned i = 0; i < view->range_count; i++) {
		const struct range *range = &view->ranges[i];

		if (range->first <= start && start <= range->last)
			return start;
		if (range->first > start && range->first < end && range->first <= range->last)
			end = range->first;
	}
	return end;
}

uint64_t view_execute(struct view *view, uint64_t start, uint64_t end)
{
	if (view->user_excluded)
		return end;
	if (!view->started || view->stop_count)
		start = first_started(view, start, end);
	return view->range_count ? first_in_ranges(view, start, end) : start;
}

bool view_includes(const struct view *view, uint64_t address)
{
	return !view->user_excluded && view->started &&
	       (!view->range_count || first_in_ranges(view, address, address + 1) == address);
}
