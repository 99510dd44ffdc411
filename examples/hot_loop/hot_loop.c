/* Traces its own hot loop, and prints the first branches and a profile of 100 runs.
 * `hot_loop FILE.dot` also writes the loop's control-flow graph. */
#include <cstrace.h>
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
	KEYS = 64,
	RUNS = 100,
	BRANCHES_SHOWN = 12,
	ROWS = 5,
};

static volatile int longest_move;

__attribute__((noinline)) static void note_move(int distance)
{
	if (distance > longest_move)
		longest_move = distance;
}

/* The first key is less than all the others. */
static void insertion_sort(void *argument)
{
	int *keys = argument;

	for (int next = 1; next < KEYS; next++) {
		int key = keys[next], at = next;

		for (; keys[at - 1] > key; at--)
			keys[at] = keys[at - 1];
		keys[at] = key;
		note_move(next - at);
	}
}

static void check(ssize_t result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", cstrace_error());
}

static void print_first_branches(struct cstrace_trace *trace)
{
	struct cstrace_branch records[BRANCHES_SHOWN];
	ssize_t count = cstrace_read(trace, records, BRANCHES_SHOWN);

	check(count);
	puts("The first branches of the first run");
	for (ssize_t i = 0; i < count; i++) {
		struct cstrace_symbol from, to;
		struct cstrace_line line;

		if (!cstrace_is_branch(&records[i]))
			continue;
		cstrace_symbolise(trace, records[i].from, &from);
		cstrace_symbolise(trace, records[i].to, &to);
		cstrace_source_line(trace, records[i].from, &line);
		printf("  %-11s %-9s %s+0x%02" PRIx64 " -> %s+0x%02" PRIx64 "  %s:%" PRIu32 "\n",
		       cstrace_kind_name(records[i].kind), records[i].taken ? "taken" : "not taken",
		       from.function, from.offset, to.function, to.offset, basename(line.file),
		       line.line);
	}
	putchar('\n');
}

static void write_graph(struct cstrace_profile *profile, const char *path)
{
	FILE *file = fopen(path, "w");

	if (!file)
		err(EXIT_FAILURE, "%s", path);
	check(cstrace_export_graphviz(profile, "insertion_sort", file));
	fclose(file);
}

int main(int argc, char **argv)
{
	struct cstrace *tracer;
	struct cstrace_profile *profile;
	unsigned seed = 1;

	check(cstrace_open(&tracer, NULL));
	check(cstrace_profile_new(&profile));
	for (int run = 0; run < RUNS; run++) {
		struct cstrace_trace *trace;
		int keys[KEYS] = {-1};

		for (int i = 1; i < KEYS; i++)
			keys[i] = rand_r(&seed) % 1000;
		check(cstrace_call(tracer, insertion_sort, keys, &trace));
		if (run == 0)
			print_first_branches(trace);
		check(cstrace_profile_add(profile, trace));
		cstrace_trace_free(trace);
	}
	check(cstrace_profile_report(profile, ROWS, stdout));
	if (argc > 1)
		write_graph(profile, argv[1]);
	cstrace_profile_free(profile);
	cstrace_close(tracer);
	return 0;
}
