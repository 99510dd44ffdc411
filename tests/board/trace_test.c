/* The board's trace, captured by Linux's driver and decoded by OpenCSD, is what QEMU executed. */
#include <stdio.h>
#include <unistd.h>

#include "decode.h"
#include "sequences.h"
#include "truth.h"
#include "workload.h"

#define SEEDS 6
#define MOST_ENTRIES 65536
#define DEFAULT_CYCLE_THRESHOLD 256

enum exception_type {
	CALL = 2,
	TRAP = 3,
	BREAKPOINT = 6,
	INSTRUCTION_FAULT = 11,
	DATA_FAULT = 12,
	IRQ = 14
};

static struct path executed;
static uint64_t stop_mark;

static void read_truth(void)
{
	static struct board_branch entries[MOST_ENTRIES];
	size_t count = board_truth_read(entries, MOST_ENTRIES);

	assert_int_equal(entries[count - 1].kind, BOARD_STOP);
	stop_mark = entries[count - 1].from;
	executed.count = 0;
	for (const struct board_branch *entry = entries; entry < entries + count; entry++)
		add_steps(&executed, entry_start(entry), entry_end(entry),
			  entry->kind == BOARD_CONDITIONAL && !entry->taken);
}

static struct decoded *trace(const struct request *request)
{
	const struct capture *capture = capture_call(request);

	assert_false(capture->truncated);
	read_truth();
	return decode(capture, request->options);
}

static void keep_within(struct path *path, const char *start, const char *end)
{
	size_t kept = 0;

	for (size_t i = 0; i < path->count; i++)
		if (path->steps[i] >= (uintptr_t)start && path->steps[i] < (uintptr_t)end)
			path->steps[kept++] = path->steps[i];
	path->count = kept;
}

/* An unfiltered trace also holds the way from the ioctl to the start mark, and on to the next. */
static void assert_holds_truth(const struct path *path)
{
	size_t first = 0;

	while (first < path->count && path->steps[first] != executed.steps[0])
		first++;
	for (size_t i = 0; i < executed.count && first + i < path->count; i++)
		if (path->steps[first + i] != executed.steps[i])
			fail_msg("step %zu is %#lx, not %#lx", i, path->steps[first + i],
				 executed.steps[i]);
	assert_true(first + executed.count < path->count);
	assert_int_equal(path->steps[first + executed.count], stop_mark);
}

static struct decoded *trace_exactly(void (*function)(void), uint64_t options)
{
	struct decoded *decoded =
		trace(&(struct request){.function = function, .options = options});

	assert_holds_truth(&decoded->path);
	return decoded;
}

static char *range_filter(const void *start, const void *end)
{
	static char filter[64];

	snprintf(filter, sizeof(filter), "filter %p/%#tx", start,
		 (const char *)end - (const char *)start);
	return filter;
}

static int reset_board(void **state)
{
	(void)state;
	board_set_seed(1);
	board_set_edges(BOARD_EDGES_BY_SEED);
	board_set_overflow(0);
	move_to_cpu(0);
	return 0;
}

static void every_seed_decodes_to_the_truth(void **state)
{
	unsigned habits[HABITS] = {0};

	(void)state;
	board_set_seed(0);
	assert_memory_equal(trace_exactly(varied_work, 0)->habits, habits, sizeof(habits));
	/* Some habits need a sync to fall in the right place, so go on until all are seen. */
	for (int seed = 1, seen = 0; seed <= SEEDS || seen < HABITS; seed++) {
		assert_true(seed < 20 * SEEDS);
		board_set_seed(seed);
		const struct decoded *decoded = trace_exactly(migrating_work, 0);

		for (int habit = 0; habit < HABITS; habit++) {
			seen += decoded->habits[habit] && !habits[habit];
			habits[habit] += decoded->habits[habit];
		}
	}
}

static void filtered_trace_holds_all_that_is_inside(void **state)
{
	struct request request = {.function = varied_work,
				  .filter = range_filter(__start_inner_work, __stop_inner_work)};

	(void)state;
	for (int seed = 0; seed < SEEDS; seed++) {
		board_set_seed(seed);
		request.options = seed < SEEDS / 2 ? 0 : RETURN_STACK;
		struct path *path = &trace(&request)->path;

		assert_true(path->count < executed.count / 2);
		keep_within(path, __start_inner_work, __stop_inner_work);
		keep_within(&executed, __start_inner_work, __stop_inner_work);
		assert_true(executed.count > 1000);
		assert_int_equal(path->count, executed.count);
		assert_memory_equal(path->steps, executed.steps,
				    path->count * sizeof(*path->steps));
	}
}

static void edges_are_exact_or_whole_blocks(void **state)
{
	struct request request = {
		.function = straight_line,
		.filter = range_filter(straight_line_middle, straight_line_middle + 1)};

	(void)state;
	board_set_seed(0);
	board_set_edges(BOARD_EDGES_EXACT);
	const struct decoded *decoded = trace(&request);

	assert_int_equal(decoded->path.count, 3);
	assert_int_equal(decoded->path.steps[0], (uintptr_t)straight_line_middle);
	/* The return leaves the filter, and still gives its target. */
	assert_true(decoded->addresses >= 2);

	board_set_edges(BOARD_EDGES_BLOCK);
	decoded = trace(&request);
	assert_int_equal(decoded->path.count, 5);
	assert_int_equal(decoded->path.steps[0], (uintptr_t)straight_line);
}

static void start_and_stop_points_bound_the_trace(void **state)
{
	char filter[64];

	(void)state;
	snprintf(filter, sizeof(filter), "start %p,stop %p", (void *)every_kind, (void *)store_to);
	const struct path *path =
		&trace(&(struct request){.function = varied_work, .filter = filter})->path;

	assert_in_range(path->count, 12, 40);
	assert_int_equal(path->steps[0], (uintptr_t)every_kind);
	assert_in_range(path->steps[path->count - 1], (uintptr_t)store_to, (uintptr_t)trap_twice);
}

static void long_loop(void)
{
	count_down(50000);
}

static void assert_exception(void (*function)(void), enum exception_type type, const void *code,
			     int instruction)
{
	assert_int_equal(trace_exactly(function, 0)->last_exception_at[type],
			 (uintptr_t)code + instruction * INSTRUCTION_SIZE);
}

static void exceptions_have_their_types_and_return_addresses(void **state)
{
	struct request request = {.function = every_kind,
				  .filter = range_filter(every_kind, store_to)};

	(void)state;
	assert_int_equal(trace(&request)->last_exception_at[CALL],
			 (uintptr_t)every_kind + 10 * INSTRUCTION_SIZE);
	assert_exception(every_kind, TRAP, every_kind, 10);
	step_over_traps();
	assert_exception(trap_twice, BREAKPOINT, trap_twice, 0);
	assert_exception(trap_twice, TRAP, trap_twice, 1);
	assert_exception(touch_new_page, DATA_FAULT, store_to, 1);
	assert_exception(call_unmapped_code, INSTRUCTION_FAULT, far_away, 0);
	for (int tries = 0; !trace_exactly(long_loop, 0)->last_exception_at[IRQ]; tries++)
		assert_true(tries < 100);
}

static void return_stack_and_broadcast_change_only_the_addresses(void **state)
{
	(void)state;
	for (int seed = 1; seed <= SEEDS / 2; seed++) {
		board_set_seed(seed);
		unsigned plain = trace_exactly(varied_work, 0)->addresses;

		assert_true(trace_exactly(varied_work, RETURN_STACK)->addresses < plain / 3 * 2);
		assert_true(trace_exactly(varied_work, BRANCH_BROADCAST)->addresses >
			    plain / 4 * 5);
	}
}

static void time_cycles_and_context_ids_arrive(void **state)
{
	(void)state;
	for (int seed = 1; seed <= SEEDS / 2; seed++) {
		board_set_seed(seed);
		const struct capture *capture = capture_call(
			&(struct request){.function = migrating_work,
					  .options = TIMESTAMPS | CYCLE_COUNTS | CONTEXT_ID_1});
		const struct decoded *decoded =
			decode(capture, TIMESTAMPS | CYCLE_COUNTS | CONTEXT_ID_1);

		read_truth();
		assert_holds_truth(&decoded->path);
		assert_true(decoded->timestamps > 100);
		assert_int_equal(decoded->context_id, gettid());
		/* The end of each chunk leaves less than a threshold's worth uncounted. */
		assert_true(decoded->cycles <= decoded->path.count);
		assert_true(decoded->cycles + capture->count * DEFAULT_CYCLE_THRESHOLD >
			    decoded->path.count);
	}
}

static void an_overflow_is_announced_and_loses_trace(void **state)
{
	(void)state;
	board_set_overflow(1000);
	const struct decoded *decoded = trace(&(struct request){.function = varied_work});

	assert_in_range(decoded->overflows, 5, 50);
	assert_in_range(decoded->path.count, executed.count / 2, executed.count - 1);
	board_set_overflow(0);
	assert_int_equal(trace_exactly(varied_work, 0)->overflows, 0);
}

/* The rest need the board that CMakeLists.txt calls uneven. */

static void unlike_cores_trace_through_etf_links(void **state)
{
	(void)state;
	assert_int_not_equal(read_number(PMU "cpu0/trcidr/trcidr0"),
			     read_number(PMU "cpu1/trcidr/trcidr0"));
	assert_int_equal(read_number(PMU "cpu0/nr_addr_cmp"), 2);
	assert_int_equal(read_number(PMU "cpu1/nr_addr_cmp"), 1);
	assert_int_equal(trace_exactly(migrating_work, CONTEXT_ID_2)->vmid, gettid());
}

static void sort_many_times(void)
{
	for (int i = 0; i < 20; i++)
		sort_numbers();
}

static void an_etf_is_a_small_sink(void **state)
{
	struct request request = {.function = varied_work, .sink = "tmc_etf0"};

	(void)state;
	assert_holds_truth(&trace(&request)->path);
	request.function = sort_many_times;
	request.options = BRANCH_BROADCAST;
	/* Being preempted empties it in time. */
	for (int tries = 0; !capture_call(&request)->truncated; tries++)
		assert_true(tries < 20);
}

static void visit_cpus_2_and_3(void)
{
	move_to_cpu(2);
	move_to_cpu(3);
}

static void cpus_without_a_tracer_or_a_path_give_nothing(void **state)
{
	(void)state;
	assert_int_not_equal(access(PMU "cpu3", F_OK), 0);
	assert_int_equal(access(PMU "cpu2", F_OK), 0);
	const struct capture *capture =
		capture_call(&(struct request){.function = visit_cpus_2_and_3});

	assert_true(capture->count > 0);
	for (size_t i = 0; i < capture->count; i++)
		assert_int_equal(capture->chunks[i].cpu, 0);
}

#define TEST(function) cmocka_unit_test_setup(function, reset_board)

int main(int argc, char **argv)
{
	const struct CMUnitTest usual_board[] = {
		TEST(every_seed_decodes_to_the_truth),
		TEST(filtered_trace_holds_all_that_is_inside),
		TEST(edges_are_exact_or_whole_blocks),
		TEST(start_and_stop_points_bound_the_trace),
		TEST(exceptions_have_their_types_and_return_addresses),
		TEST(return_stack_and_broadcast_change_only_the_addresses),
		TEST(time_cycles_and_context_ids_arrive),
		TEST(an_overflow_is_announced_and_loses_trace),
	};
	const struct CMUnitTest uneven_board[] = {
		TEST(unlike_cores_trace_through_etf_links),
		TEST(an_etf_is_a_small_sink),
		TEST(cpus_without_a_tracer_or_a_path_give_nothing),
	};

	if (argc > 1 && strcmp(argv[1], "uneven") == 0)
		return cmocka_run_group_tests(uneven_board, NULL, NULL);
	return cmocka_run_group_tests(usual_board, NULL, NULL);
}
