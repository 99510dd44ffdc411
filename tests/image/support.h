/* What the tests of images share. */
#ifndef TESTS_IMAGE_SUPPORT_H
#define TESTS_IMAGE_SUPPORT_H

#include "common/assertions.h"
#include "image/lookup.h"
#include "image/symbols.h"

#include <stdlib.h>

/* The first range of a function that must have `parts` of them. */
static inline struct address_range function_range(const struct space *space, const char *name,
						  size_t parts)
{
	struct address_range first = {0};
	range_list list = {0};

	if (find_function(space, name, &list) < 0)
		fail_msg("%s", cstrace_error());
	else
		first = list.items[0];
	free(list.items);
	assert_int_equal(list.count, parts);
	return first;
}

static inline void assert_not_found(const struct space *space, const char *name, int error)
{
	range_list list = {0};

	assert_int_equal(find_function(space, name, &list), -error);
	assert_int_equal(list.count, 0);
}

static inline struct cstrace_symbol describe(const struct space *space, uint64_t address)
{
	struct cstrace_symbol symbol;

	mapping_symbolise(space_find(space, address), address, &symbol);
	return symbol;
}

#endif
