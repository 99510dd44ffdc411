/* The functions that a test names, and those that it waives. */
#include "analysis/path.h"
#include "base/error.h"
#include "image/lines.h"
#include "image/lookup.h"
#include "image/names.h"

#include <stdlib.h>

bool named_holds(const struct named *named, const struct function *function)
{
	for (size_t i = 0; i < named->functions.count; i++)
		if (named->functions.items[i] == function)
			return true;
	return false;
}

static int add_part(struct named *named, struct catalog *catalog, const struct program *program,
		    uint64_t start)
{
	struct function *function = catalog_function_at(catalog, program_space(program), start);
	uint64_t until;

	if (!function || (!named_holds(named, function) && APPEND(named->functions, function) < 0))
		return -ENOMEM;
	named->is_traced &= program_admits(program, start, &until);
	return 0;
}

/* A library that was loaded part of the way through is in only some of the programs. */
int named_init(struct named *named, struct cstrace_path *path, const char *name)
{
	int result = 0;

	*named = (struct named){.is_traced = true};
	if (!path || !name)
		return fail(EINVAL, "the path or the function's name is NULL");
	if (!(named->name = strdup(name)))
		return fail_no_memory();
	for (size_t i = 0; i < path->programs.count && (result == 0 || result == -ENOENT); i++) {
		const struct program *program =
			((struct seen_program *)path->programs.items[i])->key;
		range_list parts = {0};

		result = find_function(program_space(program), name, &parts);
		for (size_t part = 0; result == 0 && part < parts.count; part++)
			result = add_part(named, &path->flow.edges.catalog, program,
					  parts.items[part].start);
		free(parts.items);
	}
	return result == -ENOENT && named->functions.count ? 0 : result;
}

void named_deinit(struct named *named)
{
	free(named->name);
	free(named->functions.items);
}

int named_list_init(struct named_list *list, struct cstrace_path *path, const char *const names[],
		    bool may_be_inlined)
{
	size_t count = 0;
	int result = 0;

	*list = (struct named_list){0};
	while (names && names[count])
		count++;
	if (!count)
		return fail(EINVAL, "the list of functions is empty");
	if (!(list->names = calloc(count, sizeof *list->names)))
		return fail_no_memory();
	for (; result == 0 && list->count < count; list->count++) {
		result = named_init(&list->names[list->count], path, names[list->count]);
		if (result == -ENOENT && may_be_inlined)
			result = 0;
	}
	return result;
}

void named_list_deinit(struct named_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		named_deinit(&list->names[i]);
	free(list->names);
}

static bool named_is_plt_entry(const struct named *named, const struct function *entry)
{
	for (size_t i = 0; i < named->functions.count; i++)
		if (!named->functions.items[i]->symbol->file &&
		    same_stem(linkage_name(named->functions.items[i]), entry->symbol->name))
			return true;
	return match_name(named->name, entry->symbol->name) == NAME_EXACT;
}

bool named_is_frame(const struct named *named, const struct frame *frame)
{
	if (named_holds(named, frame->function))
		return true;
	return frame->via && (frame->is_linkage || !named->functions.count) &&
	       named_is_plt_entry(named, frame->via);
}

/* A function that was inlined everywhere has no symbol, and is waived by its name alone. */
int cstrace_waive(struct cstrace_path *path, const char *function)
{
	struct named named;
	int result = named_init(&named, path, function);

	if (result == 0 || result == -ENOENT || result == -ENOTSUP)
		result = APPEND(path->waivers, named);
	if (result != 0)
		named_deinit(&named);
	return result;
}

bool is_waived_name(const struct cstrace_path *path, const char *name)
{
	for (size_t i = 0; i < path->waivers.count; i++)
		if (strcmp(path->waivers.items[i].name, name) == 0)
			return true;
	return false;
}

bool named_is_source(const struct named *named, const char *source_name)
{
	for (size_t i = 0; i < named->functions.count; i++)
		if (is_source_of(source_name, linkage_name(named->functions.items[i])))
			return true;
	return match_name(named->name, source_name);
}

bool is_waived_source(const struct cstrace_path *path, const char *source_name)
{
	for (size_t i = 0; i < path->waivers.count; i++)
		if (named_is_source(&path->waivers.items[i], source_name))
			return true;
	return is_waived_name(path, CSTRACE_ANY_INLINING);
}
