/* Finds the IFUNC resolvers that lazy binding can run. Those are all dynamic symbols, so the whole
 * symbol table, which is slow to build, is not needed. */
#include "image/private.h"

#include <stdlib.h>

/* If memory runs out, some are missed. */
static void read_resolvers(struct image *image)
{
	symbol_list all = {0};

	read_dynamic_symbols(image, &all);
	for (size_t i = 0; i < all.count; i++)
		if (all.items[i].type == SYMBOL_IFUNC && !all.items[i].open_ended)
			(void)APPEND(image->resolvers, all.items[i]);
	free(all.items);
}

bool image_has_resolver_at(struct image *image, uint64_t offset)
{
	if (!image->knows_resolvers) {
		lazy_lock();
		if (!image->knows_resolvers)
			read_resolvers(image);
		image->knows_resolvers = true;
		lazy_unlock();
	}
	for (size_t i = 0; i < image->resolvers.count; i++)
		if (offset - image->resolvers.items[i].offset < image->resolvers.items[i].size)
			return true;
	return false;
}
