/* See compare.h. The best of many turns is the one that other programs disturbed least. */
#include "compare.h"

#include <cstrace.h>
#include <err.h>
#include <math.h>
#include <sys/param.h>
#include <time.h>

enum {
	BATCH = 256,
	TURNS = 25
};

static struct cstrace_trace *trace;
static uint64_t record_count;

static ssize_t checked(ssize_t result)
{
	if (result < 0)
		errx(1, "%s", cstrace_error());
	return result;
}

static uint64_t count_in_c(void)
{
	struct cstrace_branch records[BATCH];
	uint64_t instructions = 0;

	record_count = 0;
	checked(cstrace_rewind(trace));
	for (ssize_t count; (count = checked(cstrace_read(trace, records, BATCH)));) {
		for (ssize_t i = 0; i < count; i++)
			instructions += records[i].instructions;
		record_count += count;
	}
	return instructions;
}

static double seconds_for(uint64_t (*count_instructions)(void), uint64_t expected)
{
	clock_t start = clock();

	if (count_instructions() != expected)
		errx(1, "the binding and C count different instructions");
	return (double)(clock() - start) / CLOCKS_PER_SEC;
}

void compare_with_c(const char *name, const char *path, const char *symfs,
		    uint64_t (*count_instructions)(void))
{
	const struct cstrace_load_options options = {.size = sizeof options, .symfs = symfs};
	double in_c = INFINITY, in_binding = INFINITY;

	checked(cstrace_load(&trace, path, &options));

	uint64_t expected = count_in_c();

	for (int turn = 0; turn < TURNS; turn++) {
		double c = seconds_for(count_in_c, expected);
		double binding = seconds_for(count_instructions, expected);

		in_c = MIN(in_c, c);
		in_binding = MIN(in_binding, binding);
	}
	printf("  %-28s %6.1f M records/s %4.0f%% of C\n", name,
	       (double)record_count / in_binding / 1e6, 100 * in_c / in_binding);
	cstrace_trace_free(trace);
}
