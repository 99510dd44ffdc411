/* What must hold of any input to cstrace_load(). */
#ifndef TESTS_FUZZ_LOADING_H
#define TESTS_FUZZ_LOADING_H

#include "files/workshop.h"
#include "fuzz/fuzzer.h"

#include <limits.h>
#include <string.h>

static inline const char *in_workshop(const char *name, char path[PATH_MAX])
{
	static const char *folder;

	folder = folder ?: make_workshop();
	snprintf(path, PATH_MAX, "%s/%s", folder, name);
	return path;
}

enum {
	SAVES_ONCE_IN = 3
};

/* The same threads take the same turns, with the same gaps. */
static inline void check_saving(struct cstrace_trace *trace, const char *description)
{
	char path[PATH_MAX];
	struct cstrace_trace *saved;

	REQUIRE(!cstrace_save(trace, in_workshop("saved.data", path)));
	REQUIRE(!cstrace_load(&saved, path, NULL));
	REQUIRE(!strcmp(description, describe(saved)));
	cstrace_trace_free(saved);
}

/* It is refused with a sentence, or it reads to the end, and the same way again. */
static inline void check_loading(const char *name, size_t size)
{
	char path[PATH_MAX], root[PATH_MAX];
	struct cstrace_load_options options = {.size = sizeof options,
					       .symfs = in_workshop("root", root)};
	struct cstrace_trace *trace;

	if (cstrace_load(&trace, in_workshop(name, path), &options)) {
		REQUIRE(!trace && strstr(cstrace_error(), "/"));
		return;
	}

	char *first = strdup(describe(trace));

	REQUIRE(first && cstrace_progress(trace) <= 1 && !cstrace_rewind(trace));
	REQUIRE(!strcmp(first, describe(trace)));
	if (size % SAVES_ONCE_IN == 0)
		check_saving(trace, first);
	free(first);
	cstrace_trace_free(trace);
}

#endif
