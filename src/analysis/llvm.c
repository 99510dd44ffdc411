/* The text form of LLVM's sample profiles. Each function lists counts by line, relative to its
 * first, and then the functions inlined into it, indented one more space:
 *
 *	name:total:calls
 *	 line[.discriminator]: count [callee:count ...]
 *	 line[.discriminator]: inlined:total
 */
#include "analysis/source_rows.h"
#include "analysis/text.h"
#include "base/hash.h"
#include "base/list.h"
#include "image/names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define RESERVED " :[]#!"

enum sample_kind {
	SAMPLE_LINE,
	SAMPLE_CALLEE,
	SAMPLE_FUNCTION,
};

struct sample {
	struct sample_key {
		struct sample *parent;
		uint64_t name_hash;
		uint16_t line, kind;
		uint32_t discriminator;
	} key;
	const char *name;
	uint64_t count, calls;
	struct sample *first_child, *last_child, *next;
};

struct samples {
	struct table all;
	struct sample root;
};

/* With -fdebug-info-for-profiling, a discriminator packs the base, by which the profile knows the
 * code, and then how many times unrolling or vectorising made one execution count. */
static uint32_t first_component(uint32_t packed)
{
	if (bit(packed, 0))
		return 0;
	return bits(packed, 5, 1) | (bit(packed, 6) ? bits(packed, 13, 7) << 5 : 0);
}

static uint32_t duplication(uint32_t packed)
{
	uint32_t factor = first_component(packed >> (bit(packed, 0) ? 1 : bit(packed, 6) ? 14 : 7));

	return MAX(factor, 1);
}

static struct sample *child_of(struct samples *samples, struct sample *parent,
			       enum sample_kind kind, const char *name, uint32_t line,
			       uint32_t discriminator)
{
	struct sample_key key = {parent, hash_bytes(name, strlen(name)), line, kind,
				 first_component(discriminator)};
	struct sample *sample = parent ? table_get(&samples->all, &key) : NULL;

	if (sample && !sample->name) {
		sample->name = name;
		*(parent->last_child ? &parent->last_child->next : &parent->first_child) = sample;
		parent->last_child = sample;
	}
	return sample;
}

/* Gives NULL for code without debug information. */
static int line_sample(struct samples *samples, struct place place, uint32_t line,
		       uint32_t discriminator, struct sample **sample)
{
	struct source_function functions[DEEPEST_INLINING];
	size_t count = image_functions_at(place.module->image, place.offset, functions);

	*sample = NULL;
	if (!count || !functions[0].name[0])
		return 0;

	struct sample *function =
		child_of(samples, &samples->root, SAMPLE_FUNCTION, functions[0].name, 0, 0);

	for (size_t i = 1; i < count; i++)
		function = child_of(samples, function, SAMPLE_FUNCTION, functions[i].name,
				    functions[i].call_line - functions[i - 1].first_line,
				    functions[i].call_discriminator);
	*sample = child_of(samples, function, SAMPLE_LINE, "",
			   line - functions[count - 1].first_line, discriminator);
	return *sample ? 0 : -ENOMEM;
}

struct writer {
	struct samples samples;
	const struct cstrace_profile *profile;
	struct table calls; /* of struct call_site */
};

/* The calls that end one block. */
struct call_site {
	const struct block *key;
	LIST(const struct edge *) edges;
};

static int index_calls(struct writer *writer)
{
	const struct table *edges = &writer->profile->flow.edges.all;

	for (size_t i = 0; i < edges->count; i++) {
		const struct edge *edge = edges->items[i];
		const struct block *block =
			graph_block_at(&writer->profile->graph, edge_from(edge));

		if (!block || !ends_in_branch(edge) || !edge->reaches_entry ||
		    !edge->target->symbol->name ||
		    (!is_call(edge->key.kind) && edge->target == edge->last) ||
		    edge->key.kind == CSTRACE_RETURN)
			continue;

		struct call_site *site = table_get(&writer->calls, &block);

		if (!site || APPEND(site->edges, edge) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int add_callees(struct writer *writer, const struct counted_row *row, struct sample *line)
{
	const struct graph *graph = &writer->profile->graph;

	for (const struct block *block = graph_block_from(graph, row->start);
	     block < graph->blocks + graph->block_count &&
	     block->start.module == row->start.module && block->end <= row->row->offsets.end;
	     block++) {
		const struct call_site *site = table_find(&writer->calls, &block);

		for (size_t i = 0; site && i < site->edges.count; i++) {
			struct sample *callee =
				child_of(&writer->samples, line, SAMPLE_CALLEE,
					 linkage_name(site->edges.items[i]->target), 0, 0);

			if (!callee)
				return -ENOMEM;
			callee->count += site->edges.items[i]->count;
		}
	}
	return 0;
}

/* Lines that never ran are listed too, which tells the compiler that they are cold. */
static int add_row(void *context, const struct counted_row *row)
{
	struct writer *writer = context;
	uint32_t discriminator = row->row->discriminator;
	struct sample *line;

	if (!row->function->exclusive.instructions ||
	    row->row->offsets.start == row->row->offsets.end)
		return 0;
	if (line_sample(&writer->samples, row->start, row->row->line.line, discriminator, &line) <
	    0)
		return -ENOMEM;
	if (!line)
		return 0;

	uint64_t count = MAX(line->count, row->count * duplication(discriminator));
	struct sample *outermost = line;

	for (struct sample *above = line->key.parent; above->key.parent;
	     above = above->key.parent) {
		above->count += count - line->count;
		outermost = above;
	}
	line->count = count;
	if (is_entry(row->function, row->start) && !is_fragment(linkage_name(row->function)))
		outermost->calls += row->function->calls;
	return add_callees(writer, row, line);
}

static void write_named(FILE *file, const struct sample *sample)
{
	write_text(file, sample->name, RESERVED);
	fprintf(file, ":%" PRIu64, sample->count);
}

static void write_body(FILE *file, const struct sample *function, int depth)
{
	for (const struct sample *child = function->first_child; child; child = child->next) {
		fprintf(file, "%*s%u", depth, "", child->key.line);
		if (child->key.discriminator)
			fprintf(file, ".%" PRIu32, child->key.discriminator);
		fputs(": ", file);
		if (child->key.kind == SAMPLE_FUNCTION) {
			write_named(file, child);
			putc('\n', file);
			write_body(file, child, depth + 1);
			continue;
		}
		fprintf(file, "%" PRIu64, child->count);
		for (const struct sample *callee = child->first_child; callee;
		     callee = callee->next) {
			putc(' ', file);
			write_named(file, callee);
		}
		putc('\n', file);
	}
}

int cstrace_export_llvm(struct cstrace_profile *profile, FILE *file)
{
	struct writer writer = {
		.samples.all = TABLE_OF(struct sample),
		.profile = profile,
		.calls = TABLE_OF(struct call_site),
	};
	int result = profile_graph(profile) ? index_calls(&writer) : -ENOMEM;

	if (result == 0)
		result = visit_source_rows(profile, add_row, &writer);
	for (const struct sample *function = writer.samples.root.first_child;
	     result == 0 && function; function = function->next) {
		write_named(file, function);
		fprintf(file, ":%" PRIu64 "\n", function->calls);
		write_body(file, function, 1);
	}
	for (size_t i = 0; i < writer.calls.count; i++)
		free(((struct call_site *)writer.calls.items[i])->edges.items);
	table_clear(&writer.calls);
	table_clear(&writer.samples.all);
	return result < 0 ? result : finish_writing(file);
}
