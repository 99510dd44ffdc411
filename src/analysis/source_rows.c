/* Joins line tables with the counts of blocks. */
#include "analysis/source_rows.h"

#include "base/error.h"

#include <stdlib.h>

struct visit {
	struct cstrace_profile *profile;
	row_visitor *visitor;
	void *context;
	size_t visited;
};

static bool was_admitted(const struct table *admitted, struct place place)
{
	for (size_t i = 0; i < admitted->count; i++) {
		const struct admitted_code *code = admitted->items[i];

		if (code->key.start.module == place.module &&
		    range_holds((struct address_range){code->key.start.offset, code->key.end},
				place.offset))
			return true;
	}
	return false;
}

static int visit_unit(struct visit *visit, struct module *module, size_t unit)
{
	struct cstrace_profile *profile = visit->profile;
	struct line_row *rows;
	ssize_t count = image_unit_rows(module->image, unit, &rows);
	int result = MIN(count, 0);

	for (ssize_t i = 0; result == 0 && i < count; i++) {
		struct counted_row row = {.row = &rows[i],
					  .start = {module, rows[i].offsets.start}};

		row.count = graph_peak(&profile->graph, row.start, rows[i].offsets.end);
		if (!row.count && !was_admitted(&profile->admitted, row.start))
			continue;
		row.function = catalog_function(&profile->flow.edges.catalog, row.start);
		result = row.function ? visit->visitor(visit->context, &row) : -ENOMEM;
		visit->visited++;
	}
	free(rows);
	return result;
}

int visit_source_rows(struct cstrace_profile *profile, row_visitor *visitor, void *context)
{
	const struct table *modules = &profile->flow.edges.catalog.modules;
	struct visit visit = {profile, visitor, context, 0};
	int result = profile_graph(profile) ? 0 : -ENOMEM;

	for (size_t i = 0; result == 0 && i < modules->count; i++) {
		struct module *module = modules->items[i];
		bool ran = module->image &&
			   graph_peak(&profile->graph, (struct place){module, 0}, UINT64_MAX);
		size_t units = ran ? image_unit_count(module->image) : 0;

		for (size_t unit = 0; result == 0 && unit < units; unit++)
			result = visit_unit(&visit, module, unit);
	}
	if (result == 0 && !visit.visited)
		return fail(ENODATA, "none of the code that ran has source lines; compile it with "
				     "-g, or install its debug files");
	return result;
}
