/* cstrace_coverage(), held against the records of the same run.
 *
 *	test_decode_coverage [SEEDS [FIRST_SEED [TEST_PATTERN]]] */
#include "decode/program.h"
#include "image/private.h"
#include "notation.h"
#include "trial.h"

#include <cstrace/coverage.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
	SMALL_MAP = 1000,
	LARGE_MAP = 1 << 17,
	SIZES_TRIED = 30,
	FIRST_COUNTER = 77, /* which must be left alone */
};

static const struct delivery whole = {.batch_size = 256};

/* The caller frees the map. */
static uint8_t *cover(struct cstrace_trace *trace, size_t size, int expected_status)
{
	uint8_t *map = calloc(size, 1);

	map[0] = FIRST_COUNTER;
	assert_int_equal(cstrace_rewind(trace), 0);
	assert_int_equal(cstrace_coverage(trace, map, size), expected_status);
	assert_int_equal(map[0], FIRST_COUNTER);
	return map;
}

/* How many counters hold each value above 0. */
struct histogram {
	size_t with_count[UINT8_MAX + 1];
};

static struct histogram histogram_of_coverage(struct cstrace_trace *trace, size_t size, int status)
{
	struct histogram histogram = {0};
	uint8_t *map = cover(trace, size, status);

	for (size_t i = 1; i < size; i++)
		if (map[i])
			histogram.with_count[map[i]]++;
	free(map);
	return histogram;
}

struct edge {
	uint64_t from, to;
};

static int compare_edges(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct edge));
}

/* All targets outside the filter are one. */
static struct histogram histogram_of_records(const struct trial *trial)
{
	LIST(struct edge) edges = {0};
	struct histogram histogram = {0};

	for (size_t i = 0; i < trial->expected.count; i++) {
		const struct cstrace_branch *record = &trial->expected.items[i];
		uint64_t to = ranges_admit(&trial->request.filter, record->to) ? record->to : 0;

		if (cstrace_is_branch(record))
			MUST_APPEND(edges, (struct edge){record->from, to});
	}
	if (edges.count)
		qsort(edges.items, edges.count, sizeof(struct edge), compare_edges);
	for (size_t start = 0, end = 1; start < edges.count; start = end++) {
		while (end < edges.count && !compare_edges(&edges.items[start], &edges.items[end]))
			end++;
		histogram.with_count[MIN(end - start, UINT8_MAX)]++;
	}
	free(edges.items);
	return histogram;
}

static struct cstrace_trace *open_trial(struct trial *trial)
{
	encode(trial);
	return open_sample_source(&trial->trace.sample, &trial->request, &whole);
}

/* Edges may collide in a map, but not in maps of every size. */
static void each_edge_has_a_counter_with_its_count(struct trial *trial)
{
	run_program(trial);
	if (once_in(&trial->dice, 2))
		choose_filter(trial);

	struct cstrace_trace *trace = open_trial(trial);
	struct histogram expected = histogram_of_records(trial);
	bool equal = false;

	for (size_t i = 1; i <= SIZES_TRIED && !equal; i++) {
		struct histogram actual = histogram_of_coverage(trace, i * LARGE_MAP, 0);

		equal = !memcmp(&actual, &expected, sizeof(actual));
	}
	cstrace_trace_free(trace);
	if (!equal)
		FAIL_TRIAL(trial, "no map of %d sizes has the counts of the edges", SIZES_TRIED);
}

static void require_same_map(const struct trial *trial, struct cstrace_trace *trace,
			     const uint8_t *expected, const char *circumstance)
{
	uint8_t *map = cover(trace, SMALL_MAP, 0);
	bool equal = !memcmp(map, expected, SMALL_MAP);

	free(map);
	if (!equal)
		FAIL_TRIAL(trial, "the map differs %s", circumstance);
}

static void the_map_depends_on_the_path_alone(struct trial *trial)
{
	bool filtered = once_in(&trial->dice, 2);

	run_program(trial);
	if (filtered)
		choose_filter(trial);

	struct cstrace_trace *trace = open_trial(trial);
	uint8_t *cold = cover(trace, SMALL_MAP, 0);

	require_same_map(trial, trace, cold, "with a warm cache");
	free(cover(trace, SMALL_MAP + 1, 0));
	assert_int_equal(cstrace_rewind(trace), 0);
	assert_int_equal(read_records(trace, &whole, &trial->actual), 0);
	compare(trial);
	require_same_map(trial, trace, cold, "after another size, and records");
	cstrace_trace_free(trace);

	generated_free(&trial->trace);
	trial->encoding = any_encoding(trial->machine, &trial->dice);
	if (filtered)
		choose_hardware_filter(trial);
	generate(&trial->trace, &trial->toy, &trial->encoding);
	trace = open_sample_source(&trial->trace.sample, &trial->request, &whole);
	require_same_map(trial, trace, cold, "under another encoding");
	cstrace_trace_free(trace);
	free(cold);
}

struct script {
	case_list cases;
	struct cstrace_trace *trace;
};

static struct script open_script(const char *text)
{
	struct script script = {0};
	char *copy = strdup(text);

	read_cases(&script.cases, copy, __FILE__);
	free(copy);
	script.trace = open_sample_source(&script.cases.items->sample, &script.cases.items->request,
					  &whole);
	return script;
}

static void close_script(struct script *script)
{
	cstrace_trace_free(script->trace);
	free_cases(&script->cases);
}

static void assert_branches_counted(struct script *script, int status, size_t expected)
{
	struct histogram histogram = histogram_of_coverage(script->trace, LARGE_MAP, status);
	size_t total = 0;

	for (size_t count = 1; count <= UINT8_MAX; count++)
		total += count * histogram.with_count[count];
	assert_int_equal(total, expected);
	close_script(script);
}

static void retries_of_a_store_exclusive_are_not_counted(void **state)
{
	struct script script = open_script(
		"case  ldaxr, cmp, b.ne, stlxr, cbnz, and then an ordinary loop\n"
		"unit  etm4\n"
		"code  1000: opcode 885ffc20, op, b.ne 1014, opcode 8802fc23, cbnz 1000\n"
		"      1014: op, b.ne 1014\n"
		"trace start 1000, atoms NENENNEEN\n");

	(void)state;
	assert_branches_counted(&script, 0, 3);
}

static void branches_of_plts_and_of_the_loader_are_not_counted(void **state)
{
	struct script script =
		open_script("case  a first call, which is bound on the way, and a second\n"
			    "unit  etm4\n"
			    "code  1000: bl 1008, b 1000, 1008: br, b 1010, br\n"
			    "      5000: cbz 5004, br\n"
			    "      7000: ret\n"
			    "trace start 1000, atoms EE, address 100c, atoms EE, address 5000\n"
			    "      atoms EE, address 7000, atoms E, address 1004\n"
			    "      atoms EEE, address 7000, atoms E, address 1004\n");
	const struct space *space = program_space(sample_source_program(script.trace));
	struct image *executable = space_find(space, 0x1000)->image;

	(void)state;
	executable->plts[executable->plt_count++] = (struct address_range){0x8, 0x14};
	space_find(space, 0x5000)->image->is_loader = true;
	assert_branches_counted(&script, 0, 5); /* two calls, two returns and the jump */
}

static void a_gap_is_an_error_and_the_rest_is_counted(void **state)
{
	struct script script =
		open_script("case  overflow\n"
			    "unit  etm4\n"
			    "code  1000: b 1000\n"
			    "trace start 1000, atoms EE, overflow, start 1000, atoms EEE\n");

	(void)state;
	assert_branches_counted(&script, -EIO, 5);
	assert_contains(cstrace_error(), "overflow");
}

static void a_region_that_never_enters_its_filter_says_so(void **state)
{
	struct script script = open_script("case   empty region\n"
					   "unit   etm4\n"
					   "filter 1000-1004\n"
					   "stubs  9000-9008 start=9000 end=9004\n"
					   "code   9000: b 9004, b 9004\n"
					   "trace  start 9000, atoms EE\n");
	struct cstrace_branch record;

	(void)state;
	assert_int_equal(cstrace_read(script.trace, &record, 1), -ENODATA);
	assert_branches_counted(&script, -ENODATA, 0);
}

static void a_trace_that_has_been_read_must_be_rewound(void **state)
{
	struct script script = open_script("case  a loop\n"
					   "unit  etm4\n"
					   "code  1000: b 1000\n"
					   "trace start 1000, atoms EEE\n");
	struct cstrace_branch record;
	uint8_t map[SMALL_MAP] = {0};

	(void)state;
	assert_int_equal(cstrace_read(script.trace, &record, 1), 1);
	assert_int_equal(cstrace_coverage(script.trace, map, sizeof map), -EINVAL);
	assert_contains(cstrace_error(), "cstrace_rewind");
	assert_branches_counted(&script, 0, 3);
}

static void a_map_needs_two_counters(void **state)
{
	struct script script = open_script("case nothing\nunit etm4\n");

	(void)state;
	free(cover(script.trace, 1, -EINVAL));
	close_script(&script);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		PROPERTY(each_edge_has_a_counter_with_its_count),
		PROPERTY(the_map_depends_on_the_path_alone),
		cmocka_unit_test(retries_of_a_store_exclusive_are_not_counted),
		cmocka_unit_test(branches_of_plts_and_of_the_loader_are_not_counted),
		cmocka_unit_test(a_gap_is_an_error_and_the_rest_is_counted),
		cmocka_unit_test(a_region_that_never_enters_its_filter_says_so),
		cmocka_unit_test(a_trace_that_has_been_read_must_be_rewound),
		cmocka_unit_test(a_map_needs_two_counters),
	};

	read_trial_arguments(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
