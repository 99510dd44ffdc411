/* The best of many turns is the one that other programs disturbed least. */
#include "compare.h"

#include "reading.h"

#include <math.h>
#include <sys/param.h>
#include <time.h>

enum {
	TURNS = 25
};

static struct cstrace_trace *trace;

static uint64_t count_in_c(void)
{
	return read_all(trace).instructions;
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
	double in_c = INFINITY, in_binding = INFINITY;

	trace = load_trace(path, symfs);

	struct totals totals = read_all(trace);

	for (int turn = 0; turn < TURNS; turn++) {
		double c = seconds_for(count_in_c, totals.instructions);
		double binding = seconds_for(count_instructions, totals.instructions);

		in_c = MIN(in_c, c);
		in_binding = MIN(in_binding, binding);
	}
	printf("  %-28s %6.1f M records/s %4.0f%% of C\n", name,
	       (double)totals.records / in_binding / 1e6, 100 * in_c / in_binding);
	cstrace_trace_free(trace);
}
