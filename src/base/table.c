/* Open addressing with linear probing. */
#include "base/table.h"

#include "base/error.h"
#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum {
	FIRST_SLOT_COUNT = 64
};

static void **find_slot(const struct table *table, const void *key)
{
	uint64_t hash = 0, word;

	for (size_t at = 0; at < table->key_size; at += sizeof word) {
		memcpy(&word, (const char *)key + at, sizeof word);
		hash = ((hash << 26 | hash >> 38) + word) * GOLDEN_RATIO;
	}
	for (hash >>= 32;; hash++) {
		void **slot = &table->slots[hash & (table->slot_count - 1)];

		if (!*slot || memcmp(*slot, key, table->key_size) == 0)
			return slot;
	}
}

void *table_find(const struct table *table, const void *key)
{
	return table->slots ? *find_slot(table, key) : NULL;
}

static int make_room(struct table *table)
{
	if (RESERVE(table->items, table->capacity, table->count + 1) < 0)
		return -ENOMEM;
	if (2 * table->count < table->slot_count)
		return 0;

	size_t slot_count = MAX(2 * table->slot_count, FIRST_SLOT_COUNT);
	void **slots = calloc(slot_count, sizeof *slots);

	if (!slots)
		return -ENOMEM;
	free(table->slots);
	table->slots = slots;
	table->slot_count = slot_count;
	for (size_t i = 0; i < table->count; i++)
		*find_slot(table, table->items[i]) = table->items[i];
	return 0;
}

void *table_get(struct table *table, const void *key)
{
	void *item = table_find(table, key);

	if (item)
		return item;
	if (make_room(table) < 0 || !(item = calloc(1, table->item_size))) {
		(void)fail_no_memory();
		return NULL;
	}
	memcpy(item, key, table->key_size);
	*find_slot(table, key) = item;
	table->items[table->count++] = item;
	return item;
}

void table_sort(struct table *table, int (*compare)(const void *, const void *))
{
	if (table->count)
		qsort(table->items, table->count, sizeof *table->items, compare);
}

void table_clear(struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(table->items[i]);
	free(table->items);
	free(table->slots);
	*table = (struct table){.key_size = table->key_size, .item_size = table->item_size};
}
