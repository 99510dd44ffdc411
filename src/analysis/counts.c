/* A profile's counts as the lists that callers read. */
#include "analysis/profile.h"

#include "base/error.h"

#include <stdlib.h>

void free_counts(struct cstrace_counts *counts)
{
	free((void *)counts->functions);
	free((void *)counts->blocks);
	free((void *)counts->conditionals);
	free((void *)counts->loops);
	*counts = (struct cstrace_counts){0};
}

static struct cstrace_place public_place(const struct function *function, struct place place)
{
	struct cstrace_line line;

	place_line(place, &line);
	return (struct cstrace_place){
		.function = function->name,
		.module = place.module->image ? image_name(place.module->image) : UNKNOWN_NAME,
		.file = line.file,
		.line = line.line,
		.link_address = place_link_address(place),
	};
}

/* Every row starts with its place, which settles ties. */
static int hotter_first(uint64_t a_heat, uint64_t b_heat, const struct cstrace_place *a,
			const struct cstrace_place *b)
{
	int order = ORDER(b_heat, a_heat);

	order = order ? order : strcmp(a->module, b->module);
	return order ? order : ORDER(a->link_address, b->link_address);
}

static int compare_functions(const void *left, const void *right)
{
	const struct cstrace_function_counts *a = left, *b = right;

	return hotter_first(a->exclusive_instructions, b->exclusive_instructions, left, right);
}

static int compare_blocks(const void *left, const void *right)
{
	const struct cstrace_block_counts *a = left, *b = right;

	return hotter_first(a->executions * a->instructions, b->executions * b->instructions, left,
			    right);
}

static int compare_conditionals(const void *left, const void *right)
{
	const struct cstrace_branch_counts *a = left, *b = right;

	return hotter_first(a->taken + a->not_taken, b->taken + b->not_taken, left, right);
}

static int compare_loops(const void *left, const void *right)
{
	const struct cstrace_loop_counts *a = left, *b = right;

	return hotter_first(a->iterations, b->iterations, left, right);
}

static int list_functions(const struct table *functions, struct cstrace_counts *counts)
{
	struct cstrace_function_counts *rows = calloc(functions->count + 1, sizeof *rows);

	counts->functions = rows;
	if (!rows)
		return fail_no_memory();
	for (size_t i = 0; i < functions->count; i++) {
		const struct function *function = functions->items[i];
		struct place entry = {function->key.module,
				      function->symbol ? function->key.offset : 0};

		if (!function->calls && !function->inclusive.instructions &&
		    !function->exclusive.instructions)
			continue;
		rows[counts->function_count++] = (struct cstrace_function_counts){
			.place = public_place(function, entry),
			.calls = function->calls,
			.exclusive_instructions = function->exclusive.instructions,
			.inclusive_instructions = function->inclusive.instructions,
			.exclusive_cycles = function->exclusive.cycles,
			.inclusive_cycles = function->inclusive.cycles,
		};
	}
	qsort(rows, counts->function_count, sizeof *rows, compare_functions);
	return 0;
}

static int list_blocks(const struct graph *graph, struct cstrace_counts *counts)
{
	struct cstrace_block_counts *blocks = calloc(graph->block_count + 1, sizeof *blocks);
	struct cstrace_branch_counts *branches = calloc(graph->block_count + 1, sizeof *branches);
	struct cstrace_loop_counts *loops = calloc(graph->block_count + 1, sizeof *loops);

	counts->blocks = blocks;
	counts->conditionals = branches;
	counts->loops = loops;
	if (!blocks || !branches || !loops)
		return fail_no_memory();
	for (size_t i = 0; i < graph->block_count; i++) {
		const struct block *block = &graph->blocks[i];
		struct cstrace_place start = public_place(block->function, block->start);
		struct place branch = {block->start.module, block->end - block->branch_size};

		counts->branches += block->taken + block->not_taken;
		blocks[counts->block_count++] = (struct cstrace_block_counts){
			start, block->count, block->instructions, block->end - block->start.offset};
		if (block->is_conditional)
			branches[counts->conditional_count++] = (struct cstrace_branch_counts){
				public_place(block->function, branch), block->taken,
				block->not_taken};
		if (block->backflow)
			loops[counts->loop_count++] = (struct cstrace_loop_counts){
				start,
				block->count > block->backflow ? block->count - block->backflow : 1,
				block->count};
	}
	qsort(blocks, counts->block_count, sizeof *blocks, compare_blocks);
	qsort(branches, counts->conditional_count, sizeof *branches, compare_conditionals);
	qsort(loops, counts->loop_count, sizeof *loops, compare_loops);
	return 0;
}

static int fill_counts(struct cstrace_profile *profile)
{
	const struct graph *graph = profile_graph(profile);
	const struct flow *flow = &profile->flow;

	free_counts(&profile->counts);
	if (!graph)
		return -ENOMEM;
	profile->counts = (struct cstrace_counts){
		.regions = profile->regions,
		.instructions = flow->total.instructions,
		.cycles = flow->total.cycles,
		.gaps = flow->gaps,
		.first_gap = profile->first_gap,
	};
	if (list_functions(&flow->edges.catalog.functions, &profile->counts) < 0)
		return -ENOMEM;
	return list_blocks(graph, &profile->counts);
}

int cstrace_profile_counts(struct cstrace_profile *profile, const struct cstrace_counts **counts)
{
	if (!profile->has_counts)
		profile->has_counts = fill_counts(profile) == 0;
	*counts = profile->has_counts ? &profile->counts : NULL;
	return profile->has_counts ? 0 : -ENOMEM;
}
