/* Opens DWARF and indexes it by address. Clang writes no .debug_aranges, on which libdw's own
 * search relies. */
#include "image/debug_info.h"

#include <dwarf.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	DEEPEST_NESTING = 64
};

static void index_die(die_index *index, Dwarf_Die *die, size_t unit)
{
	Dwarf_Addr base, start, end;

	/* The linker leaves code that it discarded at address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end &&
		    APPEND(*index, (struct indexed_die){{start, end}, *die, unit}) < 0)
			return;
}

static int compare_starts(const void *left, const void *right)
{
	const struct indexed_die *a = left, *b = right;

	return ORDER(a->range.start, b->range.start);
}

static int compare_address(const void *address, const void *entry)
{
	struct address_range range = ((const struct indexed_die *)entry)->range;

	return (*(const uint64_t *)address >= range.end) -
	       (*(const uint64_t *)address < range.start);
}

static struct indexed_die *search_index(const die_index *index, uint64_t address)
{
	if (!index->count)
		return NULL;
	return bsearch(&address, index->items, index->count, sizeof *index->items, compare_address);
}

static bool begin_dwarf(struct debug_info *info, const struct image *file)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	/* libelf rewrites the header of a compressed section in place. The mapping is private. */
	if (file->mapped && mprotect(file->bytes, file->size, PROT_READ | PROT_WRITE) < 0)
		return false;
	info->elf = image_elf(file);
	info->dwarf = info->elf ? dwarf_begin_elf(info->elf, DWARF_C_READ, NULL) : NULL;
	while (dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
		size_t indexed = info->unit_index.count;

		if (APPEND(info->units, (struct unit){.die = die}) < 0)
			break;
		index_die(&info->unit_index, &die, info->units.count - 1);
		if (info->unit_index.count == indexed)
			info->units.count--; /* it has no code */
	}
	SORT(info->unit_index, compare_starts);
	if (info->units.count)
		return true;
	dwarf_end(info->dwarf);
	elf_end(info->elf);
	info->dwarf = NULL;
	info->elf = NULL;
	return false;
}

struct debug_info *debug_info_of(struct image *image)
{
	if (image->debug_info)
		return image->debug_info;

	struct debug_info *info = calloc(1, sizeof *info);

	if (info && !begin_dwarf(info, image) && (info->file = open_debug_file(image)))
		begin_dwarf(info, info->file);
	image->debug_info = info;
	return info;
}

static struct unit *find_unit(struct image *image, uint64_t offset)
{
	const struct debug_info *info = debug_info_of(image);
	const struct indexed_die *entry =
		info ? search_index(&info->unit_index, image_link_address(image, offset)) : NULL;

	return entry ? &info->units.items[entry->unit] : NULL;
}

Dwarf_Die *unit_at(struct image *image, uint64_t offset)
{
	struct unit *unit = find_unit(image, offset);

	return unit ? &unit->die : NULL;
}

static void index_functions(die_index *index, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth > DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			index_die(index, &die, 0);
		index_functions(index, &die, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

Dwarf_Die *function_at(struct image *image, uint64_t offset)
{
	struct unit *unit = find_unit(image, offset);

	if (!unit)
		return NULL;

	die_index *functions = &unit->functions;

	if (!functions->count) {
		index_functions(functions, &unit->die, 0);
		SORT(*functions, compare_starts);
	}

	struct indexed_die *function = search_index(functions, image_link_address(image, offset));

	return function ? &function->die : NULL;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *source_path(struct image *image, Dwarf_Die *unit, const char *path)
{
	Dwarf_Attribute attribute;
	const char *folder =
		path[0] == '/' ? NULL
			       : dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	char *absolute;

	if (!folder || folder[0] != '/' || asprintf(&absolute, "%s/%s", folder, path) < 0)
		return path;

	char **kept = tsearch(absolute, &image->debug_info->paths, compare_paths);

	if (!kept || *kept != absolute)
		free(absolute);
	return kept ? *kept : path;
}

void free_debug_info(struct image *image)
{
	struct debug_info *info = image->debug_info;

	if (!info)
		return;
	for (size_t i = 0; i < info->units.count; i++)
		free(info->units.items[i].functions.items);
	free(info->units.items);
	free(info->unit_index.items);
	tdestroy(info->paths, free);
	dwarf_end(info->dwarf);
	elf_end(info->elf);
	image_release(info->file);
	free(info);
}
