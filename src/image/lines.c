/* Source lines and inlining. */
#include "image/lines.h"

#include "base/error.h"
#include "image/debug_info.h"
#include "image/names.h"

#include <dwarf.h>
#include <stdlib.h>

enum {
	GNU_DISCRIMINATOR = 0x2136 /* an attribute that dwarf.h lacks */
};

static bool describe_line(struct image *image, Dwarf_Die *unit, Dwarf_Line *row,
			  struct cstrace_line *line)
{
	const char *path = dwarf_linesrc(row, NULL, NULL);
	int number, column;

	if (!path || dwarf_lineno(row, &number) != 0 || number <= 0 ||
	    dwarf_linecol(row, &column) != 0)
		return false;
	*line = (struct cstrace_line){source_path(image, unit, path), number, column};
	return true;
}

bool image_line(struct image *image, uint64_t offset, struct cstrace_line *line)
{
	lazy_lock();

	Dwarf_Die *unit = unit_at(image, offset);
	Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, image_link_address(image, offset)) : NULL;
	bool found = row && describe_line(image, unit, row, line);

	lazy_unlock();
	return found;
}

size_t image_unit_count(struct image *image)
{
	lazy_lock();

	const struct debug_info *info = debug_info_of(image);
	size_t count = info ? info->units.count : 0;

	lazy_unlock();
	return count;
}

static bool describe_row(struct image *image, Dwarf_Die *unit, Dwarf_Line *line, Dwarf_Line *next,
			 struct line_row *row)
{
	Dwarf_Addr start, end;
	bool ends_sequence;

	if (dwarf_lineendsequence(line, &ends_sequence) != 0 || ends_sequence ||
	    dwarf_lineaddr(line, &start) != 0 || dwarf_lineaddr(next, &end) != 0 ||
	    !image_offset_of(image, start, &row->offsets.start))
		return false;

	/* Rows of discarded code lie outside the unit. */
	Dwarf_Die *owner = unit_at(image, row->offsets.start);

	row->offsets.end = row->offsets.start + (end - start);
	return owner && owner->addr == unit->addr &&
	       dwarf_linediscriminator(line, &row->discriminator) == 0 &&
	       dwarf_linebeginstatement(line, &row->is_statement) == 0 &&
	       describe_line(image, unit, line, &row->line);
}

static ssize_t read_rows(struct image *image, Dwarf_Die *unit, struct line_row **rows)
{
	size_t count, kept = 0;
	Dwarf_Lines *lines;

	*rows = NULL;
	if (dwarf_getsrclines(unit, &lines, &count) != 0 || !count)
		return 0;
	*rows = calloc(count, sizeof **rows);
	if (!*rows)
		return fail_no_memory();
	for (size_t i = 0; i + 1 < count; i++)
		kept += describe_row(image, unit, dwarf_onesrcline(lines, i),
				     dwarf_onesrcline(lines, i + 1), &(*rows)[kept]);
	return kept;
}

ssize_t image_unit_rows(struct image *image, size_t unit, struct line_row **rows)
{
	lazy_lock();

	ssize_t count = read_rows(image, &image->debug_info->units.items[unit].die, rows);

	lazy_unlock();
	return count;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number
											  : 0;
}

static struct source_function describe_function(Dwarf_Die *die)
{
	const char *name = text_of(die, DW_AT_linkage_name);

	if (!name)
		name = text_of(die, DW_AT_name);
	return (struct source_function){
		.name = name ? name : "",
		.first_line = number_of(die, DW_AT_decl_line),
		.is_artificial = dwarf_hasattr_integrate(die, DW_AT_artificial),
		.call_line = number_of(die, DW_AT_call_line),
		.call_discriminator = number_of(die, GNU_DISCRIMINATOR),
	};
}

static bool is_scope(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	return tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* Moves `scope` to its child that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	for (int missing = dwarf_child(scope, scope); !missing;
	     missing = dwarf_siblingof(scope, scope))
		if (is_scope(scope) && dwarf_haspc(scope, address) == 1)
			return true;
	return false;
}

size_t image_functions_at(struct image *image, uint64_t offset,
			  struct source_function functions[DEEPEST_INLINING])
{
	size_t count = 0;

	lazy_lock();

	Dwarf_Die *function = function_at(image, offset);

	if (function) {
		Dwarf_Die scope = *function;

		functions[count++] = describe_function(function);
		while (count < DEEPEST_INLINING &&
		       descend(&scope, image_link_address(image, offset)))
			if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
				functions[count++] = describe_function(&scope);
	}
	lazy_unlock();
	return count;
}

/* GCC gives a C++ function of internal linkage only its plain name. */
bool is_source_of(const char *source_name, const char *linkage_name)
{
	return source_name[0] &&
	       (same_stem(source_name, linkage_name) ||
		(!is_mangled(source_name) && match_name(source_name, linkage_name)));
}

static bool holds_inlined(Dwarf_Die *scope, const char *name, int depth)
{
	Dwarf_Die die;

	if (depth > 4 * DEEPEST_INLINING)
		return true;
	for (int missing = dwarf_child(scope, &die); !missing;
	     missing = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine &&
		    is_source_of(describe_function(&die).name, name))
			return true;
		if (is_scope(&die) && holds_inlined(&die, name, depth + 1))
			return true;
	}
	return false;
}

bool image_inlines(struct image *image, uint64_t offset, const char *name)
{
	lazy_lock();

	Dwarf_Die *function = function_at(image, offset);
	bool inlines = function && holds_inlined(function, name, 0);

	lazy_unlock();
	return inlines;
}
