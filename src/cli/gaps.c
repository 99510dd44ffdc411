/* Groups gaps by cause. */
#include "cli/gaps.h"

#include "cli/command.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Gaps with the same key share a remedy. */
static uint64_t key_of(struct cstrace_trace *trace, const struct cstrace_branch *gap)
{
	struct cstrace_symbol symbol;

	if (gap->detail == CSTRACE_GAP_UNKNOWN_ID)
		return gap->to;
	if (gap->detail != CSTRACE_GAP_NO_CODE && gap->detail != CSTRACE_GAP_WRONG_CODE)
		return 0;
	cstrace_symbolise(trace, gap->to, &symbol);
	return (uintptr_t)symbol.module;
}

void gaps_note(struct gaps *gaps, struct cstrace_trace *trace, const struct cstrace_branch *gap)
{
	struct gap_example *examples = gaps->causes[gap->detail % GAP_CAUSES].examples;
	uint64_t key = key_of(trace, gap);

	gaps->total++;
	for (size_t i = 0; i < EXAMPLES_OF_A_CAUSE; i++) {
		if (!examples[i].count) {
			examples[i].key = key;
			examples[i].sentence = strdup(cstrace_explain_gap(trace, gap));
		}
		if (examples[i].key == key) {
			examples[i].count++;
			return;
		}
	}
	gaps->causes[gap->detail % GAP_CAUSES].others++;
}

int gaps_report(struct gaps *gaps)
{
	for (size_t cause = 0; cause < GAP_CAUSES; cause++) {
		for (size_t i = 0; i < EXAMPLES_OF_A_CAUSE; i++) {
			struct gap_example *example = &gaps->causes[cause].examples[i];
			const char *sentence = example->sentence ?: "trace is missing";

			if (example->count == 1)
				complain("1 gap: %s", sentence);
			else if (example->count)
				complain("%" PRIu64 " gaps like this: %s", example->count,
					 sentence);
			free(example->sentence);
		}
		if (gaps->causes[cause].others)
			complain("and %" PRIu64 " more of that kind", gaps->causes[cause].others);
	}
	return gaps->total ? STATUS_GAPS : STATUS_WHOLE;
}
