/* Assertions about loading. */
#ifndef TESTS_FILES_CHECKS_H
#define TESTS_FILES_CHECKS_H

#include "common/assertions.h"
#include "files/workshop.h"

#include <stdio.h>
#include <stdlib.h>

#define OPTIONS(...)                                                                               \
	(&(struct cstrace_load_options){.size = sizeof(struct cstrace_load_options), __VA_ARGS__})
#define UNDER_ROOT OPTIONS(.symfs = "root")

static inline struct cstrace_trace *load(const char *path,
					 const struct cstrace_load_options *options)
{
	struct cstrace_trace *trace;

	assert_ok(cstrace_load(&trace, path, options));
	return trace;
}

static inline const char *decoded(const char *path, const struct cstrace_load_options *options)
{
	struct cstrace_trace *trace = load(path, options);
	const char *description = describe(trace);

	cstrace_trace_free(trace);
	return description;
}

static inline void assert_refused(const char *path, const struct cstrace_load_options *options,
				  int code, const char *message)
{
	struct cstrace_trace *trace;

	assert_fails(cstrace_load(&trace, path, options), code, message);
	assert_null(trace);
}

/* Saves the trace as saved.data, which must load to the same records. Frees the trace. */
static inline void assert_survives_saving(struct cstrace_trace *trace)
{
	assert_ok(cstrace_save(trace, "saved.data"));

	struct cstrace_trace *saved = load("saved.data", NULL);

	assert_true(same_traces(trace, saved));
	cstrace_trace_free(saved);
	cstrace_trace_free(trace);
}

#endif
