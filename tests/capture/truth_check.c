/* Compares a trace with the board's own record of what it executed. */
#include "capture/truth_check.h"

#include "common/truth_entry.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	BATCH_SIZE = 256
};

struct records read_all(struct cstrace_trace *trace)
{
	struct cstrace_branch batch[BATCH_SIZE];
	char *bytes;
	size_t size;
	FILE *all = open_memstream(&bytes, &size);

	for (ssize_t count; (count = cstrace_read(trace, batch, BATCH_SIZE));) {
		assert_ok(count);
		assert_int_equal(fwrite(batch, sizeof *batch, count, all), count);
	}
	assert_int_equal(fclose(all), 0);
	return (struct records){(struct cstrace_branch *)bytes, size / sizeof *batch};
}

struct call {
	void (*function)(void *);
};

static void call_with_truth(void *argument)
{
	void (*function)(void *) = ((struct call *)argument)->function;

	board_truth_start();
	function(NULL);
	board_truth_stop();
}

static uint64_t instructions_within(const struct board_branch *entry, filter_model *model)
{
	uint64_t count = 0;

	for (uint64_t at = entry_start(entry); at < entry_end(entry); at += INSTRUCTION_SIZE)
		count += !model || model(at);
	return count;
}

/* The next branch, given the instructions of the breaks before it too. */
static bool next_branch(struct cstrace_trace *trace, struct cstrace_branch *branch)
{
	uint32_t instructions = 0;

	for (ssize_t count; (count = cstrace_read(trace, branch, 1));) {
		assert_ok(count);
		assert_not_gap(trace, branch);
		instructions = branch->instructions += instructions;
		if (cstrace_is_branch(branch))
			return true;
	}
	return false;
}

static void assert_same(const struct cstrace_branch *branch, const struct board_branch *entry,
			size_t index)
{
	static const uint8_t kinds[] = {
		[BOARD_CONDITIONAL] = CSTRACE_CONDITIONAL,
		[BOARD_JUMP] = CSTRACE_JUMP,
		[BOARD_CALL] = CSTRACE_CALL,
		[BOARD_INDIRECT_JUMP] = CSTRACE_INDIRECT_JUMP,
		[BOARD_INDIRECT_CALL] = CSTRACE_INDIRECT_CALL,
		[BOARD_RETURN] = CSTRACE_RETURN,
	};

	if (branch->from != entry->from || branch->to != entry->to ||
	    branch->kind != kinds[entry->kind] || branch->taken != entry->taken)
		fail_msg("branch %zu is %s %" PRIx64 " -> %" PRIx64 ", but %s %" PRIx64
			 " -> %" PRIx64 " executed",
			 index, cstrace_kind_name(branch->kind), branch->from, branch->to,
			 cstrace_kind_name(kinds[entry->kind]), entry->from, entry->to);
}

size_t assert_trace_is_true(struct cstrace *tracer, void (*function)(void *), filter_model *model)
{
	struct cstrace_trace *trace;
	struct cstrace_branch branch;
	uint64_t instructions = 0;
	size_t count = 0;

	assert_ok(cstrace_call(tracer, call_with_truth, &(struct call){function}, &trace));

	size_t entry_count = board_truth_counts().entries;
	struct board_branch *entries = calloc(entry_count, sizeof *entries);

	assert_int_equal(board_truth_read(entries, entry_count), entry_count);
	for (const struct board_branch *entry = entries; entry < entries + entry_count; entry++) {
		instructions += instructions_within(entry, model);
		if (entry->kind > BOARD_RETURN || (model && !model(entry->from)))
			continue;
		assert_true(next_branch(trace, &branch));
		assert_same(&branch, entry, count);
		/* With no filters, the trace starts a little before the truth and ends after. */
		if (model || count)
			assert_int_equal(branch.instructions, instructions);
		instructions = 0;
		count++;
	}
	if (!model)
		assert_true(next_branch(trace, &branch) && branch.kind == CSTRACE_RETURN);
	assert_false(next_branch(trace, &branch));
	assert_true(count > 0);
	free(entries);
	cstrace_trace_free(trace);
	return count;
}
