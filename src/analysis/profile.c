/* Adds traces to a profile: the flow counts their edges, and this keeps the tree of calls. */
#include "analysis/profile.h"

#include "base/error.h"

#include <stdlib.h>

/* Past either, a recursive call stays in its caller's node. That leaves every function's inclusive
 * and exclusive counts exact, and keeps the tree from growing with the trace. */
enum {
	DEEPEST_RECURSION = 256,
	MOST_RECURSIVE_NODES = 1 << 18,
};

static struct call_node *node_of(const struct frame *frame)
{
	return frame->function ? CONTAINER_OF(frame->cost, struct call_node, own) : NULL;
}

static struct call_node *find_callee(struct cstrace_profile *profile, struct call_node *caller,
				     struct function *function)
{
	const void *key[] = {caller, function};
	struct call_node *node = table_get(&profile->call_nodes, key);

	if (!node || node->stands_for)
		return node;
	for (const struct call_node *below = caller; below; below = below->key.caller)
		node->is_recursive |= below->key.function == function;
	node->depth = caller ? caller->depth + 1 : 0;

	bool is_folded = node->is_recursive && (node->depth >= DEEPEST_RECURSION ||
						profile->call_nodes.count > MOST_RECURSIVE_NODES);

	node->stands_for = is_folded ? caller : node;
	return node;
}

__attribute__((noinline)) static void remember_call(struct cstrace_profile *profile,
						    struct frame *frame, struct recent_call *recent)
{
	struct call_node *node =
		profile->flow.error ? NULL
				    : find_callee(profile, node_of(frame - 1), frame->function);

	if (!node) {
		profile->flow.error = -ENOMEM;
		return;
	}
	frame->cost = &node->stands_for->own;
	*recent = (struct recent_call){frame[-1].cost, frame->function, frame->cost};
}

static void enter_call_node(struct flow *flow, struct frame *frame)
{
	struct cstrace_profile *profile = CONTAINER_OF(flow, struct cstrace_profile, flow);
	const struct cost *caller = frame[-1].cost;
	uint64_t hash = ((uintptr_t)caller + ((uintptr_t)frame->function << 24)) * GOLDEN_RATIO;
	struct recent_call *recent = &profile->recent_calls[hash >> (64 - RECENT_CALL_BITS)];

	if (LIKELY(recent->caller == caller && recent->function == frame->function))
		frame->cost = recent->callee;
	else
		remember_call(profile, frame, recent);
}

int cstrace_profile_new(struct cstrace_profile **profile)
{
	struct cstrace_profile *made = calloc(1, sizeof *made);

	*profile = made;
	if (!made)
		return fail_no_memory();
	flow_init(&made->flow);
	made->flow.entered = enter_call_node;
	made->call_nodes = TABLE_OF(struct call_node);
	made->admitted = TABLE_OF(struct admitted_code);
	return 0;
}

static void drop_derived(struct cstrace_profile *profile)
{
	graph_deinit(&profile->graph);
	free_counts(&profile->counts);
	profile->has_graph = profile->has_counts = false;
}

void cstrace_profile_free(struct cstrace_profile *profile)
{
	if (!profile)
		return;
	drop_derived(profile);
	flow_deinit(&profile->flow);
	table_clear(&profile->call_nodes);
	table_clear(&profile->admitted);
	free(profile->first_gap);
	free(profile);
}

static int note_admitted(struct cstrace_profile *profile, const struct program *program,
			 const struct mapping *mapping)
{
	size_t segments;

	/* Only an ELF file can have source lines. */
	image_segments(mapping->image, &segments);
	for (uint64_t at = mapping->range.start, until; segments && at < mapping->range.end;
	     at = until) {
		if (!program_admits(program, at, &until))
			continue;

		struct module *module =
			catalog_module(&profile->flow.edges.catalog, mapping->image);
		struct admitted_code code = {
			{{module, mapping_offset(mapping, at)},
			 mapping_offset(mapping, MIN(until, mapping->range.end))}};

		if (!module || !table_get(&profile->admitted, &code.key))
			return -ENOMEM;
	}
	return 0;
}

static int note_program(struct cstrace_profile *profile)
{
	const struct program *program = flow_program(&profile->flow);
	size_t count;
	const struct mapping *mappings = space_mappings(program_space(program), &count);

	for (size_t i = 0; i < count; i++)
		if (note_admitted(profile, program, &mappings[i]) < 0)
			return -ENOMEM;
	return 0;
}

static void note_gaps(struct cstrace_profile *profile, struct cstrace_trace *trace,
		      const struct cstrace_branch *records, size_t count)
{
	for (size_t i = 0; i < count && !profile->first_gap; i++)
		if (records[i].kind == CSTRACE_GAP)
			profile->first_gap = strdup(cstrace_explain_gap(trace, &records[i]));
}

int cstrace_profile_add(struct cstrace_profile *profile, struct cstrace_trace *trace)
{
	struct flow *flow = &profile->flow;
	struct cstrace_branch records[FLOW_BATCH];
	bool is_new_program;
	ssize_t count = 0;

	if (!trace)
		return fail(EINVAL, "there is no trace to add to the profile");
	drop_derived(profile);
	if (trace != profile->unfinished) {
		flow_end_region(flow);
		count = rewind_if_possible(trace);
	}
	while (count >= 0 && (count = flow_read(flow, trace, CSTRACE_SHOW_CYCLES, records,
						&is_new_program)) > 0) {
		if (is_new_program && note_program(profile) < 0)
			flow->error = -ENOMEM;
		flow_follow(flow, records, count);
		if (flow->gaps && !profile->first_gap)
			note_gaps(profile, trace, records, count);
	}
	profile->unfinished = count == -EAGAIN ? trace : NULL;
	profile->regions += count == 0;
	flow_charge(flow);
	return count;
}

static void add_up_blocks(struct cstrace_profile *profile)
{
	const struct graph *graph = &profile->graph;

	for (size_t i = 0; i < graph->block_count; i++)
		graph->blocks[i].function->exclusive.instructions = 0;
	for (size_t i = 0; i < graph->block_count; i++) {
		const struct block *block = &graph->blocks[i];

		block->function->exclusive.instructions += block->count * block->instructions;
	}
}

static void add_cost(struct cost *sum, struct cost cost)
{
	sum->instructions += cost.instructions;
	sum->cycles += cost.cycles;
}

static void add_up_callees(struct cstrace_profile *profile)
{
	const struct table *nodes = &profile->call_nodes;

	for (size_t i = 0; i < nodes->count; i++) {
		struct call_node *node = nodes->items[i];

		node->with_callees = node->own;
		node->key.function->inclusive = (struct cost){0};
	}
	/* A node is made after its caller. */
	for (size_t i = nodes->count; i-- > 0;) {
		const struct call_node *node = nodes->items[i];

		if (node->key.caller)
			add_cost(&node->key.caller->with_callees, node->with_callees);
		if (!node->is_recursive)
			add_cost(&node->key.function->inclusive, node->with_callees);
	}
}

const struct graph *profile_graph(struct cstrace_profile *profile)
{
	if (profile->flow.error) {
		(void)fail_no_memory();
		return NULL;
	}
	if (profile->has_graph)
		return &profile->graph;
	if (graph_init(&profile->graph, &profile->flow.edges) < 0)
		return NULL;
	profile->has_graph = true;
	add_up_blocks(profile);
	add_up_callees(profile);
	return &profile->graph;
}
