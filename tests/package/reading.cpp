// The C++ binding reads the trace of write_loop_trace.c.
#include <algorithm>
#include <vector>

#include "expect_error.hpp"

using cstracepp::Record;
using cstracepp::Trace;

static const long iterations = 40000;

static Trace load_loop()
{
	return Trace::load(getenv("LOOP_TRACE"));
}

static long count_branches(Trace &trace)
{
	return std::count_if(trace.begin(), trace.end(), [](const Record &record) {
		return record.kind == CSTRACE_CONDITIONAL && record.from == 0x1004 && record.taken;
	});
}

static void each_pass_gives_every_record(void **)
{
	Trace trace = load_loop();

	assert_int_equal(trace.begin()->kind, CSTRACE_ENTER);
	assert_int_equal(count_branches(trace), iterations);
	assert_int_equal(count_branches(trace), iterations);
}

static void iterators_survive_a_move_of_the_trace(void **)
{
	Trace first = load_loop();
	Trace::iterator next = first.begin();
	Trace second = std::move(first);
	long instructions = 0;

	while (next != second.end())
		instructions += (*next++).instructions;
	assert_int_equal(instructions, 2 * iterations);
}

static void gaps_are_explained_and_fail_coverage(void **)
{
	Trace trace = load_loop();
	std::vector<uint8_t> counters(64);
	auto gap = std::find_if(trace.begin(), trace.end(),
				[](const Record &record) { return record.kind == CSTRACE_GAP; });

	assert_true(gap != trace.end());
	assert_non_null(std::strstr(trace.explain_gap(*gap).c_str(), "FIFO"));
	expect_error(EIO, "FIFO", [&] { trace.add_coverage(counters); });
	assert_int_equal(std::count(counters.begin(), counters.end(), 255), 1);
}

static void errors_are_thrown_with_their_cause(void **)
{
	expect_error(ENOENT, "missing.data", [] { Trace::load("missing.data"); });
}

int main()
{
	const CMUnitTest tests[] = {
		cmocka_unit_test(each_pass_gives_every_record),
		cmocka_unit_test(iterators_survive_a_move_of_the_trace),
		cmocka_unit_test(gaps_are_explained_and_fail_coverage),
		cmocka_unit_test(errors_are_thrown_with_their_cause),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
