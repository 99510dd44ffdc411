/* Growing arrays of any type. A list starts zeroed, and its owner frees `items`. */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include "base/util.h"

#include <errno.h>
#include <stdlib.h>

#define LIST(type)                                                                                 \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

/* 0 or -ENOMEM. The item must not refer to the list's own storage. */
#define APPEND(list, ...)                                                                          \
	(RESERVE((list).items, (list).capacity, (list).count + 1)                                  \
		 ? -ENOMEM                                                                         \
		 : ((list).items[(list).count] = (__VA_ARGS__), (list).count++, 0))

#define LAST(list) ((list).items[(list).count - 1])
#define ITEM_SIZE(list) sizeof(__typeof__((list).items[0]))

#define SORT(list, compare)                                                                        \
	((list).count ? qsort((list).items, (list).count, ITEM_SIZE(list), compare) : (void)0)

/* How many items of a sorted array are not greater than the key. */
static inline size_t upper_bound(const void *items, size_t count, size_t item_size, const void *key,
				 int (*compare)(const void *item, const void *key))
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

#define UPPER_BOUND(list, key, compare)                                                            \
	upper_bound((list).items, (list).count, ITEM_SIZE(list), key, compare)

#endif
