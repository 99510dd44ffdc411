/* The sorted table of an image's functions. */
#include "base/error.h"
#include "base/list.h"
#include "image/names.h"
#include "image/private.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From `start` to the next extent, `symbol` is the innermost function. It may be NULL. */
struct extent {
	uint64_t start;
	const struct symbol *symbol;
};

struct symbol_table {
	symbol_list list;
	struct extent *extents;
	size_t extent_count;
	struct image *debug_file; /* holds names */
	bool is_complete;
};

int image_add_symbol(struct image *image, uint64_t offset, uint64_t size, const char *name)
{
	uint64_t limit = image->size > offset ? image->size : UINT64_MAX;
	char *copy = strdup(name);
	struct symbol symbol = {
		.offset = offset,
		.size = size ? MIN(size, UINT64_MAX - offset) : limit - offset,
		.name = copy,
		.binding = SYMBOL_GLOBAL,
		.type = SYMBOL_FUNCTION,
		.open_ended = !size,
	};

	if (copy && APPEND(image->added, symbol) == 0)
		return 0;
	free(copy);
	return fail_no_memory();
}

/* Of aliases, prefers the one that a programmer would write. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	int order = ORDER(a->offset, b->offset);

	if (order || !a->name || !b->name)
		return order ? order : ORDER(!a->name, !b->name);
	if ((order = ORDER(a->type == SYMBOL_LABEL, b->type == SYMBOL_LABEL)) ||
	    (order = ORDER(strspn(a->name, "_"), strspn(b->name, "_"))) ||
	    (order = ORDER(b->binding, a->binding)) ||
	    (order = ORDER(strlen(a->name), strlen(b->name))))
		return order;
	return strcmp(a->name, b->name);
}

static uint64_t end_of(const struct symbol *symbol)
{
	return symbol->offset + symbol->size;
}

/* Labels within a function would split it, and unwind entries add nothing to a name. */
static void drop_inner_labels(symbol_list *list)
{
	uint64_t function_start = 0, function_end = 0;
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		const struct symbol *symbol = &list->items[i];
		bool is_inner = symbol->offset > function_start && symbol->offset < function_end;

		if (is_inner && (symbol->type == SYMBOL_LABEL || !symbol->name))
			continue;
		if (!symbol->open_ended && symbol->name && end_of(symbol) > function_end) {
			function_start = symbol->offset;
			function_end = end_of(symbol);
		}
		list->items[kept++] = *symbol;
	}
	list->count = kept;
}

/* Gives the aliases that start at `first` one size, and returns the index after them. */
static size_t size_aliases(symbol_list *list, size_t first)
{
	struct symbol *symbols = list->items;
	uint64_t offset = symbols[first].offset, size = 0;
	size_t next = first;

	for (; next < list->count && symbols[next].offset == offset; next++)
		if (!symbols[next].open_ended && symbols[first].type != SYMBOL_PLT)
			size = MAX(size, symbols[next].size);
	if (!size && next < list->count)
		size = MIN(symbols[first].size, symbols[next].offset - offset);
	for (size_t i = first; i < next; i++)
		symbols[i].size = size ? size : symbols[first].size;
	return next;
}

static int find_extents(struct symbol_table *table)
{
	symbol_list *list = &table->list;
	const struct symbol *outer = NULL; /* the function that reaches furthest */

	table->extents = calloc(2 * list->count + 1, sizeof *table->extents);
	if (!table->extents)
		return fail_no_memory();
	table->extent_count = 1;
	for (size_t first = 0, next; first < list->count; first = next) {
		const struct symbol *symbol = &list->items[first];

		next = size_aliases(list, first);
		table->extents[table->extent_count++] = (struct extent){symbol->offset, symbol};
		if (!outer || end_of(symbol) > end_of(outer))
			outer = symbol;
		if (next == list->count || end_of(symbol) < list->items[next].offset)
			table->extents[table->extent_count++] =
				(struct extent){end_of(symbol), outer};
	}
	return 0;
}

static int gather_symbols(const struct image *image, struct symbol_table *table)
{
	symbol_list *list = &table->list;
	int found = read_symbol_table(image, image, list);

	if (found == 0 && (table->debug_file = open_debug_file(image)))
		found = read_symbol_table(image, table->debug_file, list);
	if (found < 0)
		return found;
	table->is_complete = found || image->added.count;
	if (!found && (read_dynamic_symbols(image, list) < 0 || read_unwind_table(image, list) < 0))
		return -ENOMEM;
	for (size_t i = 0; i < image->added.count; i++)
		if (APPEND(*list, image->added.items[i]) < 0)
			return -ENOMEM;
	return read_plt(image, list);
}

static void free_table(struct symbol_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->list.count; i++)
		free(table->list.items[i].readable_name);
	free(table->list.items);
	free(table->extents);
	image_release(table->debug_file);
	free(table);
}

static int fill_table(const struct image *image, struct symbol_table *table)
{
	symbol_list *list = &table->list;

	if (gather_symbols(image, table) < 0)
		return -ENOMEM;
	SORT(*list, compare_symbols);
	drop_inner_labels(list);
	return find_extents(table);
}

/* Threads that race here each build a table, and all use the first. NULL if memory ran out. */
static const struct symbol_table *table_of(struct image *image)
{
	struct symbol_table *table = atomic_load_explicit(&image->symbols, memory_order_acquire);
	struct symbol_table *first = NULL;

	if (LIKELY(table))
		return table;
	table = calloc(1, sizeof *table);
	if (table && fill_table(image, table) == 0 &&
	    atomic_compare_exchange_strong(&image->symbols, &first, table))
		return table;
	free_table(table);
	return first;
}

void free_symbols(struct image *image)
{
	free_table(image->symbols);
	for (size_t i = 0; i < image->added.count; i++)
		free((char *)image->added.items[i].name);
	free(image->added.items);
}

static int is_at_or_after(const void *symbol, const void *offset)
{
	return ((const struct symbol *)symbol)->offset >= *(const uint64_t *)offset;
}

static size_t count_before(const symbol_list *list, uint64_t offset)
{
	return UPPER_BOUND(*list, &offset, is_at_or_after);
}

int mapping_symbols(const struct mapping *mapping, const struct symbol **symbols, size_t *count)
{
	const struct symbol_table *table = table_of(mapping->image);

	if (!table)
		return fail_no_memory();

	size_t first = count_before(&table->list, mapping->offset);
	size_t end = count_before(&table->list, mapping_offset(mapping, mapping->range.end));

	*count = end > first ? end - first : 0;
	*symbols = *count ? &table->list.items[first] : NULL;
	return 0;
}

int image_symbols(struct image *image, const struct symbol **symbols, size_t *count)
{
	return mapping_symbols(&(struct mapping){{0, UINT64_MAX}, image, 0}, symbols, count);
}

const struct symbol *image_symbol_at(struct image *image, uint64_t offset)
{
	const struct symbol_table *table = table_of(image);

	if (!table)
		return NULL;

	const struct extent *extent = table->extents;

	for (size_t left = table->extent_count; left > 1; left -= left / 2)
		extent += extent[left / 2].start <= offset ? left / 2 : 0;
	return extent->symbol && offset < end_of(extent->symbol) ? extent->symbol : NULL;
}

bool image_has_symbol_table(struct image *image)
{
	const struct symbol_table *table = table_of(image);

	return table && table->is_complete;
}

static char *make_readable(const struct symbol *symbol)
{
	char *name = demangle(symbol->name, strcspn(symbol->name, "@")), *entry;

	if (!name || symbol->type != SYMBOL_PLT)
		return name;
	if (asprintf(&entry, "%s@plt", name) < 0)
		entry = NULL;
	free(name);
	return entry;
}

const char *symbol_name(const struct symbol *symbol)
{
	char *_Atomic *known = &((struct symbol *)symbol)->readable_name;
	char *name = atomic_load_explicit(known, memory_order_acquire), *first = NULL;

	if (LIKELY(name) || !symbol->name)
		return name;
	name = make_readable(symbol);
	if (name && atomic_compare_exchange_strong(known, &first, name))
		return name;
	free(name);
	return first ? first : symbol->name;
}

bool mapping_symbolise(const struct mapping *mapping, uint64_t address,
		       struct cstrace_symbol *described)
{
	*described = (struct cstrace_symbol){
		.function = UNKNOWN_NAME,
		.linkage_name = UNKNOWN_NAME,
		.module = UNKNOWN_NAME,
		.offset = address,
		.link_address = address,
	};
	if (!mapping)
		return false;

	uint64_t offset = mapping_offset(mapping, address);
	const struct symbol *symbol = image_symbol_at(mapping->image, offset);

	described->module = mapping->image->name;
	described->offset = described->link_address = image_link_address(mapping->image, offset);
	if (!symbol || !symbol->name)
		return false;
	described->function = symbol_name(symbol);
	described->linkage_name = symbol->name;
	described->offset = offset - symbol->offset;
	described->size = symbol->size;
	return true;
}
