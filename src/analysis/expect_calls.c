/* Expectations on which functions were called, how often and in what order. */
#include "analysis/path.h"
#include "base/error.h"
#include "image/names.h"

#include <inttypes.h>

/* A jump from one clone or part of a function to another goes on with the same call. */
static bool is_call_of(const struct named *named, const struct frame *frame)
{
	const struct edge *site = frame->site;
	bool is_from_itself = site && !frame->via && named_holds(named, site->last);

	if (!named_is_frame(named, frame))
		return false;
	return !is_from_itself ||
	       (!is_fragment(linkage_name(frame->function)) &&
		(is_call(site->key.kind) || site->key.kind == CSTRACE_EXCEPTION));
}

struct tally {
	struct named named;
	uint64_t calls, most;
};

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void count_call(struct cstrace_path *path, const struct frame *frame)
{
	struct tally *tally = path->walk.context;

	if (!is_call_of(&tally->named, frame) || tally->calls++ != tally->most)
		return;
	if (tally->most)
		set_error("%s was called more than %" PRIu64 " time%s; the next call was:",
			  tally->named.name, tally->most, plural(tally->most));
	else
		set_error("%s was called, and should not have been:", tally->named.name);
	set_error("%s\n    %s", cstrace_error(), frame->function->name);
	add_callers_to_error(path);
	path->walk.verdict = -EDOM;
}

static int judge_tally(struct cstrace_path *path, const struct tally *tally, uint64_t least)
{
	bool has_enough = tally->calls >= least;
	int result = has_enough && tally->most == UINT64_MAX
			     ? 0
			     : rule_out_unseen_calls(path, &tally->named);

	if (result < 0 || has_enough)
		return result;
	if (!tally->calls)
		return fail(EDOM, "%s was never called; the path began in %s", tally->named.name,
			    describe_start(path).text);
	return fail(EDOM, "%s was called %" PRIu64 " time%s, not %" PRIu64, tally->named.name,
		    tally->calls, plural(tally->calls), least);
}

static int expect_calls(struct cstrace_path *path, const char *function, uint64_t least,
			uint64_t most)
{
	struct tally tally = {.most = most};
	int result = named_init(&tally.named, path, function);

	if (result == 0)
		result = walk_all(path, count_call, &tally);
	if (result == 0)
		result = judge_tally(path, &tally, least);
	named_deinit(&tally.named);
	return result;
}

int cstrace_expect_called(struct cstrace_path *path, const char *function)
{
	return expect_calls(path, function, 1, UINT64_MAX);
}

int cstrace_expect_never_called(struct cstrace_path *path, const char *function)
{
	return expect_calls(path, function, 0, 0);
}

int cstrace_expect_called_times(struct cstrace_path *path, const char *function, uint64_t times)
{
	return expect_calls(path, function, times, times);
}

struct sequence {
	struct named_list list;
	size_t matched;
};

static void match_call(struct cstrace_path *path, const struct frame *frame)
{
	struct sequence *sequence = path->walk.context;
	const struct named *names = sequence->list.names;
	size_t matched = sequence->matched, count = sequence->list.count, called = 0;

	if (matched < count && is_call_of(&names[matched], frame)) {
		sequence->matched++;
		return;
	}
	while (called < count && !is_call_of(&names[called], frame))
		called++;
	if (called == count || (matched && is_call_of(&names[matched - 1], frame)))
		return;
	if (matched < count)
		set_error("%s was called when %s was due", names[called].name, names[matched].name);
	else
		set_error("%s was called after %s, which should be last", names[called].name,
			  names[count - 1].name);
	add_callers_to_error(path);
	path->walk.verdict = -EDOM;
}

int cstrace_expect_order(struct cstrace_path *path, const char *const functions[])
{
	struct sequence sequence = {0};
	const struct named_list *list = &sequence.list;
	int result = named_list_init(&sequence.list, path, functions, false);

	if (result == 0)
		result = require_one_thread(path);
	if (result == 0)
		result = walk_all(path, match_call, &sequence);
	for (size_t i = 0; result == 0 && i < list->count; i++)
		result = rule_out_unseen_calls(path, &list->names[i]);
	if (result == 0 && sequence.matched < list->count)
		result = fail(EDOM, "the path ended when %s, number %zu in the order, was due",
			      list->names[sequence.matched].name, sequence.matched + 1);
	named_list_deinit(&sequence.list);
	return result;
}
