/* A function's control-flow graph in the DOT language. Colour shows a block's share of the
 * instructions, and width a link's share of the flow. */
#include "analysis/profile.h"
#include "analysis/text.h"
#include "base/error.h"
#include "image/names.h"

#include <inttypes.h>

/* Graphviz reads HTML entities even in plain strings. */
#define RESERVED "&"

struct drawing {
	const struct cstrace_profile *profile;
	const struct function *function;
	FILE *file;
	uint64_t hottest_block, hottest_link;
};

struct callee {
	struct {
		const struct block *block;
		const struct function *function;
	} key;
	uint64_t count;
};

static size_t number_of(const struct drawing *drawing, const struct block *block)
{
	return block - drawing->profile->graph.blocks;
}

static void write_block(const struct drawing *drawing, const struct block *block)
{
	uint64_t heat = block->count * block->instructions;
	struct cstrace_line line;
	FILE *file = drawing->file;

	fprintf(file, "\t\tb%zu [fillcolor=\"0.04 0.%02u 1\", label=\"%" PRIx64,
		number_of(drawing, block), (unsigned)(60.0 * heat / drawing->hottest_block),
		place_link_address(block->start));
	if (place_line(block->start, &line)) {
		fputs("  ", file);
		write_quoted(file, basename(line.file), RESERVED);
		fprintf(file, ":%" PRIu32, line.line);
	}
	fprintf(file, "\\n%" PRIu64 " × %" PRIu32 " instruction%s\"];\n", block->count,
		block->instructions, block->instructions == 1 ? "" : "s");
}

/* Numbers are written as integers, which no locale changes. */
static void write_link(const struct drawing *drawing, const struct link *link)
{
	unsigned share = 40.0 * link->count / drawing->hottest_link;

	fprintf(drawing->file,
		"\t\tb%zu -> b%zu [label=\" %" PRIu64 " \", penwidth=%u.%u, weight=%u%s%s];\n",
		number_of(drawing, link->from), number_of(drawing, link->to), link->count,
		1 + share / 10, share % 10, 1 + share, link->is_taken ? "" : ", style=dashed",
		link->closes_loop ? ", color=\"#b03020\"" : "");
}

static int write_callees(const struct drawing *drawing)
{
	const struct table *edges = &drawing->profile->flow.edges.all;
	struct table callees = TABLE_OF(struct callee);
	int result = 0;

	for (size_t i = 0; result == 0 && i < edges->count; i++) {
		const struct edge *edge = edges->items[i];
		bool leaves = is_call(edge->key.kind) ||
			      (edge->target != edge->last && edge->key.kind != CSTRACE_RETURN);

		if (edge->last != drawing->function || !ends_in_branch(edge) || !edge->key.taken ||
		    !leaves)
			continue;

		const void *key[] = {graph_block_at(&drawing->profile->graph, edge_from(edge)),
				     edge->target};
		struct callee *callee = key[0] ? table_get(&callees, key) : NULL;

		if (callee)
			callee->count += edge->count;
		else if (key[0])
			result = -ENOMEM;
	}
	for (size_t i = 0; i < callees.count; i++) {
		const struct callee *callee = callees.items[i];
		size_t block = number_of(drawing, callee->key.block);

		fprintf(drawing->file,
			"\t\tc%zu_%zu [shape=plaintext, style=\"\", fontcolor=\"#205080\", "
			"label=\"",
			block, i);
		write_quoted(drawing->file, callee->key.function->name, RESERVED);
		fprintf(drawing->file,
			"\"];\n\t\tb%zu -> c%zu_%zu [label=\" %" PRIu64
			" \", color=\"#205080\", style=dotted];\n",
			block, block, i, callee->count);
	}
	table_clear(&callees);
	return result;
}

static int write_function(struct drawing drawing, size_t number)
{
	const struct graph *graph = &drawing.profile->graph;

	for (size_t i = 0; i < graph->block_count; i++) {
		const struct block *block = &graph->blocks[i];

		if (block->function == drawing.function) {
			drawing.hottest_block =
				MAX(drawing.hottest_block, block->count * block->instructions);
			drawing.hottest_link = MAX(drawing.hottest_link, block->count);
		}
	}
	fprintf(drawing.file, "\tsubgraph cluster_%zu {\n\t\tlabel=\"", number);
	write_quoted(drawing.file, drawing.function->name, RESERVED);
	fprintf(drawing.file, "\\n%" PRIu64 " calls, %" PRIu64 " instructions%s\";\n",
		drawing.function->calls, drawing.function->exclusive.instructions,
		drawing.profile->flow.gaps ? ", and gaps" : "");
	for (size_t i = 0; i < graph->block_count; i++)
		if (graph->blocks[i].function == drawing.function)
			write_block(&drawing, &graph->blocks[i]);
	for (size_t i = 0; i < graph->link_count; i++)
		if (graph->links[i].from->function == drawing.function)
			write_link(&drawing, &graph->links[i]);

	int result = write_callees(&drawing);

	fputs("\t}\n", drawing.file);
	return result;
}

static bool has_name(const struct function *function, const char *name)
{
	return function->exclusive.instructions &&
	       (strcmp(name, function->name) == 0 ||
		(function->role != CODE_PLT && match_name(name, linkage_name(function))));
}

static const struct function *hottest_named(const struct table *functions, const char *name)
{
	const struct function *hottest = NULL;

	for (size_t i = 0; i < functions->count; i++) {
		const struct function *function = functions->items[i];

		if ((!name || has_name(function, name)) &&
		    function->exclusive.instructions >
			    (hottest ? hottest->exclusive.instructions : 0))
			hottest = function;
	}
	return hottest;
}

int cstrace_export_graphviz(struct cstrace_profile *profile, const char *name, FILE *file)
{
	const struct table *functions = &profile->flow.edges.catalog.functions;
	int result = 0;

	if (!profile_graph(profile))
		return -ENOMEM;

	const struct function *hottest = hottest_named(functions, name);

	if (!hottest)
		return name ? fail(ENOENT,
				   "no function named \"%s\" ran; the report lists those that did",
				   name)
			    : fail(ENOENT, "the profile is empty");
	fputs("digraph control_flow {\n"
	      "\tgraph [fontname=\"sans-serif\", color=gray];\n"
	      "\tnode [fontname=\"sans-serif\", fontsize=11, shape=box, style=filled];\n"
	      "\tedge [fontname=\"sans-serif\", fontsize=10];\n",
	      file);
	for (size_t i = 0; result == 0 && i < functions->count; i++) {
		const struct function *function = functions->items[i];

		if (name ? has_name(function, name) : function == hottest)
			result = write_function((struct drawing){profile, function, file, 1, 1}, i);
	}
	fputs("}\n", file);
	return result < 0 ? result : finish_writing(file);
}
