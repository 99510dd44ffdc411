/* Turns addresses into modules, places and functions. */
#include "analysis/catalog.h"

#include "base/error.h"
#include "image/lines.h"
#include "image/lookup.h"
#include "image/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The offsets that stand for the functions without a symbol. */
#define UNNAMED_CODE UINT64_MAX
#define UNNAMED_PLT (UINT64_MAX - 1)

#define COLD_SUFFIX ".cold"

void catalog_init(struct catalog *catalog)
{
	catalog->modules = TABLE_OF(struct module);
	catalog->functions = TABLE_OF(struct function);
}

void catalog_deinit(struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->functions.count; i++)
		free(((struct function *)catalog->functions.items[i])->name);
	for (size_t i = 0; i < catalog->modules.count; i++) {
		struct module *module = catalog->modules.items[i];

		free(module->by_name.items);
		image_release(module->image);
	}
	table_clear(&catalog->functions);
	table_clear(&catalog->modules);
}

struct module *catalog_module(struct catalog *catalog, struct image *image)
{
	uint64_t key = image ? image_fingerprint(image) : 0;

	if (catalog->last_module && catalog->last_module->key == key)
		return catalog->last_module;

	size_t known = catalog->modules.count;
	struct module *module = table_get(&catalog->modules, &key);

	if (catalog->modules.count > known) {
		module->number = known;
		module->image = image ? image_hold(image) : NULL;
		module->is_system = image && is_system_library(image);
	}
	return catalog->last_module = module;
}

struct place catalog_place(struct catalog *catalog, const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space ? space_find(space, address) : NULL;

	return (struct place){catalog_module(catalog, mapping ? mapping->image : NULL),
			      mapping ? mapping_offset(mapping, address) : address};
}

uint64_t next_symbol_start(struct place place, uint64_t end)
{
	uint64_t start = place.offset + 1;
	struct mapping rest = {{start, end}, place.module->image, start};
	const struct symbol *symbols;
	size_t count;

	if (!rest.image || start >= end || mapping_symbols(&rest, &symbols, &count) < 0 || !count)
		return end;
	return symbols[0].offset;
}

static int compare_names(const void *left, const void *right)
{
	const struct symbol *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(a->name, b->name) ?: ORDER(a, b);
}

static int index_names(struct module *module)
{
	const struct symbol *symbols;
	size_t count;

	if (image_symbols(module->image, &symbols, &count) < 0 ||
	    RESERVE(module->by_name.items, module->by_name.capacity, count) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		if (symbols[i].name)
			module->by_name.items[module->by_name.count++] = &symbols[i];
	SORT(module->by_name, compare_names);
	return 0;
}

/* Compares a symbol's name with what comes before ".cold" in another. */
static int compare_with_cold_name(const void *item, const void *cold_name)
{
	const struct symbol *symbol = *(void *const *)item;
	size_t length = strstr(cold_name, COLD_SUFFIX) - (const char *)cold_name;

	return strncmp(symbol->name, cold_name, length) ?: symbol->name[length] != 0;
}

/* Prefers a static function of the part's own file. NULL if memory ran out. */
static const struct symbol *owner_of_cold_part(struct module *module, const struct symbol *part)
{
	const struct symbol *owner = part;

	if (!module->by_name.count && index_names(module) < 0)
		return NULL;

	const struct symbol **symbols = module->by_name.items;
	size_t at = UPPER_BOUND(module->by_name, part->name, compare_with_cold_name);

	while (at-- > 0 && compare_with_cold_name(&symbols[at], part->name) == 0)
		if (symbols[at]->file == part->file || (!symbols[at]->file && owner == part))
			owner = symbols[at];
	return image_symbol_at(module->image, owner->offset) ?: part;
}

static char *make_name(const struct function *function)
{
	const struct image *image = function->key.module->image;
	char *name;

	if (function->symbol && function->symbol->name)
		return strdup(symbol_name(function->symbol));
	if (!image)
		return strdup(UNKNOWN_NAME);

	const char *module = image_short_name(image);
	int length = function->symbol		  ? asprintf(&name, "%s+0x%" PRIx64, module,
							     place_link_address(function->key))
		     : function->role == CODE_PLT ? asprintf(&name, "%s@plt", module)
		     : module[0] == '['		  ? asprintf(&name, "%s", module)
						  : asprintf(&name, "[%s]", module);

	return length < 0 ? NULL : name;
}

static bool is_libc_name(const char *name, const char *const *known)
{
	name += strspn(name, "_");
	for (; *known; known++)
		if (strcmp(name, *known) == 0)
			return true;
	return false;
}

static bool describe_function(struct function *function)
{
	static const char *const setjmps[] = {"setjmp", "sigsetjmp", NULL};
	static const char *const longjmps[] = {"longjmp",   "siglongjmp",  "longjmp_chk",
					       "cxa_throw", "cxa_rethrow", "Unwind_Resume",
					       NULL};

	function->name = make_name(function);
	if (!function->name)
		return false;
	function->is_setjmp = is_libc_name(linkage_name(function), setjmps);
	function->is_longjmp = is_libc_name(linkage_name(function), longjmps);
	return true;
}

struct function *catalog_function(struct catalog *catalog, struct place place)
{
	if (!place.module)
		return NULL;

	struct image *image = place.module->image;
	enum code_role role = image ? image_role(image, place.offset) : CODE_ORDINARY;
	const struct symbol *symbol = image ? image_symbol_at(image, place.offset) : NULL;

	if (symbol && symbol->name && strstr(symbol->name, COLD_SUFFIX) &&
	    !(symbol = owner_of_cold_part(place.module, symbol)))
		return NULL;
	place.offset = symbol ? symbol->offset : role == CODE_PLT ? UNNAMED_PLT : UNNAMED_CODE;

	struct function *function = catalog->last_function;

	if (!function || !same_place(function->key, place))
		function = catalog->last_function = table_get(&catalog->functions, &place);
	if (!function || function->name)
		return function;
	function->symbol = symbol;
	function->role = role;
	function->is_named = symbol && symbol->name;
	if (describe_function(function))
		return function;
	(void)fail_no_memory();
	return NULL;
}

struct function *catalog_function_at(struct catalog *catalog, const struct space *space,
				     uint64_t address)
{
	return catalog_function(catalog, catalog_place(catalog, space, address));
}

void adopt_name(struct function *function, const struct function *plt_entry)
{
	const char *wanted = plt_entry->symbol->name;
	char *name = demangle(wanted, strlen(wanted));

	if (!name)
		return;
	free(function->name);
	function->name = name;
	function->is_named = true;
}

const char *linkage_name(const struct function *function)
{
	return function->symbol && function->symbol->name ? function->symbol->name : function->name;
}

bool place_line(struct place place, struct cstrace_line *line)
{
	*line = (struct cstrace_line){.file = UNKNOWN_NAME};
	return place.module->image && image_line(place.module->image, place.offset, line);
}

uint64_t place_link_address(struct place place)
{
	struct image *image = place.module->image;

	return image ? image_link_address(image, place.offset) : place.offset;
}
