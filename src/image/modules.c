/* Finds modules by name. */
#include "base/error.h"
#include "image/lookup.h"

#include <cstrace/trace.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

bool is_system_library(const struct image *image)
{
	static const char *const patterns[] = {
		"/lib*/*.so*",	    "/usr/lib*/*.so*", "/usr/*-linux-gnu*/lib/*.so*",
		"*/libcstrace.so*", "\\[vdso]",
	};

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], image_name(image), 0) == 0)
			return true;
	return false;
}

static bool is_whole_module_name(const char *name, const struct image *image)
{
	return strcmp(name, image_name(image)) == 0 || strcmp(name, image_short_name(image)) == 0;
}

static bool is_same_file(const char *name, const struct image *image)
{
	char *given = strchr(name, '/') ? realpath(name, NULL) : NULL;
	char *known = given ? realpath(image_name(image), NULL) : NULL;
	bool same = known && strcmp(given, known) == 0;

	free(given);
	free(known);
	return same;
}

/* A library is loaded as libz.so.1 and mapped as libz.so.1.2.13, so either may be the longer. */
bool names_module(const char *name, const struct image *image)
{
	const char *own = image_short_name(image);
	size_t length = strlen(name), own_length = strlen(own);

	if (length < own_length && strncmp(name, own, length) == 0 && own[length] == '.')
		return true;
	if (length > own_length && strncmp(name, own, own_length) == 0 && name[own_length] == '.' &&
	    strstr(own, ".so"))
		return true;
	return is_whole_module_name(name, image) || is_same_file(name, image);
}

static int list_modules(const char *name, const struct mapping *mappings, size_t count)
{
	set_error("no loaded module is named \"%s\"; load it first, or name one of", name);
	for (size_t i = 0; i < count; i++)
		if (i == 0 || mappings[i].image != mappings[i - 1].image)
			set_error("%s%s %s", cstrace_error(), i ? "," : "",
				  image_short_name(mappings[i].image));
	return -ENOENT;
}

int find_module(const struct space *space, const char *name, range_list *list)
{
	size_t count, added = 0;
	const struct mapping *mappings = space_mappings(space, &count);
	bool (*matches)(const char *, const struct image *) = names_module;
	const char *found = NULL;

	if (!name || !name[0])
		return fail(EINVAL, "the module's name is empty");
	for (size_t i = 0; i < count; i++)
		if (is_whole_module_name(name, mappings[i].image))
			matches = is_whole_module_name;
	for (size_t i = 0; i < count; i++) {
		const char *path = image_name(mappings[i].image);

		if (!matches(name, mappings[i].image))
			continue;
		if (found && strcmp(found, path) != 0)
			return fail(ENOTUNIQ, "\"%s\" names both %s and %s; give the whole path",
				    name, found, path);
		found = path;
		if (RESERVE(list->items, list->capacity, list->count + added + 1) < 0)
			return -ENOMEM;
		list->items[list->count + added++] = mappings[i].range;
	}
	list->count += added;
	return found ? 0 : list_modules(name, mappings, count);
}
