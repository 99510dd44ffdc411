/* Code that comes and goes: libraries, generated code, forks and execs. */
#include "capture/truth_check.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SAVED "/dev/shm/saved.data"

enum {
	STEPS = 100,
	PLUGIN_STEPS = 5,
	CODE_SIZE = 4096,
};

static void run_plugin(void *plugin)
{
	int (*run)(int) = (int (*)(int))dlsym(plugin, "plugin_run");

	run(PLUGIN_STEPS);
}

static int count_calls(struct cstrace_trace *trace, const char *function)
{
	struct cstrace_branch record;
	struct cstrace_symbol symbol;
	int calls = 0;

	for (ssize_t count; (count = cstrace_read(trace, &record, 1));) {
		assert_ok(count);
		assert_not_gap(trace, &record);
		if (record.kind == CSTRACE_CALL && cstrace_symbolise(trace, record.to, &symbol))
			calls += strcmp(symbol.function, function) == 0;
	}
	cstrace_trace_free(trace);
	return calls;
}

static void a_trace_outlives_dlclose(void **state)
{
	struct cstrace *tracer = open_tracer(NULL);
	struct cstrace_trace *first, *second;
	void *plugin = load_library(PLUGIN, RTLD_NOW);

	(void)state;
	assert_ok(cstrace_call(tracer, run_plugin, plugin, &first));
	dlclose(plugin);
	plugin = load_library(VARIANT_PLUGIN, RTLD_NOW);
	assert_ok(cstrace_call(tracer, run_plugin, plugin, &second));
	dlclose(plugin);
	assert_int_equal(count_calls(first, "plugin_step"), PLUGIN_STEPS);
	assert_int_equal(count_calls(second, "plugin_step"), PLUGIN_STEPS);
}

static void filters_follow_a_library_that_moves(void **state)
{
	struct cstrace *tracer = open_tracer(NULL);
	struct cstrace_trace *trace;
	void *plugin = load_library(PLUGIN, RTLD_NOW);

	(void)state;
	assert_ok(cstrace_filter_function(tracer, "plugin_run"));
	dlclose(plugin);
	assert_int_equal(trace_walk(tracer, 1, STEPS).error, -ENODATA);

	void *squatter = mmap(NULL, 256 * KIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	plugin = load_library(VARIANT_PLUGIN, RTLD_NOW);
	assert_ok(cstrace_call(tracer, run_plugin, plugin, &trace));
	assert_int_equal(count_calls(trace, "plugin_step"), PLUGIN_STEPS);
	dlclose(plugin);
	munmap(squatter, 256 * KIB);
}

static void load_run_and_unload(void *path)
{
	void *plugin = load_library(path ? path : PLUGIN, RTLD_NOW);

	run_plugin(plugin);
	dlclose(plugin);
}

static void a_library_that_lives_only_inside_the_region(void **state)
{
	(void)state;
	assert_trace_is_true(open_tracer(NULL), load_run_and_unload, NULL);
}

static bool load_for_another(void *plugin, int index)
{
	(void)index;
	return (*(void **)plugin = dlopen(PLUGIN, RTLD_NOW));
}

static void have_another_thread_load(void *plugin)
{
	count_failures_on_threads(1, load_for_another, plugin);
	run_plugin(*(void **)plugin);
}

static void a_library_that_another_thread_loads(void **state)
{
	struct cstrace_trace *trace;
	void *plugin;

	(void)state;
	assert_ok(cstrace_call(open_tracer(NULL), have_another_thread_load, &plugin, &trace));
	dlclose(plugin);
	assert_int_equal(count_calls(trace, "plugin_step"), PLUGIN_STEPS);
}

static void run_both_plugins(void *unused)
{
	(void)unused;
	load_run_and_unload(PLUGIN);
	load_run_and_unload(VARIANT_PLUGIN);
}

/* It depends on when the sink was flushed whether the two can be told apart. */
static void a_library_that_replaces_another_is_right_or_a_gap(void **state)
{
	struct cstrace_trace *trace;
	struct cstrace_branch record;
	bool has_gap = false;

	(void)state;
	assert_ok(cstrace_call(open_tracer(NULL), run_both_plugins, NULL, &trace));
	while (cstrace_read(trace, &record, 1) == 1) {
		if (record.kind == CSTRACE_GAP)
			assert_contains(cstrace_explain_gap(trace, &record), "dlclose()");
		has_gap |= record.kind == CSTRACE_GAP;
	}
	assert_ok(cstrace_rewind(trace));
	if (has_gap)
		cstrace_trace_free(trace);
	else
		assert_int_equal(count_calls(trace, "plugin_step"), 2 * PLUGIN_STEPS);
}

static void a_stripped_library_with_a_debug_file(void **state)
{
	struct cstrace *tracer = open_tracer(NULL);
	struct cstrace_trace *trace;
	void *plugin = load_library(STRIPPED_PLUGIN, RTLD_NOW);

	(void)state;
	assert_ok(cstrace_filter_function(tracer, "plugin_step"));
	assert_ok(cstrace_call(tracer, run_plugin, plugin, &trace));
	dlclose(plugin);
	assert_int_equal(summarise(trace, 0).branches, PLUGIN_STEPS); /* its returns */
}

void parse(void *seed) __asm__("_ZN6parser5parseEPv");

__attribute__((noinline)) void parse(void *seed)
{
	*(uint64_t *)seed = walk(1, STEPS);
}

static void a_cplusplus_name(void **state)
{
	struct cstrace *tracer = open_tracer(NULL);
	struct cstrace_trace *trace;
	uint64_t seed;

	(void)state;
	assert_ok(cstrace_filter_function(tracer, "parser::parse"));
	assert_ok(cstrace_call(tracer, parse, &seed, &trace));
	assert_int_equal(summarise(trace, 1).branches, 2); /* the call and the return */
}

static struct cstrace *generating_tracer;
static uint32_t *generated;

/* Writes a loop of `rounds`, whose branch lies after so many NOPs. */
static void generate(uint32_t rounds, size_t nops)
{
	const uint32_t move_to_w0 = 0x52800000, nop = 0xd503201f, decrement_w0 = 0x71000400,
		       branch_back_unless_zero = 0x54ffffe1, ret = 0xd65f03c0;
	uint32_t *at = generated;

	*at++ = move_to_w0 | rounds << 5;
	while (nops--)
		*at++ = nop;
	*at++ = decrement_w0;
	*at++ = branch_back_unless_zero;
	*at++ = ret;
	__builtin___clear_cache((char *)generated, (char *)at);
}

static void run_generated(void *unused)
{
	((void (*)(void *))generated)(unused);
}

static void generate_and_run_thrice(void *unused)
{
	for (uint32_t version = 1; version <= 3; version++) {
		generate(10 * version, version);
		cstrace_add_code(generating_tracer, generated, CODE_SIZE, "jitted");
		run_generated(unused);
	}
}

static bool is_generated(uint64_t address)
{
	return address - (uintptr_t)generated < CODE_SIZE;
}

static void generated_code(void **state)
{
	struct cstrace *tracer = generating_tracer = open_tracer(NULL);
	struct cstrace_trace *trace;

	(void)state;
	generated = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	generate(7, 0);
	assert_ok(cstrace_call(tracer, run_generated, NULL, &trace));
	assert_gap(summarise(trace, 0), CSTRACE_GAP_NO_CODE, "generated code");

	assert_ok(cstrace_add_code(tracer, generated, CODE_SIZE, "jitted"));
	assert_ok(cstrace_filter_function(tracer, "jitted"));
	assert_int_equal(assert_trace_is_true(tracer, run_generated, is_generated), 7 + 1);
	assert_int_equal(assert_trace_is_true(tracer, generate_and_run_thrice, is_generated),
			 60 + 3);
	assert_int_equal(assert_trace_is_true(tracer, run_generated, is_generated), 30 + 1);
	munmap(generated, CODE_SIZE);
}

static void walk_on_two_cpus(void *seed)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		move_to_cpu(cpu);
		*(uint64_t *)seed = walk(*(uint64_t *)seed, STEPS);
	}
}

static void a_saved_trace_reads_the_same_here_and_in_perf(void **state)
{
	struct cstrace_trace *live, *loaded;
	uint64_t seed = 1;
	int dispatches = 0;
	char line[256];

	(void)state;
	assert_ok(cstrace_call(open_for_walk(NULL), walk_on_two_cpus, &seed, &live));
	assert_ok(cstrace_save(live, SAVED));
	assert_ok(cstrace_load(&loaded, SAVED, NULL));
	assert_ok(cstrace_rewind(live));

	struct records before = read_all(live), after = read_all(loaded);

	assert_int_equal(after.count, before.count);
	assert_memory_equal(after.at, before.at, before.count * sizeof *before.at);
	free(before.at);
	free(after.at);
	cstrace_trace_free(live);
	cstrace_trace_free(loaded);

	/* perf lists only taken branches. Each step has one from the dispatch. */
	FILE *perf = popen("perf script -i " SAVED " --itrace=b -F ip", "r");

	assert_non_null(perf);
	while (fgets(line, sizeof line, perf))
		dispatches += strtoull(line, NULL, 16) == (uintptr_t)walk_dispatch;
	assert_int_equal(pclose(perf), 0);
	assert_int_equal(dispatches, 2 * STEPS);
	unlink(SAVED);
}

static bool is_in_no_region(void *tracer, int index)
{
	(void)index;
	walk(2, STEPS);
	return cstrace_end(tracer, NULL) == -EINVAL;
}

static bool trace_and_close(void *tracer, int index)
{
	bool succeeded = is_whole_walk(trace_walk(tracer, index, STEPS), STEPS);

	cstrace_close(tracer);
	return succeeded;
}

static void a_fork_leaves_the_region_to_the_parent(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	struct cstrace_trace *trace;

	(void)state;
	assert_ok(cstrace_begin(tracer));

	uint64_t seed = walk(1, STEPS);

	assert_int_equal(wait_for(start_child(is_in_no_region, tracer, 0)), 0);

	pid_t child = start_child(trace_and_close, tracer, 3);

	walk(seed, STEPS);
	assert_ok(cstrace_end(tracer, &trace));
	assert_true(is_whole_walk(summarise(trace, 1), 2 * STEPS));
	assert_int_equal(wait_for(child), 0);
}

static bool exec_inside_a_region(void *tracer, int index)
{
	(void)index;
	if (cstrace_begin(tracer) == 0)
		execl("/proc/self/exe", "test", "--after-exec", NULL);
	return false;
}

/* An event or a turn that came through the exec would stand in the way. */
static bool trace_after_exec(void)
{
	struct cstrace *tracer;

	return cstrace_open(&tracer, OPTIONS(.flags = CSTRACE_NO_WAIT)) == 0 &&
	       trace_and_close(tracer, 1);
}

static void exec_leaves_nothing_behind(void **state)
{
	(void)state;
	assert_int_equal(wait_for(start_child(exec_inside_a_region, open_for_walk(NULL), 0)), 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		board_test(a_trace_outlives_dlclose),
		board_test(filters_follow_a_library_that_moves),
		board_test(a_library_that_lives_only_inside_the_region),
		board_test(a_library_that_another_thread_loads),
		board_test(a_library_that_replaces_another_is_right_or_a_gap),
		board_test(a_stripped_library_with_a_debug_file),
		board_test(a_cplusplus_name),
		board_test(generated_code),
		board_test(a_saved_trace_reads_the_same_here_and_in_perf),
		board_test(a_fork_leaves_the_region_to_the_parent),
		board_test(exec_leaves_nothing_behind),
	};

	if (argc > 1 && strcmp(argv[1], "--after-exec") == 0)
		return !trace_after_exec();
	return run_tests_on_board(tests);
}
