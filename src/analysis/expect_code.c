/* Expectations on the instructions that ran. */
#include "analysis/path.h"
#include "base/error.h"
#include "image/lines.h"
#include "image/names.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

enum {
	SHORTEST_INSTRUCTION = 2
};

int cstrace_expect_instructions_at_most(struct cstrace_path *path, uint64_t limit)
{
	struct phrase where = {""};
	struct visited *step;
	int result = walk_begin(path, NULL, NULL);

	while (result >= 0 && (result = walk_next(path, &step)) > 0)
		if (path->walk.instructions > limit && !where.text[0])
			where = describe_place(step->key->first, step->key->key.start);
	if (result < 0)
		return result;
	if (path->walk.instructions > limit)
		return fail(EDOM, "%" PRIu64 " instructions ran, not at most %" PRIu64 "%s%s",
			    path->walk.instructions, limit,
			    where.text[0] ? "; the limit fell at " : "", where.text);
	return rule_out_excursions(path, "how many instructions ran");
}

/* A line if `line` is not 0, and otherwise an offset in a function. */
struct branch_name {
	char text[PATH_MAX]; /* the file or the function */
	unsigned long line, offset;
	struct named function;
};

static int parse_branch(struct branch_name *branch, struct cstrace_path *path, const char *written)
{
	const char *plus = written ? strrchr(written, '+') : NULL;
	const char *colon = written ? strrchr(written, ':') : NULL;
	bool is_offset = plus && strncmp(plus, "+0x", 3) == 0;
	const char *mark = is_offset ? plus : colon;
	char *rest = NULL;
	unsigned long number = mark ? strtoul(mark + 1, &rest, is_offset ? 16 : 10) : 0;

	if (!mark || *rest || (!is_offset && !number))
		return fail(EINVAL, "\"%s\" names no branch; write FILE:LINE or FUNCTION+0xOFFSET",
			    written ? written : "");
	snprintf(branch->text, sizeof branch->text, "%.*s", (int)(mark - written), written);
	*(is_offset ? &branch->offset : &branch->line) = number;
	return is_offset ? named_init(&branch->function, path, branch->text) : 0;
}

static bool ends_in_path(const char *path, const char *ending)
{
	size_t length = strlen(path), tail = strlen(ending);

	return tail <= length && strcmp(path + length - tail, ending) == 0 &&
	       (tail == length || path[length - tail - 1] == '/');
}

static bool is_named_branch(const struct branch_name *branch, const struct edge *edge)
{
	struct place place = edge_from(edge);
	struct cstrace_line line;

	if (edge->key.kind != CSTRACE_CONDITIONAL)
		return false;
	if (!branch->line)
		return named_holds(&branch->function, edge->last) &&
		       place.offset - edge->last->key.offset == branch->offset;
	return place_line(place, &line) && line.line == branch->line &&
	       ends_in_path(line.file, branch->text);
}

static int check_branch(struct cstrace_path *path, const struct branch_name *branch,
			const char *written, bool taken)
{
	uint64_t executions = 0;
	struct visited *step;
	int result = walk_begin(path, NULL, NULL);

	while (result >= 0 && (result = walk_next(path, &step)) > 0) {
		if (!step->is_examined)
			step->is_chosen = is_named_branch(branch, step->key);
		step->is_examined = true;
		executions += step->is_chosen;
		if (step->is_chosen && step->key->key.taken != taken) {
			set_error("the branch at %s was %s on execution %" PRIu64,
				  describe_branch(step->key).text, taken ? "not taken" : "taken",
				  executions);
			add_callers_to_error(path);
			return -EDOM;
		}
	}
	if (result == 0)
		result = rule_out_excursions(path, "which way the branch went every time");
	if (result == 0 && !branch->line)
		result = rule_out_unseen_calls(path, &branch->function);
	if (result == 0 && !executions)
		return fail(EDOM,
			    "no conditional branch ran at %s: it was not reached, was compiled "
			    "without one, or has no debug information",
			    written);
	return result;
}

static int expect_branch(struct cstrace_path *path, const char *written, bool taken)
{
	struct branch_name branch = {0};
	int result = parse_branch(&branch, path, written);

	if (result == 0)
		result = check_branch(path, &branch, written, taken);
	named_deinit(&branch.function);
	return result;
}

int cstrace_expect_always_taken(struct cstrace_path *path, const char *branch)
{
	return expect_branch(path, branch, true);
}

int cstrace_expect_never_taken(struct cstrace_path *path, const char *branch)
{
	return expect_branch(path, branch, false);
}

static bool lists_function(const struct named_list *list, const struct function *function)
{
	for (size_t i = 0; i < list->count; i++)
		if (named_holds(&list->names[i], function))
			return true;
	return false;
}

static bool lists_source(const struct named_list *list, const char *source_name)
{
	for (size_t i = 0; i < list->count; i++)
		if (named_is_source(&list->names[i], source_name))
			return true;
	return false;
}

/* The first function inlined at `place` that is not allowed, or NULL. */
static const char *unlisted_copy(const struct cstrace_path *path, const struct named_list *list,
				 struct place place)
{
	struct source_function functions[DEEPEST_INLINING];
	size_t count = place.module->image && !place.module->is_system
			       ? image_functions_at(place.module->image, place.offset, functions)
			       : 0;

	for (size_t i = 1; i < count && !is_waived_source(path, functions[i].name); i++)
		if (!functions[i].is_artificial && !lists_source(list, functions[i].name))
			return functions[i].name;
	return NULL;
}

static int check_place(struct cstrace_path *path, const struct named_list *list, struct place place)
{
	const struct function *function = catalog_function(&path->flow.edges.catalog, place);

	if (!function)
		return -ENOMEM;

	const char *copy = unlisted_copy(path, list, place);

	if (!lists_function(list, function)) {
		set_error("the path left the listed functions for %s",
			  describe_place(function, place).text);
	} else if (copy) {
		char *name = demangle(copy, strlen(copy));

		set_error("the path left the listed functions for %s, which is inlined at %s; list "
			  "or waive it",
			  name ? name : copy, describe_place(function, place).text);
		free(name);
	} else {
		return require_debug_info(path, function, "which functions ran");
	}
	add_callers_to_error(path);
	return -EDOM;
}

static int check_run(struct cstrace_path *path, const struct named_list *list,
		     const struct edge *edge)
{
	int result = 0;

	for (struct place place = edge->key.start; result == 0 && place.offset < edge->key.end;
	     place.offset += SHORTEST_INSTRUCTION)
		result = check_place(path, list, place);
	return result;
}

int cstrace_expect_within(struct cstrace_path *path, const char *const functions[])
{
	struct named_list list;
	struct visited *step;
	int result = named_list_init(&list, path, functions, true);

	if (result == 0)
		result = walk_begin(path, NULL, NULL);
	while (result >= 0 && (result = walk_next(path, &step)) > 0) {
		result = step->is_examined ? 0 : check_run(path, &list, step->key);
		step->is_examined = true;
	}
	if (result == 0)
		result = rule_out_excursions(path, "which functions ran");
	named_list_deinit(&list);
	return result;
}

static bool same_run(const struct edge *a, const struct edge *b)
{
	return same_place(a->key.start, b->key.start) && a->key.end == b->key.end &&
	       a->key.kind == b->key.kind;
}

/* Where a return goes shows in the next step. The last one goes to the test's own code. */
static bool same_outcome(const struct edge *a, const struct edge *b)
{
	return a->key.taken == b->key.taken &&
	       (a->key.kind == CSTRACE_RETURN || same_place(a->key.to, b->key.to));
}

static struct phrase describe_step(const struct visited *step)
{
	if (!step)
		return (struct phrase){"its end"};
	if (step->key->key.kind == CSTRACE_EXCEPTION)
		return (struct phrase){"an exception"};
	return describe_place(step->key->first, step->key->key.start);
}

static int tell_parting(const struct cstrace_path *first, const struct edge *before,
			const struct visited *a, const struct visited *b)
{
	if (a && b && same_run(a->key, b->key)) {
		set_error("the paths part after %" PRIu64 " instructions, at %s",
			  first->walk.instructions, describe_branch(a->key).text);
		add_callers_to_error(first);
		return fail(EDOM, "%s\n  the first goes to %s\n  the second goes to %s",
			    cstrace_error(), describe_place(a->key->target, a->key->key.to).text,
			    describe_place(b->key->target, b->key->key.to).text);
	}
	return fail(EDOM,
		    "the paths part after %s\n  the first goes to %s\n  the second goes to %s",
		    before ? describe_branch(before).text : "no instructions",
		    describe_step(a).text, describe_step(b).text);
}

static int compare_paths(struct cstrace_path *first, struct cstrace_path *second)
{
	for (const struct edge *before = NULL;;) {
		struct visited *a = NULL, *b = NULL;
		int result = walk_next(first, &a);

		if (result < 0 || (result = walk_next(second, &b)) < 0)
			return result;
		if (!a && !b)
			return 0;
		if (!a || !b || !same_run(a->key, b->key) || !same_outcome(a->key, b->key))
			return tell_parting(first, before, a, b);
		before = a->key;
	}
}

int cstrace_expect_same_path(struct cstrace_path *first, struct cstrace_path *second)
{
	struct cstrace_path *both[] = {first, second};
	int result = 0;

	if (!first || !second)
		return walk_begin(NULL, NULL, NULL);
	if (first->trace == second->trace)
		return fail(EINVAL, "both paths are of one trace; trace each call by itself");
	for (size_t i = 0; result == 0 && i < COUNT_OF(both); i++)
		if ((result = walk_begin(both[i], NULL, NULL)) == 0)
			result = require_one_thread(both[i]);
	if (result == 0)
		result = compare_paths(first, second);
	for (size_t i = 0; result == 0 && i < COUNT_OF(both); i++)
		result = rule_out_excursions(both[i], "whether the paths are the same");
	return result;
}
