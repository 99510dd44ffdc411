/* Searches sorted arrays. */
#include "files/list.h"

size_t upper_bound(const void *items, size_t count, size_t item_size, const void *key,
		   int (*compare)(const void *, const void *))
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (compare((const char *)items + middle * item_size, key) <= 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}
