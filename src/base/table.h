/* A hash table of structs that start with a field named `key`, which is made of 64-bit words.
 * Items never move, and are listed in the order in which they were made. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/util.h"

struct table {
	size_t key_size, item_size;
	void **items;
	size_t count, capacity;
	void **slots;
	size_t slot_count;
};

#define TABLE_OF(type)                                                                             \
	((struct table){.key_size = sizeof(__typeof__(((type *)0)->key)),                          \
			.item_size = sizeof(type)})

void *table_find(const struct table *table, const void *key);

/* Finds an item, or makes one that is zero but for its key. NULL if memory ran out. */
void *table_get(struct table *table, const void *key);

/* Orders `items`. The comparison is given pointers to their elements. */
void table_sort(struct table *table, int (*compare)(const void *, const void *));

/* Frees the items. The table can be used again. */
void table_clear(struct table *table);

#endif
