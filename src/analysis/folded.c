/* Call stacks in the folded form that flame graphs are made from. */
#include "analysis/profile.h"
#include "analysis/text.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>

int cstrace_export_folded(struct cstrace_profile *profile, FILE *file)
{
	const char **names = NULL;
	size_t capacity = 0;
	int result = profile->flow.error ? fail_no_memory() : 0;

	for (size_t i = 0; result == 0 && i < profile->call_nodes.count; i++) {
		const struct call_node *node = profile->call_nodes.items[i];
		size_t depth = 0;

		if (!node->own.instructions ||
		    (result = RESERVE(names, capacity, node->depth + 1)) < 0)
			continue;
		for (const struct call_node *below = node; below; below = below->key.caller)
			names[depth++] = below->key.function->name;
		while (depth-- > 0) {
			write_text(file, names[depth], ";");
			putc(depth ? ';' : ' ', file);
		}
		fprintf(file, "%" PRIu64 "\n", node->own.instructions);
	}
	free(names);
	return result < 0 ? result : finish_writing(file);
}
