/* A test that cstrace_add_unit_test() builds against the installed library. */
#include <cstrace/cmocka.h>

static int twice(int value)
{
	return 2 * value;
}

static void doubling_is_short(void **state)
{
	(void)state;
	cstrace_assert_instructions_at_most(cstrace_run(twice, 21), 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cstrace_unit_test(doubling_is_short)};

	return cstrace_run_tests(tests);
}
