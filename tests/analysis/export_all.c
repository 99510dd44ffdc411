/* Usage: export_all LIBRARY...
 * Traces subject() in each library, and writes LIBRARY.data and each export beside it. */
#include <cstrace.h>
#include <dlfcn.h>
#include <err.h>
#include <limits.h>

static void check(ssize_t result)
{
	if (result < 0)
		errx(1, "%s", cstrace_error());
}

static const char *path_with(const char *library, const char *ending)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof path, "%s.%s", library, ending);
	return path;
}

static FILE *output(const char *library, const char *ending)
{
	if (!freopen(path_with(library, ending), "w", stdout))
		err(1, "%s", path_with(library, ending));
	return stdout;
}

static void export_library(struct cstrace *tracer, const char *library)
{
	void *handle = dlopen(library, RTLD_NOW);
	struct cstrace_profile *profile;
	struct cstrace_trace *trace;

	if (!handle)
		errx(1, "%s", dlerror());
	cstrace_clear_filters(tracer);
	check(cstrace_filter_module(tracer, library));
	check(cstrace_call(tracer, dlsym(handle, "subject"), NULL, &trace));
	check(cstrace_save(trace, path_with(library, "data")));
	check(cstrace_profile_new(&profile));
	check(cstrace_profile_add(profile, trace));
	check(cstrace_export_perfetto(trace, CSTRACE_CLOCK_INSTRUCTIONS,
				      output(library, "perfetto")));
	check(cstrace_export_folded(profile, output(library, "folded")));
	check(cstrace_export_graphviz(profile, "subject", output(library, "graphviz")));
	check(cstrace_export_lcov(profile, output(library, "lcov")));
	check(cstrace_export_llvm(profile, output(library, "llvm")));
	cstrace_profile_free(profile);
	cstrace_trace_free(trace);
}

int main(int argc, char **argv)
{
	struct cstrace *tracer;

	check(cstrace_open(&tracer, NULL));
	for (int i = 1; i < argc; i++)
		export_library(tracer, argv[i]);
	cstrace_close(tracer);
	return 0;
}
