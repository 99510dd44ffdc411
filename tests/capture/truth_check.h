/* Compares a trace with the board's own record of what it executed. */
#ifndef TESTS_CAPTURE_TRUTH_CHECK_H
#define TESTS_CAPTURE_TRUTH_CHECK_H

#include "capture/support.h"

/* Whether the tracer's filters hold an instruction, as the test works out for itself. */
typedef bool filter_model(uint64_t address);

/* Traces `function(NULL)`, and asserts that the records are the branches that it executed within
 * the filters, with the instructions between them. `model` is NULL if there are no filters.
 * Returns how many branches there were. */
size_t assert_trace_is_true(struct cstrace *tracer, void (*function)(void *), filter_model *model);

struct records {
	struct cstrace_branch *at;
	size_t count;
};

/* Reads a trace to its end. The caller frees `at`. */
struct records read_all(struct cstrace_trace *trace);

#endif
