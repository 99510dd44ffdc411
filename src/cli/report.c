/* cstrace report and cstrace export: what the profile of one or more trace files shows. */
#include "base/util.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/progress.h"

#include <inttypes.h>
#include <string.h>

enum {
	DEFAULT_ROWS = 15
};

enum format {
	REPORT,
	PERFETTO,
	FOLDED,
	GRAPHVIZ,
	LCOV,
	LLVM,
};

static const char *const format_names[] = {
	[PERFETTO] = "perfetto", [FOLDED] = "folded", [GRAPHVIZ] = "graphviz",
	[LCOV] = "lcov",	 [LLVM] = "llvm",
};

static const char *const clock_names[] = {
	[CSTRACE_CLOCK_INSTRUCTIONS] = "instructions",
	[CSTRACE_CLOCK_CYCLES] = "cycles",
	[CSTRACE_CLOCK_TIMESTAMPS] = "timestamps",
};

struct request {
	struct input input;
	char **paths;
	size_t path_count;
	enum format format;
	size_t rows;
	const char *function;
	const char *clock_name;
	enum cstrace_clock clock;
};

enum {
	OPTION_ROWS = 'n',
	OPTION_FORMAT = 'f',
	OPTION_FUNCTION = 0x400,
	OPTION_CLOCK,
};

static int choose(const struct argp_state *state, const char *what, const char *text,
		  const char *const names[], size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (names[i] && strcmp(text, names[i]) == 0)
			return i;
	argp_error(state, "there is no %s \"%s\"; --help lists them", what, text);
	return 0;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->input;
		return 0;
	case OPTION_ROWS:
		request->rows = parse_number(state, text);
		return 0;
	case OPTION_FORMAT:
		request->format =
			choose(state, "format", text, format_names, COUNT_OF(format_names));
		return 0;
	case OPTION_FUNCTION:
		request->function = text;
		return 0;
	case OPTION_CLOCK:
		request->clock_name = text;
		request->clock = choose(state, "clock", text, clock_names, COUNT_OF(clock_names));
		return 0;
	case ARGP_KEY_ARGS:
		request->paths = state->argv + state->next;
		request->path_count = state->argc - state->next;
		request->input.path = request->paths[0];
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int add_inputs(struct request *request, struct cstrace_profile *profile)
{
	for (size_t i = 0; i < request->path_count; i++) {
		request->input.path = request->paths[i];

		struct cstrace_trace *trace = input_load(&request->input);
		struct progress progress;

		if (!trace)
			return STATUS_UNUSABLE;
		progress_start(&progress, trace, false);

		int result = cstrace_profile_add(profile, trace);

		progress_end(&progress);
		cstrace_trace_free(trace);
		if (result < 0)
			return complain("%s: %s", request->paths[i], cstrace_error());
	}
	return STATUS_WHOLE;
}

static int write_profile(const struct request *request, struct cstrace_profile *profile)
{
	switch (request->format) {
	case FOLDED:
		return cstrace_export_folded(profile, stdout);
	case GRAPHVIZ:
		return cstrace_export_graphviz(profile, request->function, stdout);
	case LCOV:
		return cstrace_export_lcov(profile, stdout);
	case LLVM:
		return cstrace_export_llvm(profile, stdout);
	default:
		return cstrace_profile_report(profile, request->rows ? request->rows : SIZE_MAX,
					      stdout);
	}
}

static int show_profile(const struct request *request, struct cstrace_profile *profile)
{
	const struct cstrace_counts *counts;

	if (write_profile(request, profile) < 0 || cstrace_profile_counts(profile, &counts) < 0)
		return complain("%s", cstrace_error());
	if (!counts->gaps)
		return STATUS_WHOLE;
	complain("gaps: %" PRIu64 ", which `cstrace decode --format=summary` lists. The first: %s",
		 counts->gaps, counts->first_gap ? counts->first_gap : "");
	return STATUS_GAPS;
}

static int profile_inputs(struct request *request)
{
	struct cstrace_profile *profile;

	if (cstrace_profile_new(&profile) < 0)
		return complain("%s", cstrace_error());

	int status = add_inputs(request, profile);

	if (status == STATUS_WHOLE)
		status = show_profile(request, profile);
	cstrace_profile_free(profile);
	return status;
}

static int write_timeline(struct request *request)
{
	struct cstrace_trace *trace = input_load(&request->input);
	struct progress progress;

	if (!trace)
		return STATUS_UNUSABLE;
	progress_start(&progress, trace, true);

	ssize_t gaps = cstrace_export_perfetto(trace, request->clock, stdout);

	progress_end(&progress);
	cstrace_trace_free(trace);
	if (gaps < 0)
		return complain("%s", cstrace_error());
	if (!gaps)
		return STATUS_WHOLE;
	complain("gaps: %zd, which the timeline marks with their causes", gaps);
	return STATUS_GAPS;
}

static const struct argp_child children[] = {{.argp = &input_argp}, {0}};

int report_command(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{"rows", OPTION_ROWS, "N", 0, "Rows in each table; 0 for all (default 15)", 0},
		{0},
	};
	static const char help[] =
		"Counts the functions, blocks, branches and loops of all the inputs together.\v"
		"Examples:\n"
		"  cstrace report perf.data\n"
		"  cstrace report --rows=0 --symfs=target-root run-*.data\n\n"
		"Exit status: 0 whole; 1 with gaps; 2 unusable input or usage.";
	static const struct argp argp = {options, parse_option, "INPUT...", help,
					 .children = children};
	static struct request request = {.rows = DEFAULT_ROWS};

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	return profile_inputs(&request);
}

int export_command(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{"format", OPTION_FORMAT, "FORMAT", 0, "perfetto, folded, graphviz, lcov or llvm",
		 0},
		{"function", OPTION_FUNCTION, "NAME", 0,
		 "For graphviz: the function to draw (default: the hottest)", 0},
		{"clock", OPTION_CLOCK, "CLOCK", 0,
		 "For perfetto: instructions (default), cycles or timestamps", 0},
		{0},
	};
	static const char help[] =
		"Writes the inputs to standard output in another tool's format.\v"
		"Examples:\n"
		"  cstrace export -f perfetto perf.data > timeline.json\n"
		"  cstrace export -f folded perf.data | flamegraph.pl > flames.svg\n"
		"  cstrace export -f graphviz --function=parse perf.data | dot -Tsvg > parse.svg\n"
		"  cstrace export -f lcov test-*.data > tests.info\n"
		"  cstrace export -f llvm perf.data > program.prof\n\n"
		"Exit status: 0 whole; 1 with gaps; 2 unusable input or usage.";
	static const struct argp argp = {options, parse_option, "INPUT...", help,
					 .children = children};
	static struct request request;

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	if (request.format == REPORT)
		return complain("choose a --format: perfetto, folded, graphviz, lcov or llvm");
	if (request.function && request.format != GRAPHVIZ)
		return complain("--function is for --format=graphviz");
	if (request.clock_name && request.format != PERFETTO)
		return complain("--clock is for --format=perfetto");
	if (request.format != PERFETTO)
		return profile_inputs(&request);
	if (request.path_count > 1)
		return complain("a timeline is of one input");
	return write_timeline(&request);
}
