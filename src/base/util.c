#include "base/util.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

enum {
	LARGEST_OPTIONS = 4096
};

int reserve_items(void *array_pointer, size_t *capacity, size_t wanted, size_t item_size)
{
	if (wanted <= *capacity)
		return 0;

	size_t grown = MAX(wanted, 2 * *capacity);
	void *array;

	memcpy(&array, array_pointer, sizeof array);
	array = reallocarray(array, grown, item_size);
	if (!array)
		return fail_no_memory();
	memcpy(array_pointer, &array, sizeof array);
	*capacity = grown;
	return 0;
}

int copy_options(void *known, size_t known_size, const void *given, const char *struct_name)
{
	memset(known, 0, known_size);
	if (!given)
		return 0;

	size_t size = *(const size_t *)given;

	if (size < sizeof size || size > LARGEST_OPTIONS)
		return fail(EINVAL, "the options' size is %zu; set it to sizeof(struct %s)", size,
			    struct_name);
	for (size_t at = known_size; at < size; at++)
		if (((const char *)given)[at])
			return fail(E2BIG,
				    "struct %s sets an option that this libcstrace lacks; "
				    "upgrade it",
				    struct_name);
	memcpy(known, given, MIN(size, known_size));
	return 0;
}
