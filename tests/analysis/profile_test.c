/* Profiles of live regions, against the emulator's own record and known call stacks. */
#include "analysis/subjects.h"
#include "analysis/support.h"
#include "common/tracer_options.h"
#include "common/truth_entry.h"

#include <pthread.h>

enum {
	MOST_TRUTH = 100000,
	REGIONS = 3,
};

static struct cstrace *tracer, *plain_tracer;
static struct cstrace_profile *profile;

/* Tests without options share a tracer, and so its symbols, which are slow to read on the board. */
static int open_profile(void **state)
{
	const struct cstrace_options *options = *state;

	if (!plain_tracer)
		assert_ok(cstrace_open(&plain_tracer, NULL));
	tracer = plain_tracer;
	if (options)
		assert_ok(cstrace_open(&tracer, options));
	cstrace_clear_filters(tracer);
	assert_ok(cstrace_profile_new(&profile));
	return 0;
}

static int close_profile(void **state)
{
	cstrace_profile_free(profile);
	if (*state)
		cstrace_close(tracer);
	return 0;
}

static struct cstrace_trace *trace_of(void (*function)(void))
{
	struct cstrace_trace *trace;

	assert_ok(cstrace_call(tracer, (void (*)(void *))function, NULL, &trace));
	return trace;
}

static const struct cstrace_counts *add(void (*function)(void))
{
	struct cstrace_trace *trace = trace_of(function);
	const struct cstrace_counts *counts;

	assert_ok(cstrace_profile_add(profile, trace));
	cstrace_trace_free(trace);
	assert_ok(cstrace_profile_counts(profile, &counts));
	assert_int_equal(counts->gaps, 0);
	return counts;
}

static const struct cstrace_function_counts *row_of(const struct cstrace_counts *counts,
						    const char *name)
{
	for (size_t i = 0; i < counts->function_count; i++)
		if (strcmp(counts->functions[i].place.function, name) == 0)
			return &counts->functions[i];
	fail_msg("%s is not in the profile", name);
	return counts->functions;
}

__attribute__((noinline)) static void mixture(void)
{
	char text[40];

	by_callback();
	by_longjmp();
	by_signal();
	ping(20);
	nested_loops(3, 7);
	snprintf(text, sizeof text, "%d %g", recurses(9), 2.5);
	allocates();
}

__attribute__((noinline)) static void watched_mixture(void)
{
	board_truth_start();
	mixture();
	board_truth_stop();
}

/* A run of instructions that the emulator recorded, in link addresses. */
struct true_run {
	struct cstrace_symbol last;
	uint64_t start, end;
	struct board_branch branch;
	const char *callee; /* the function whose entry it reaches from elsewhere */
};

static struct true_run true_runs[MOST_TRUTH];
static size_t true_run_count;

static void read_truth(struct cstrace_trace *trace)
{
	for (struct board_branch branch; board_truth_read(&branch, 1);) {
		struct true_run *run = &true_runs[true_run_count++];
		struct cstrace_symbol to;

		assert_true(true_run_count < MOST_TRUTH);
		cstrace_symbolise(trace, entry_end(&branch) - INSTRUCTION_SIZE, &run->last);
		run->end = run->last.link_address + INSTRUCTION_SIZE;
		run->start = run->end - INSTRUCTION_SIZE * branch.instructions;
		run->branch = branch;

		bool is_call = branch.kind == BOARD_CALL || branch.kind == BOARD_INDIRECT_CALL;
		bool is_entry = cstrace_symbolise(trace, branch.to, &to) && !to.offset;

		run->callee = is_entry && (is_call || to.function != run->last.function)
				      ? to.function
				      : "";
	}
}

static bool is_watched(const struct cstrace_place *place)
{
	return strcmp(place->function, "watched_mixture") != 0;
}

static uint64_t true_count(const struct cstrace_place *place, uint64_t offset, bool only_taken)
{
	uint64_t address = place->link_address + offset, count = 0;

	for (const struct true_run *run = true_runs; run < true_runs + true_run_count; run++)
		if (address >= run->start && address < run->end &&
		    strcmp(run->last.module, place->module) == 0)
			count += !only_taken || run->branch.taken;
	return count;
}

static void check_blocks(const struct cstrace_counts *counts)
{
	uint64_t total = 0;

	for (size_t i = 0; i < counts->block_count; i++) {
		const struct cstrace_block_counts *block = &counts->blocks[i];

		if (!is_watched(&block->place))
			continue;
		assert_int_equal(block->executions, true_count(&block->place, 0, false));
		assert_int_equal(block->executions,
				 true_count(&block->place, block->size - INSTRUCTION_SIZE, false));
		total += block->executions * block->instructions;
	}
	for (size_t i = 0; i < counts->conditional_count; i++) {
		const struct cstrace_branch_counts *branch = &counts->conditionals[i];

		assert_int_equal(branch->taken, true_count(&branch->place, 0, true));
		assert_int_equal(branch->taken + branch->not_taken,
				 true_count(&branch->place, 0, false));
	}
	assert_int_equal(total, row_of(counts, "mixture")->inclusive_instructions);
}

static void check_function(const struct cstrace_counts *counts, const char *name)
{
	uint64_t instructions = 0, calls = 0;

	for (const struct true_run *run = true_runs; run < true_runs + true_run_count; run++) {
		instructions +=
			strcmp(run->last.function, name) == 0 ? run->branch.instructions : 0;
		calls += strcmp(run->callee, name) == 0;
	}
	assert_int_equal(row_of(counts, name)->exclusive_instructions, instructions);
	assert_int_equal(row_of(counts, name)->calls, calls);
}

static void counts_equal_the_emulators(void **state)
{
	static const char *const names[] = {"mixture", "compares", "handles",	  "ping",
					    "pong",    "leaf",	   "recurses",	  "by_longjmp",
					    "malloc",  "qsort_r",  "snprintf@plt"};
	const struct cstrace_counts *counts;
	struct cstrace_trace *traces[REGIONS];
	uint64_t instructions = 0;

	(void)state;
	if (!board_present())
		skip();
	for (size_t i = 0; i < REGIONS; i++) {
		traces[i] = trace_of(watched_mixture);
		assert_ok(cstrace_profile_add(profile, traces[i]));
		read_truth(traces[i]);
	}
	for (size_t i = 0; i < true_run_count; i++)
		if (strcmp(true_runs[i].last.function, "watched_mixture") != 0)
			instructions += true_runs[i].branch.instructions;
	assert_ok(cstrace_profile_counts(profile, &counts));
	assert_int_equal(row_of(counts, "mixture")->inclusive_instructions, instructions);
	check_blocks(counts);
	for (size_t i = 0; i < sizeof names / sizeof *names; i++)
		check_function(counts, names[i]);
	for (size_t i = 0; i < REGIONS; i++)
		cstrace_trace_free(traces[i]);
}

static void four_by_nine(void)
{
	nested_loops(4, 9);
}

static void loops_have_their_trip_counts(void **state)
{
	(void)state;
	add(four_by_nine);

	const struct cstrace_counts *counts = add(four_by_nine);

	assert_int_equal(counts->loop_count, 2);
	assert_int_equal(counts->loops[0].entries, 2 * 4);
	assert_int_equal(counts->loops[0].iterations, 2 * 4 * 9);
	assert_int_equal(counts->loops[1].entries, 2);
	assert_int_equal(counts->loops[1].iterations, 2 * 4);
}

static void past_recursion(void)
{
	by_longjmp_past_recursion(2);
}

/* Every stack that ends in leaf() must be the one given. */
static void check_stack_of_leaf(void (*function)(void), const char *stack)
{
	size_t found = 0;

	cstrace_profile_free(profile);
	assert_ok(cstrace_profile_new(&profile));
	add(function);

	char *text = folded_stacks(profile), *rest = text;

	for (char *line; (line = strsep(&rest, "\n"));) {
		if (!strstr(line, "leaf "))
			continue;
		*strrchr(line, ' ') = '\0';
		assert_string_equal(line, stack);
		found++;
	}
	assert_int_equal(found, 1);
	free(text);
}

static void assert_some_stack_has(const char *part)
{
	char *text = folded_stacks(profile);

	assert_contains(text, part);
	free(text);
}

static void check_stacks(void)
{
	check_stack_of_leaf(by_longjmp, "by_longjmp;leaf");
	assert_some_stack_has("by_longjmp;calls_jumps;jumps ");
	check_stack_of_leaf(past_recursion, "past_recursion;by_longjmp_past_recursion;leaf");
	check_stack_of_leaf(by_signal, "by_signal;leaf");
	assert_some_stack_has(";handles;store ");
	check_stack_of_leaf(by_siglongjmp, "by_siglongjmp;leaf");
	check_stack_of_leaf(by_exception, "by_exception;leaf");
	check_stack_of_leaf(by_callback, "by_callback;leaf");
	assert_some_stack_has(";compares;store ");
}

static void stacks_survive_odd_control_flow(void **state)
{
	(void)state;
	check_stacks();
}

static void stacks_survive_the_edge_of_a_module(void **state)
{
	(void)state;
	assert_ok(cstrace_filter_module(tracer, program_invocation_short_name));
	check_stacks();
	assert_some_stack_has("by_callback;qsort;compares;store ");
}

static void stacks_survive_the_edges_of_functions(void **state)
{
	static const char *const names[] = {
		"leaf",		  "store",	   "jumps",
		"calls_jumps",	  "handles",	   "compares",
		"past_recursion", "by_longjmp",	   "by_longjmp_past_recursion",
		"by_signal",	  "by_siglongjmp", "by_exception",
		"by_callback",
	};

	(void)state;
	for (size_t i = 0; i < sizeof names / sizeof *names; i++)
		assert_ok(cstrace_filter_function(tracer, names[i]));
	check_stacks();
}

static void goes_deep(void)
{
	ping(2000);
	recurses(2000);
	__asm__ volatile("nop");
}

static void endless_tail_calls_and_deep_recursion_stay_small(void **state)
{
	const struct cstrace_counts *counts = add(goes_deep);
	const struct cstrace_function_counts *recursive = row_of(counts, "recurses");
	char *text = folded_stacks(profile);

	(void)state;
	assert_int_equal(row_of(counts, "pong")->calls, 2000);
	assert_contains(text, "goes_deep;ping;pong ");
	assert_null(strstr(text, "pong;"));
	assert_int_equal(recursive->calls, 2001);
	assert_int_equal(recursive->inclusive_instructions, recursive->exclusive_instructions);
	assert_in_range(strlen(text), 1, 1 << 20);
	free(text);
}

static void a_long_chain_of_tail_calls_stops_growing(void **state)
{
	const struct cstrace_counts *counts = add(rung_0);
	char *text = folded_stacks(profile);
	size_t depth = 0, deepest = 0;

	(void)state;
	for (const char *at = text; *at; at++) {
		depth = *at == '\n' ? 0 : depth + (*at == ';');
		deepest = depth > deepest ? depth : deepest;
	}
	assert_int_equal(deepest + 1, 256);
	assert_int_equal(row_of(counts, "rung_0")->inclusive_instructions, 2000);
	assert_int_equal(row_of(counts, "rung_last")->calls, 1);
	assert_int_equal(row_of(counts, "rung_last")->exclusive_instructions, 1);
	free(text);
}

static void cycles_go_to_functions(void **state)
{
	const struct cstrace_counts *counts = add(goes_deep);

	(void)state;
	assert_true(counts->cycles > 0);
	assert_int_equal(row_of(counts, "goes_deep")->inclusive_cycles, counts->cycles);
	assert_true(row_of(counts, "recurses")->exclusive_cycles >
		    row_of(counts, "goes_deep")->exclusive_cycles);
}

static void *in_thread(void *unused)
{
	nested_loops(5, 200);
	return unused;
}

static void two_threads(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, in_thread, NULL);
	nested_loops(3, 200);
	pthread_join(thread, NULL);
}

static void threads_keep_their_own_stacks(void **state)
{
	(void)state;
	assert_ok(cstrace_filter_module(tracer, program_invocation_short_name));
	assert_int_equal(row_of(add(two_threads), "leaf")->calls, 1600);
	assert_some_stack_has("\nin_thread;nested_loops;leaf 2000\n");
	assert_some_stack_has("two_threads;nested_loops;leaf 1200\n");
}

#define profile_test(test, options)                                                                \
	cmocka_unit_test_prestate_setup_teardown(test, open_profile, close_profile, options)

int main(void)
{
	const struct CMUnitTest tests[] = {
		profile_test(counts_equal_the_emulators, NULL),
		profile_test(loops_have_their_trip_counts, NULL),
		profile_test(stacks_survive_odd_control_flow, NULL),
		profile_test(stacks_survive_the_edge_of_a_module, NULL),
		profile_test(stacks_survive_the_edges_of_functions, NULL),
		profile_test(endless_tail_calls_and_deep_recursion_stay_small, NULL),
		profile_test(a_long_chain_of_tail_calls_stops_growing, NULL),
		profile_test(cycles_go_to_functions, OPTIONS(.flags = CSTRACE_CYCLE_COUNTS)),
		profile_test(threads_keep_their_own_stacks,
			     OPTIONS(.flags = CSTRACE_ALL_THREADS | CSTRACE_ALLOW_ONE_CPU)),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
