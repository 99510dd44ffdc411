/* The ways in which a trace can be whole and still miss what a test asks about. */
#include "analysis/path.h"
#include "base/error.h"
#include "image/lines.h"
#include "image/lookup.h"

#include <stdio.h>

static const struct excursion *first_excursion(const struct cstrace_path *path)
{
	for (size_t i = 0; i < path->excursions.count; i++) {
		const struct excursion *excursion = path->excursions.items[i];

		if (excursion->key || !is_waived_name(path, CSTRACE_UNTRACED_CALLER))
			return excursion;
	}
	return NULL;
}

int rule_out_excursions(const struct cstrace_path *path, const char *question)
{
	const struct excursion *excursion = first_excursion(path);

	if (!excursion)
		return 0;
	if (!excursion->key)
		return fail(ENODATA,
			    "cannot tell %s: the region's own code is outside the filters; give "
			    "cstrace_path_open() the function that it calls, or waive "
			    "\"" CSTRACE_UNTRACED_CALLER "\"",
			    question);

	const struct function *function = excursion->key;
	const char *name = function->role == CODE_PLT ? linkage_name(function) : function->name;

	set_error("cannot tell %s: %s ran outside the filters; add it to them, or waive it",
		  question, name);
	if (excursion->site)
		set_error("%s\n    called from %s", cstrace_error(),
			  describe_branch(excursion->site).text);
	return -ENODATA;
}

static bool is_own_code(const struct function *function)
{
	return function->key.module->image && !function->key.module->is_system &&
	       function->role == CODE_ORDINARY;
}

/* The compiler's run-time support has reserved names, and none of the program in it. */
static bool is_compiler_support(const struct function *function)
{
	return strncmp(linkage_name(function), "__", 2) == 0;
}

int require_debug_info(const struct cstrace_path *path, const struct function *function,
		       const char *question)
{
	struct source_function functions[DEEPEST_INLINING];

	if (!is_own_code(function) || is_compiler_support(function) ||
	    is_waived_name(path, CSTRACE_ANY_INLINING) ||
	    (function->symbol &&
	     image_functions_at(function->key.module->image, function->key.offset, functions)))
		return 0;
	return fail(
		ENODATA,
		"cannot tell %s: without debug information, anything may have been inlined into "
		"%s; compile it with -g, or waive \"" CSTRACE_ANY_INLINING "\"",
		question, function->name);
}

static int rule_out_copy(struct image *image, const struct symbol *host, const struct named *named,
			 const char *question)
{
	for (size_t i = 0; host && i < named->functions.count; i++)
		if (image_inlines(image, host->offset, linkage_name(named->functions.items[i])))
			return fail(ENODATA,
				    "cannot tell %s: a copy of it is inlined into %s; mark it "
				    "__attribute__((noinline)), or waive it",
				    question, host->name ? symbol_name(host) : UNKNOWN_NAME);
	return 0;
}

static int rule_out_traced_copies(const struct cstrace_path *path, const struct named *named,
				  const char *question)
{
	const struct function *last = NULL;
	int result = 0;

	for (size_t i = 0; result == 0 && i < path->visited.count; i++) {
		const struct function *host =
			((const struct visited *)path->visited.items[i])->key->last;

		if (host == last || !is_own_code(host))
			continue;
		result = require_debug_info(path, host, question);
		if (result == 0)
			result = rule_out_copy(host->key.module->image, host->symbol, named,
					       question);
		last = host;
	}
	return result;
}

static int rule_out_copies_outside(const struct program *program, const struct mapping *mapping,
				   const struct named *named, const char *question)
{
	const struct symbol *symbols;
	size_t count = 0;
	uint64_t until;
	int result =
		is_system_library(mapping->image) ? 0 : mapping_symbols(mapping, &symbols, &count);

	for (size_t i = 0; result == 0 && i < count; i++)
		if (!program_admits(program, mapping_address(mapping, symbols[i].offset), &until))
			result = rule_out_copy(mapping->image, &symbols[i], named, question);
	return result;
}

/* Untraced code may have called any other untraced code. */
static int rule_out_untraced_copies(const struct cstrace_path *path, const struct named *named,
				    const char *question)
{
	const struct program *program = flow_program(&path->flow);
	const struct excursion *excursion = first_excursion(path);
	size_t count;
	const struct mapping *mappings = space_mappings(program_space(program), &count);
	int result = 0;

	for (size_t i = 0; result == 0 && i < path->excursions.count; i++) {
		const struct function *callee =
			((struct excursion *)path->excursions.items[i])->key;

		result = callee ? require_debug_info(path, callee, question) : 0;
	}
	for (size_t i = 0; excursion && result == 0 && i < count; i++)
		result = rule_out_copies_outside(program, &mappings[i], named, question);
	return result;
}

int rule_out_unseen_calls(struct cstrace_path *path, const struct named *named)
{
	struct phrase question;

	snprintf(question.text, sizeof question.text, "how often %s was called", named->name);

	int result = named->is_traced ? 0 : rule_out_excursions(path, question.text);

	if (result < 0 || is_waived_name(path, named->name) ||
	    is_waived_source(path, linkage_name(named->functions.items[0])))
		return result;
	result = rule_out_traced_copies(path, named, question.text);
	return result < 0 ? result : rule_out_untraced_copies(path, named, question.text);
}
