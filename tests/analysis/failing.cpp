// Tests of which some must fail, for macros_test to judge. They are C++, as users' tests may be.
#include <cstrace/cmocka.h>

static int twice(int value)
{
	return 2 * value;
}

static void gives_up()
{
	fail();
}

static void fails_inside_a_region(void **)
{
	cstrace_test_filter("gives_up");
	cstrace_run(gives_up);
}

static void fails_inside_a_region_without_teardown(void **)
{
	cstrace_run(gives_up);
}

static void fails_an_expectation(void **)
{
	cstrace_assert_never_called(cstrace_run(twice, 1), "twice");
}

// The result is unused and the function is pure, so only the macro keeps the call.
static void passes_afterwards(void **)
{
	cstrace_assert_within(cstrace_run(twice, 1), "twice");
}

static void fails_without_tracing(void **)
{
	assert_null(getenv("ALSO_FAIL"));
}

int main()
{
	const struct CMUnitTest tests[] = {
		cstrace_unit_test(fails_inside_a_region),
		cmocka_unit_test(fails_inside_a_region_without_teardown),
		cstrace_unit_test(fails_an_expectation),
		cstrace_unit_test(passes_afterwards),
		cstrace_unit_test(fails_without_tracing),
	};

	return cstrace_run_tests(tests);
}
