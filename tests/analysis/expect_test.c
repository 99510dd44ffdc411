/* Each expectation, where it holds, where it does not, and where it cannot be known. */
#include "analysis/subjects.h"
#include "analysis/support.h"
#include "truth.h"

#include <cstrace/cmocka.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static void called(void **state)
{
	struct cstrace_path *path = cstrace_run(locked_stores, 3);

	(void)state;
	cstrace_assert_called(path, "locked_stores");
	cstrace_assert_called(path, "lock");
	cstrace_assert_called_times(path, "store", 3);
	cstrace_assert_called_times(path, "unlock", 1);
	cstrace_assert_never_called(path, "never_runs");
	cstrace_assert_never_called(path, "malloc");
	assert_fails(cstrace_expect_called(path, "leaf"), EDOM, "leaf was never called");
	assert_fails(cstrace_expect_never_called(path, "store"), EDOM,
		     "called from locked_stores+");
	assert_contains(cstrace_error(), "(subjects.c:");
	assert_fails(cstrace_expect_called_times(path, "store", 2), EDOM, "more than 2 times");
	assert_fails(cstrace_expect_called_times(path, "store", 4), EDOM, "3 times, not 4");
	assert_fails(cstrace_expect_never_called(path, "mallok"), ENOENT, "mallok");
	cstrace_assert_called_times(cstrace_run(recurses, 4), "recurses", 5);
	cstrace_assert_called_times(cstrace_run(ping, 4), "pong", 4);
	cstrace_assert_called_times(cstrace_run(by_signal), "handles", 1);
}

static void check_calls_into_libc(void)
{
	struct cstrace_path *path = cstrace_run(allocates);

	cstrace_assert_called(path, "malloc");
	assert_fails(cstrace_expect_never_called(path, "free"), EDOM, "called from allocates+");
	cstrace_assert_called(cstrace_run(copies), "memcpy");
}

static void called_through_the_plt_under_any_filter(void **state)
{
	(void)state;
	check_calls_into_libc();
	cstrace_test_filter("allocates");
	cstrace_test_filter("copies");
	check_calls_into_libc();
	cstrace_test_filter_module(program_invocation_short_name);
	check_calls_into_libc();
}

static void the_path_is_the_call_alone(void **state)
{
	int result;
	struct cstrace_path *path = cstrace_run_into(result, branches, recurses(2) + branches(7));

	(void)state;
	assert_int_equal(result, 7);
	cstrace_assert_never_called(path, "recurses");
	cstrace_assert_called_times(path, "branches", 1);
	cstrace_assert_within(path, "branches");

	path = cstrace_run(by_coroutine);
	cstrace_assert_called_times(path, "store", 1);
	cstrace_assert_called_times(path, "leaf", 1);
}

static void order(void **state)
{
	struct cstrace_path *path = cstrace_run(locked_stores, 2);

	(void)state;
	cstrace_assert_order(path, "lock", "store", "unlock");
	cstrace_assert_order(path, "store", "store", "unlock");
	assert_fails(cstrace_expect_order(path, LIST("store", "lock")), EDOM,
		     "lock was called when store was due");
	assert_fails(cstrace_expect_order(path, LIST("lock", "leaf")), EDOM, "ended when leaf");
	assert_fails(
		cstrace_expect_order(cstrace_run(store_too_early), LIST("lock", "store", "unlock")),
		EDOM, "called from store_too_early+");
}

static void branch_outcomes(void **state)
{
	char line[64];

	(void)state;
	snprintf(line, sizeof line, "subjects.c:%d", branch_line);
	cstrace_assert_always_taken(cstrace_run(branches, 0), line);
	cstrace_assert_never_taken(cstrace_run(branches, 1), line);
	cstrace_assert_never_taken(cstrace_run(branches, 1), "branches+0x0");

	struct cstrace_path *path = cstrace_run(branches_both_ways);

	assert_fails(cstrace_expect_always_taken(path, line), EDOM, "was not taken on execution 1");
	assert_fails(cstrace_expect_never_taken(path, line), EDOM, "was taken on execution 3");
	assert_fails(cstrace_expect_never_taken(path, "subjects.c:1"), EDOM,
		     "no conditional branch ran");
	assert_fails(cstrace_expect_never_taken(path, "branches"), EINVAL, "FILE:LINE");
}

static void instruction_limit(void **state)
{
	struct cstrace_path *path = cstrace_run(leaf);

	(void)state;
	cstrace_assert_instructions_at_most(path, 2);
	assert_fails(cstrace_expect_instructions_at_most(path, 1), EDOM, "2 instructions ran");
}

static void staying_within(void **state)
{
	struct cstrace_path *path = cstrace_run(locked_stores, 1);

	(void)state;
	cstrace_assert_within(path, "locked_stores", "lock", "store", "unlock");
	assert_fails(cstrace_expect_within(path, LIST("locked_stores", "lock", "store")), EDOM,
		     "for unlock+0x0");
	cstrace_test_waive("unlock");
	cstrace_assert_within(path, "locked_stores", "lock", "store");

	path = cstrace_run(has_inlined_copy);
	assert_fails(cstrace_expect_within(path, LIST("has_inlined_copy")), EDOM,
		     "sometimes_inlined, which is inlined");
	cstrace_assert_within(path, "has_inlined_copy", "sometimes_inlined");
}

static void same_path(void **state)
{
	char line[64];

	(void)state;
	snprintf(line, sizeof line, "at branches+0x0 (subjects.c:%d)", branch_line);
	cstrace_assert_same_path(cstrace_run(branches, 1), cstrace_run(branches, 2));
	cstrace_assert_same_path(cstrace_run(binds_lazily), cstrace_run(binds_lazily));
	assert_fails(cstrace_expect_same_path(cstrace_run(branches, 0), cstrace_run(branches, 1)),
		     EDOM, line);
	assert_fails(
		cstrace_expect_same_path(cstrace_run(dispatches, 0), cstrace_run(dispatches, 1)),
		EDOM, "goes to unlock+0x0");
	assert_fails(cstrace_expect_same_path(cstrace_run(leaf), cstrace_run(never_runs)), EDOM,
		     "no instructions");
}

static void an_untraced_callee_leaves_doubt_until_it_is_waived(void **state)
{
	char line[64];

	(void)state;
	snprintf(line, sizeof line, "subjects.c:%d", branch_line);
	cstrace_test_filter("allocates");

	struct cstrace_path *path = cstrace_run(allocates), *again = cstrace_run(allocates);

	assert_fails(cstrace_expect_never_called(path, "leaf"), ENODATA,
		     "malloc ran outside the filters");
	assert_contains(cstrace_error(), "called from allocates+");
	assert_fails(cstrace_expect_called_times(path, "malloc", 1), ENODATA, "outside");
	assert_fails(cstrace_expect_order(path, LIST("malloc", "free")), ENODATA, "outside");
	assert_fails(cstrace_expect_never_taken(path, line), ENODATA, "outside");
	assert_fails(cstrace_expect_instructions_at_most(path, 1000), ENODATA, "outside");
	assert_fails(cstrace_expect_within(path, LIST("allocates")), ENODATA, "outside");
	assert_fails(cstrace_expect_same_path(path, again), ENODATA, "outside");
	cstrace_test_waive("malloc");
	assert_fails(cstrace_expect_same_path(path, again), ENODATA, "free ran outside");
	cstrace_test_waive("free");
	cstrace_assert_never_called(path, "leaf");
	cstrace_assert_called_times(path, "malloc", 1);
	cstrace_assert_order(path, "malloc", "free");
	cstrace_assert_instructions_at_most(path, 1000);
	cstrace_assert_within(path, "allocates");
	cstrace_assert_same_path(path, again);
	assert_fails(cstrace_expect_never_called(path, "malloc"), EDOM, "malloc was called");
}

static void an_untraced_plt_leaves_no_doubt(void **state)
{
	(void)state;
	cstrace_test_filter("copies");
	cstrace_test_filter("memcpy");

	struct cstrace_path *path = cstrace_run(copies);

	cstrace_assert_called_times(path, "memcpy", 1);
	cstrace_assert_within(path, "copies", "memcpy");
}

static void an_untraced_caller_leaves_doubt(void **state)
{
	struct cstrace_path *path;
	struct cstrace_trace *trace;

	(void)state;
	cstrace_test_filter("store");
	path = cstrace_run(locked_stores, 2);
	cstrace_assert_called_times(path, "store", 2);
	assert_fails(cstrace_expect_never_called(path, "lock"), ENODATA,
		     "locked_stores ran outside");

	assert_ok(cstrace_begin(CSTRACE_TRACER));
	locked_stores(1);
	assert_ok(cstrace_end(CSTRACE_TRACER, &trace));
	assert_ok(cstrace_path_open(&path, trace, NULL));
	assert_fails(cstrace_expect_never_called(path, "lock"), ENODATA, "the region's own code");
	assert_ok(cstrace_waive(path, CSTRACE_UNTRACED_CALLER));
	assert_ok(cstrace_expect_instructions_at_most(path, 2));
	cstrace_path_close(path);
	cstrace_trace_free(trace);
}

static void a_region_of_its_own_needs_no_function(void **state)
{
	struct cstrace *tracer = CSTRACE_TRACER;
	struct cstrace_path *path;
	struct cstrace_trace *trace;

	(void)state;
	for (int filtered = 0; filtered < 2; filtered++) {
		assert_ok(cstrace_begin(tracer));
		locked_stores(1);
		assert_ok(cstrace_end(tracer, &trace));
		assert_ok(cstrace_path_open(&path, trace, NULL));
		assert_ok(cstrace_expect_never_called(path, "malloc"));
		assert_ok(cstrace_expect_called_times(path, "unlock", 1));
		cstrace_path_close(path);
		cstrace_trace_free(trace);
		cstrace_test_filter_module(program_invocation_short_name);
	}
}

static void an_inlined_copy_leaves_doubt_until_it_is_waived(void **state)
{
	struct cstrace_path *path = cstrace_run(has_inlined_copy);

	(void)state;
	cstrace_assert_called_times(cstrace_run(calls_out_of_line), "sometimes_inlined", 1);
	assert_fails(cstrace_expect_never_called(path, "sometimes_inlined"), ENODATA,
		     "inlined into has_inlined_copy");
	assert_fails(cstrace_expect_called(path, "sometimes_inlined"), ENODATA, "inlined");

	cstrace_test_filter("calls_has_inlined_copy");
	cstrace_test_filter("sometimes_inlined");
	assert_fails(cstrace_expect_never_called(cstrace_run(calls_has_inlined_copy),
						 "sometimes_inlined"),
		     ENODATA, "inlined into has_inlined_copy");
	cstrace_test_waive("sometimes_inlined");
	cstrace_assert_never_called(path, "sometimes_inlined");
}

/* throwing.cpp is built without debug information. */
static void missing_debug_information_leaves_doubt(void **state)
{
	struct cstrace_path *path = cstrace_run(by_exception);

	(void)state;
	cstrace_assert_called(path, "leaf");
	assert_fails(cstrace_expect_never_called(path, "never_runs"), ENODATA,
		     "compile it with -g");
	cstrace_test_waive(CSTRACE_ANY_INLINING);
	cstrace_assert_never_called(path, "never_runs");
}

static void a_waiver_ends_with_its_call(void **state)
{
	(void)state;
	cstrace_test_waive("calls_jumps");
	cstrace_test_waive("qsort");
	cstrace_test_waive("locked_stores");

	struct cstrace_path *path = cstrace_run(by_longjmp);

	cstrace_assert_never_called(path, "jumps");
	cstrace_assert_called_times(path, "leaf", 1);
	cstrace_assert_called(cstrace_run(by_callback), "compares");
	cstrace_assert_called_times(cstrace_run(store_too_early), "store", 1);
	cstrace_assert_called(cstrace_run(locked_stores, 1), "store");
}

static int runs;

static void overflows_twice(void)
{
	if (++runs == 2)
		board_set_overflow(0);
	nested_loops(100, 10);
}

static void lost_trace_is_run_again(void **state)
{
	(void)state;
	if (!board_present())
		skip();
	board_set_overflow(300);
	cstrace_test_allow_reruns();
	cstrace_assert_called_times(cstrace_run(overflows_twice), "leaf", 1000);
	assert_in_range(runs, 2, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cstrace_unit_test(called),
		cstrace_unit_test(called_through_the_plt_under_any_filter),
		cstrace_unit_test(the_path_is_the_call_alone),
		cstrace_unit_test(order),
		cstrace_unit_test(branch_outcomes),
		cstrace_unit_test(instruction_limit),
		cstrace_unit_test(staying_within),
		cstrace_unit_test(same_path),
		cstrace_unit_test(an_untraced_callee_leaves_doubt_until_it_is_waived),
		cstrace_unit_test(an_untraced_plt_leaves_no_doubt),
		cstrace_unit_test(an_untraced_caller_leaves_doubt),
		cstrace_unit_test(a_region_of_its_own_needs_no_function),
		cstrace_unit_test(an_inlined_copy_leaves_doubt_until_it_is_waived),
		cstrace_unit_test(missing_debug_information_leaves_doubt),
		cstrace_unit_test(a_waiver_ends_with_its_call),
		cstrace_unit_test(lost_trace_is_run_again),
	};

	return cstrace_run_tests(tests);
}
