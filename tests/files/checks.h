/* Assertions about loading. */
#ifndef TESTS_FILES_CHECKS_H
#define TESTS_FILES_CHECKS_H

#include "files/workshop.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define OPTIONS(...)                                                                               \
	(&(struct cstrace_load_options){.size = sizeof(struct cstrace_load_options), __VA_ARGS__})
#define UNDER_ROOT OPTIONS(.symfs = "root")

#define assert_holds(text, part)                                                                   \
	do {                                                                                       \
		if (!strstr(text, part))                                                           \
			fail_msg("\"%s\" lacks \"%s\"", text, part);                               \
	} while (0)

static inline struct cstrace_trace *load(const char *path,
					 const struct cstrace_load_options *options)
{
	struct cstrace_trace *trace;

	if (cstrace_load(&trace, path, options))
		fail_msg("%s", cstrace_error());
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

	assert_int_equal(cstrace_load(&trace, path, options), -code);
	assert_null(trace);
	assert_holds(cstrace_error(), message);
}

/* Saves the trace as saved.data, which must load to the same records. Frees the trace. */
static inline void assert_survives_saving(struct cstrace_trace *trace)
{
	if (cstrace_save(trace, "saved.data"))
		fail_msg("%s", cstrace_error());

	struct cstrace_trace *saved = load("saved.data", NULL);

	assert_true(same_traces(trace, saved));
	cstrace_trace_free(saved);
	cstrace_trace_free(trace);
}

#endif
