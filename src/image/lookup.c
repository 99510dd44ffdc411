/* Finds functions by name. */
#include "image/lookup.h"

#include "base/error.h"
#include "base/list.h"
#include "image/names.h"
#include "image/symbols.h"

#include <cstrace/trace.h>
#include <stdlib.h>
#include <string.h>

enum {
	MOST_QUALIFIERS = 2,
	MOST_LISTED = 8,
};

struct match {
	const struct mapping *mapping;
	const struct symbol *symbol;
};

typedef LIST(struct match) match_list;

struct query {
	const char *written;
	const char *name; /* after the qualifiers */
	char *qualifiers[MOST_QUALIFIERS];
	size_t qualifier_count;
	int best_rank;
	match_list best;
};

static int parse_query(struct query *query, const char *written)
{
	const char *name = written;

	while (query->qualifier_count < MOST_QUALIFIERS) {
		size_t length = name[0] == '[' ? strcspn(name, ":") : strcspn(name, ":(<[");

		if (name[length] != ':' || name[length + 1] == ':')
			break;
		if (!(query->qualifiers[query->qualifier_count++] = strndup(name, length)))
			return fail_no_memory();
		name += length + 1;
	}
	query->written = written;
	query->name = strncmp(name, "::", 2) == 0 ? name + 2 : name;
	return query->name[0] ? 0 : fail(EINVAL, "the function's name is empty");
}

static bool is_qualified(const struct query *query, struct match match)
{
	const char *file = match.symbol->file;

	for (size_t i = 0; i < query->qualifier_count; i++) {
		const char *qualifier = query->qualifiers[i];
		bool names_file = file ? strcmp(basename(qualifier), basename(file)) == 0
				       : strcmp(qualifier, "extern") == 0;

		if (!names_file && !names_module(qualifier, match.mapping->image))
			return false;
	}
	return true;
}

/* A closer name wins, and then the program's own code. What a system library keeps to itself comes
 * last, or its `parse` would hide the program's `json::parse`. */
static int rank(enum name_match closeness, bool is_system, bool is_local)
{
	return is_system && is_local ? (int)closeness : 4 * (int)closeness + !is_system;
}

static int search_mapping(struct query *query, const struct mapping *mapping, bool is_system)
{
	const struct symbol *symbols;
	size_t count;

	if (mapping_symbols(mapping, &symbols, &count) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		struct match match = {mapping, &symbols[i]};

		if (!symbols[i].name || symbols[i].type == SYMBOL_PLT)
			continue;

		enum name_match closeness = match_name(query->name, symbols[i].name);
		int its_rank = rank(closeness, is_system, symbols[i].binding == SYMBOL_LOCAL);

		if (!closeness || its_rank < query->best_rank || !is_qualified(query, match))
			continue;
		if (its_rank > query->best_rank)
			query->best.count = 0;
		query->best_rank = its_rank;
		if (APPEND(query->best, match) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int search_space(struct query *query, const struct space *space, bool system)
{
	size_t count;
	const struct mapping *mappings = space_mappings(space, &count);

	if (query->best_rank > rank(NAME_EXACT, system, false))
		return 0;
	for (size_t i = 0; i < count; i++)
		if (is_system_library(mappings[i].image) == system &&
		    search_mapping(query, &mappings[i], system) < 0)
			return -ENOMEM;
	return 0;
}

/* Clones are local symbols, even those of a function that is not static. */
static const char *static_file(const match_list *all, const struct symbol *symbol)
{
	bool has_external = is_mangled(symbol->name);

	if (!symbol->file || !is_clone(symbol->name))
		return symbol->file;
	for (size_t i = 0; i < all->count; i++) {
		const struct symbol *other = all->items[i].symbol;

		if (other->file == symbol->file && !is_clone(other->name))
			return symbol->file;
		has_external |= !other->file;
	}
	return has_external ? NULL : symbol->file;
}

static char *signature(const struct symbol *symbol)
{
	return demangle(symbol->name, stem_length(symbol->name));
}

/* A constructor has several symbols that read the same. */
static bool same_signature(const struct symbol *a, const struct symbol *b)
{
	char *first = signature(a), *second = signature(b);
	bool same = first && second && strcmp(first, second) == 0;

	free(first);
	free(second);
	return same;
}

static bool same_function(const match_list *all, struct match a, struct match b)
{
	if (a.mapping->image != b.mapping->image)
		return false;
	if (a.symbol->offset == b.symbol->offset)
		return true;
	if (a.symbol->file && b.symbol->file && !is_clone(a.symbol->name) &&
	    strcmp(a.symbol->name, b.symbol->name) == 0)
		return false;
	return static_file(all, a.symbol) == static_file(all, b.symbol) &&
	       same_signature(a.symbol, b.symbol);
}

static int check_unique(const struct query *query)
{
	const match_list *all = &query->best;
	struct match distinct[MOST_LISTED + 1];
	size_t count = 0;

	for (size_t i = 0; i < all->count && count < COUNT_OF(distinct); i++) {
		size_t known = 0;

		while (known < count && !same_function(all, distinct[known], all->items[i]))
			known++;
		if (known == count)
			distinct[count++] = all->items[i];
	}
	if (count == 1)
		return 0;
	set_error("\"%s\" names several functions; write one of", query->written);
	for (size_t i = 0; i < MIN(count, MOST_LISTED); i++) {
		const char *file = static_file(all, distinct[i].symbol);
		char *name = signature(distinct[i].symbol);

		set_error("%s%s \"%s:%s:%s\"", cstrace_error(), i ? "," : "",
			  image_short_name(distinct[i].mapping->image),
			  file ? basename(file) : "extern", name ? name : "");
		free(name);
	}
	return fail(ENOTUNIQ, "%s%s", cstrace_error(), count > MOST_LISTED ? " and more" : "");
}

static int explain_absence(const struct query *query, const struct space *space)
{
	size_t count;
	const struct mapping *mappings = space_mappings(space, &count);

	for (size_t i = 0; i < count; i++) {
		struct image *image = mappings[i].image;
		size_t segments;

		image_segments(image, &segments);
		if (segments && !is_system_library(image) && !image_has_symbol_table(image))
			return fail(ENOENT,
				    "no function is named \"%s\", and %s is stripped; keep its "
				    "symbols, or install its debug file",
				    query->written, image_name(image));
	}
	return fail(ENOENT,
		    "no function is named \"%s\"; check the spelling, load its library first, or, "
		    "if the compiler inlined it everywhere, mark it __attribute__((noinline))",
		    query->written);
}

static int resolve_ifunc(const struct space *space, struct match *match)
{
	uint64_t target =
		space_ifunc_target(space, mapping_address(match->mapping, match->symbol->offset));
	const struct mapping *mapping = target ? space_find(space, target) : NULL;
	const struct symbol *symbol =
		mapping ? image_symbol_at(mapping->image, mapping_offset(mapping, target)) : NULL;

	if (!symbol)
		return fail(ENOTSUP,
			    "\"%s\" is an IFUNC whose choice is not known here; name the "
			    "implementation, or its module",
			    symbol_name(match->symbol));
	*match = (struct match){mapping, symbol};
	return 0;
}

static int add_once(match_list *list, struct match match)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].mapping == match.mapping &&
		    list->items[i].symbol->offset == match.symbol->offset)
			return 0;
	return APPEND(*list, match);
}

/* Clones are named after whichever alias the source defined, or after an IFUNC's target. */
static int add_clones_of_aliases(const struct query *query, struct match match, match_list *parts)
{
	const struct symbol *symbols;
	size_t count;

	if (mapping_symbols(match.mapping, &symbols, &count) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		const struct symbol *alias = &symbols[i];

		if (alias->offset != match.symbol->offset || !alias->name ||
		    is_clone(alias->name) || match_name(query->name, alias->name))
			continue;
		for (size_t j = 0; j < count; j++) {
			const struct symbol *clone = &symbols[j];

			if (clone->name && same_stem(alias->name, clone->name) &&
			    is_clone(clone->name) && (!alias->file || alias->file == clone->file) &&
			    add_once(parts, (struct match){match.mapping, clone}) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

static int collect_parts(struct query *query, const struct space *space, match_list *parts)
{
	if (search_space(query, space, false) < 0 || search_space(query, space, true) < 0)
		return -ENOMEM;

	int result = query->best.count ? check_unique(query) : explain_absence(query, space);

	for (size_t i = 0; result == 0 && i < query->best.count; i++) {
		struct match match = query->best.items[i];

		if (match.symbol->type == SYMBOL_IFUNC)
			result = resolve_ifunc(space, &match);
		if (result == 0)
			result = add_once(parts, match);
		if (result == 0)
			result = add_clones_of_aliases(query, match, parts);
	}
	return result;
}

static struct address_range range_of(struct match match)
{
	uint64_t start = mapping_address(match.mapping, match.symbol->offset);

	return (struct address_range){
		start, start + MIN(match.symbol->size, match.mapping->range.end - start)};
}

int find_function(const struct space *space, const char *name, range_list *list)
{
	struct query query = {0};
	match_list parts = {0};
	int result = name ? parse_query(&query, name) : fail(EINVAL, "the function's name is NULL");

	if (result == 0)
		result = collect_parts(&query, space, &parts);
	if (result == 0)
		result = RESERVE(list->items, list->capacity, list->count + parts.count);
	for (size_t i = 0; result == 0 && i < parts.count; i++)
		list->items[list->count++] = range_of(parts.items[i]);
	for (size_t i = 0; i < query.qualifier_count; i++)
		free(query.qualifiers[i]);
	free(query.best.items);
	free(parts.items);
	return result;
}
