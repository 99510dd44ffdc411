/* Opens paths and walks over them. */
#include "analysis/path.h"

#include "base/error.h"

#include <stdlib.h>

enum {
	MOST_CALLERS_TOLD = 3
};

static bool is_admitted(const struct cstrace_path *path, uint64_t address)
{
	uint64_t until;

	return program_admits(flow_program(&path->flow), address, &until);
}

static const struct cstrace_branch *current_record(const struct walk *walk)
{
	return &walk->records[walk->next - 1];
}

static void add_excursion(struct cstrace_path *path, struct excursion found)
{
	struct excursion *excursion = table_get(&path->excursions, &found.key);

	if (!excursion)
		path->flow.error = -ENOMEM;
	else if (!excursion->site)
		excursion->site = found.site;
}

static bool is_waived_frame(const struct cstrace_path *path, const struct frame *frame)
{
	for (size_t i = 0; i < path->waivers.count; i++)
		if (named_is_frame(&path->waivers.items[i], frame))
			return true;
	return false;
}

/* A signal handler or a callback from a system library is the program's own business, as is code
 * that a filter names. */
static bool inherits_hiding(const struct frame *frame)
{
	const struct frame *caller = frame - 1;

	if (frame->is_reentry || (frame->is_exception && !frame->is_tail) || !caller->function)
		return false;
	return caller->is_linkage ||
	       (caller->is_hidden && (!caller->function->key.module->is_system ||
				      frame->function->key.module->is_system));
}

/* Code around the call works out its arguments, and may call the same function directly. */
static bool begins_call(struct cstrace_path *path, const struct frame *frame)
{
	const struct cstrace_branch *record = current_record(&path->walk);

	if (record->to == path->entry)
		return record->kind == CSTRACE_INDIRECT_CALL || record->kind == CSTRACE_ENTER;
	return frame->is_reentry && frame->is_call && !is_admitted(path, path->entry);
}

static void enter_call(struct cstrace_path *path, const struct frame *frame)
{
	struct catalog *catalog = &path->flow.edges.catalog;
	const struct space *space = program_space(flow_program(&path->flow));

	path->walk.scope = IN_CALL;
	path->walk.call_depth = frame->is_reentry ? 0 : path->flow.thread->depth;
	path->walk.call_return = frame->return_address;
	if (current_record(&path->walk)->to == path->entry)
		return;

	/* The filters leave out the function itself, but not all that it calls. */
	struct frame outer = {.function = catalog_function_at(catalog, space, path->entry)};

	if (!outer.function)
		path->flow.error = -ENOMEM;
	else if (!is_waived_frame(path, &outer))
		add_excursion(path, (struct excursion){.key = outer.function});
}

static void observe_frame(struct flow *flow, struct frame *frame)
{
	struct cstrace_path *path = CONTAINER_OF(flow, struct cstrace_path, flow);
	struct walk *walk = &path->walk;

	if (walk->scope == BEFORE_CALL && begins_call(path, frame))
		enter_call(path, frame);
	if (walk->scope != IN_CALL)
		return;

	bool inherits = inherits_hiding(frame);
	bool is_outermost = flow->thread->depth <= MAX(walk->call_depth, 1);

	/* Hiding the outermost function would leave nothing to test. */
	frame->is_hidden = inherits || (!is_outermost && is_waived_frame(path, frame));
	if (!inherits && !frame->is_linkage && frame->is_call && walk->on_call && !walk->verdict)
		walk->on_call(path, frame);
}

static bool is_library_function(const struct function *function)
{
	return strncmp(function->name, "cstrace_", strlen("cstrace_")) == 0;
}

static void note_leaving(struct cstrace_path *path, uint64_t address)
{
	const struct filter *filter = program_filter(flow_program(&path->flow));
	const struct frame *top = top_frame(&path->flow);
	struct walk *walk = &path->walk;

	if (range_holds(filter->stubs, address))
		return;
	if (path->flow.thread->landing || !top->function) {
		if (!top->function && !path->entry && filter->count)
			add_excursion(path, (struct excursion){0});
		return;
	}
	if (top->is_linkage && top->via && !inherits_hiding(top) && walk->on_call && !walk->verdict)
		walk->on_call(path, top);
	if (top->is_hidden || top->has_returned || is_library_function(top->function) ||
	    is_waived_frame(path, top))
		return;
	walk->may_be_outside = true;
	walk->outside = (struct excursion){top->is_linkage && top->via ? top->via : top->function,
					   top->site};
	walk->left_at = address;
}

/* `edge` is the one that follows a departure. A PLT alone hides nothing. */
static void judge_departure(struct cstrace_path *path, const struct edge *edge)
{
	struct walk *walk = &path->walk;
	const struct frame *top = top_frame(&path->flow);
	bool arrives = edge && edge->key.kind == CSTRACE_ENTER && top->is_awaited &&
		       edge->reaches_entry && edge->target == top->function;
	bool just_ends = !edge && is_admitted(path, walk->left_at);

	if (!arrives && !just_ends)
		add_excursion(path, walk->outside);
	walk->may_be_outside = false;
}

static void end_record(struct cstrace_path *path)
{
	struct walk *walk = &path->walk;
	const struct cstrace_branch *record = current_record(walk);
	bool is_first = record->kind == CSTRACE_ENTER && !path->flow.thread->depth;

	flow_end_record(&path->flow, walk->slot);
	if (walk->call_return && record->to == walk->call_return)
		walk->scope = AFTER_CALL;
	if (is_first && !path->entry && walk->edge->reaches_entry &&
	    program_filter(flow_program(&path->flow))->count)
		add_excursion(path, (struct excursion){0});
	if (walk->scope == IN_CALL &&
	    (record->kind == CSTRACE_LEAVE || (record->kind == CSTRACE_EXCEPTION && !record->to)))
		note_leaving(path, record->from);
	walk->edge = NULL;
}

static int refuse_gap(struct cstrace_trace *trace, const struct cstrace_branch *gap)
{
	bool may_pass = gap->detail <= CSTRACE_GAP_CUT_SHORT;

	return fail(may_pass ? EOVERFLOW : EIO, "the trace has a gap, so nothing is certain: %s",
		    cstrace_explain_gap(trace, gap));
}

/* 1 if there is one. */
static int begin_record(struct cstrace_path *path)
{
	struct walk *walk = &path->walk;

	if (walk->next == walk->count) {
		ssize_t count = flow_read(&path->flow, path->trace, 0, walk->records, NULL);
		const struct program *program = flow_program(&path->flow);

		if (count <= 0)
			return count;
		if (program && !table_get(&path->programs, &program))
			return -ENOMEM;
		walk->count = count;
		walk->next = 0;
	}

	const struct cstrace_branch *record = &walk->records[walk->next++];

	if (record->kind == CSTRACE_GAP)
		return refuse_gap(path->trace, record);
	if (record->kind == CSTRACE_THREAD && walk->may_be_outside)
		judge_departure(path, NULL);
	walk->slot = flow_begin_record(&path->flow, record);
	walk->edge = walk->slot ? slot_edge(&path->flow.edges, walk->slot) : NULL;
	if (walk->edge && walk->may_be_outside)
		judge_departure(path, walk->edge);
	return 1;
}

int walk_begin(struct cstrace_path *path,
	       void (*on_call)(struct cstrace_path *path, const struct frame *frame), void *context)
{
	if (!path)
		return fail(EINVAL, "the path is NULL; cstrace_path_open() must succeed first");
	path->walk.scope = AFTER_CALL;
	flow_end_region(&path->flow);
	table_clear(&path->excursions);
	table_clear(&path->visited);
	path->walk = (struct walk){
		.scope = path->entry ? BEFORE_CALL : IN_CALL,
		.on_call = on_call,
		.context = context,
	};
	return cstrace_rewind(path->trace);
}

int walk_next(struct cstrace_path *path, struct visited **step)
{
	struct walk *walk = &path->walk;

	for (;;) {
		if (walk->edge)
			end_record(path);
		if (walk->verdict)
			return walk->verdict;

		int result = begin_record(path);

		if (result == 0 && walk->may_be_outside)
			judge_departure(path, NULL);
		if (result <= 0)
			return path->flow.error ? fail_no_memory() : result;

		const struct frame *top = top_frame(&path->flow);

		if (!walk->edge || !walk->edge->key.instructions || walk->scope != IN_CALL ||
		    top->is_hidden)
			continue;
		if (!top->is_linkage || top->function == top->via)
			walk->instructions += walk->edge->key.instructions;
		if (top->is_linkage)
			continue;
		*step = table_get(&path->visited, &walk->edge);
		return *step ? 1 : -ENOMEM;
	}
}

int walk_all(struct cstrace_path *path,
	     void (*on_call)(struct cstrace_path *path, const struct frame *frame), void *context)
{
	struct visited *step;
	int result = walk_begin(path, on_call, context);

	while (result >= 0 && (result = walk_next(path, &step)) > 0)
		;
	return result;
}

struct phrase describe_branch(const struct edge *edge)
{
	return describe_place(edge->last, edge_from(edge));
}

struct phrase describe_start(const struct cstrace_path *path)
{
	if (!path->visited.count)
		return (struct phrase){"waived code"};

	const struct edge *edge = ((const struct visited *)path->visited.items[0])->key;

	return describe_place(edge->first, edge->key.start);
}

int require_one_thread(const struct cstrace_path *path)
{
	if (path->running_threads > 1)
		return fail(ENOTSUP,
			    "the trace has several threads, whose order is not certain; trace one");
	return 0;
}

void add_callers_to_error(const struct cstrace_path *path)
{
	const struct thread *thread = path->flow.thread;
	size_t told = 0;

	for (size_t depth = thread->depth;
	     depth > path->walk.call_depth && told < MOST_CALLERS_TOLD; depth--) {
		const struct frame *frame = &thread->frames[depth];

		if (!frame->site)
			return;
		set_error("%s\n    %s %s", cstrace_error(),
			  frame->is_exception && !frame->is_tail ? "which interrupted"
								 : "called from",
			  describe_branch(frame->site).text);
		told++;
	}
}

/* The first walk finds gaps, and the programs in which names are looked up. */
static int survey(struct cstrace_path *path)
{
	int result = walk_all(path, NULL, NULL);
	const struct table *threads = &path->flow.threads;

	if (result < 0)
		return result;
	for (size_t i = 0; i < threads->count; i++)
		path->running_threads +=
			((struct thread *)threads->items[i])->last_function != NULL;
	if (path->entry && path->running_threads > 1)
		return fail(ENOTSUP,
			    "the trace has several threads; open its path without a function");
	if (!path->visited.count)
		return fail(ENODATA, path->entry ? "none of the function's code was traced; widen "
						   "the filters, and call it through a pointer"
						 : "the trace holds no instructions");
	return 0;
}

int cstrace_path_open(struct cstrace_path **path, struct cstrace_trace *trace,
		      void (*function)(void))
{
	*path = NULL;
	if (!trace)
		return fail(EINVAL,
			    "the trace is NULL; the region must end without an error first");

	struct cstrace_path *made = calloc(1, sizeof *made);

	if (!made)
		return fail_no_memory();
	flow_init(&made->flow);
	made->flow.entered = observe_frame;
	made->trace = trace;
	made->entry = (uintptr_t)function;
	made->programs = TABLE_OF(struct seen_program);
	made->excursions = TABLE_OF(struct excursion);
	made->visited = TABLE_OF(struct visited);

	int result = survey(made);

	if (result < 0)
		cstrace_path_close(made);
	else
		*path = made;
	return result;
}

void cstrace_path_close(struct cstrace_path *path)
{
	if (!path)
		return;
	path->walk.scope = AFTER_CALL;
	for (size_t i = 0; i < path->waivers.count; i++)
		named_deinit(&path->waivers.items[i]);
	free(path->waivers.items);
	table_clear(&path->programs);
	table_clear(&path->excursions);
	table_clear(&path->visited);
	flow_deinit(&path->flow);
	free(path);
}
