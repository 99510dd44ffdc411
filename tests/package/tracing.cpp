// The C++ binding traces on the board. This is built at -O0, where a wrapper is likeliest to show.
#include <algorithm>
#include <set>

#include "expect_error.hpp"

using namespace cstracepp;

namespace work
{
static int calls;

static void parse()
{
	calls++;
}
} // namespace work

static long count_returns(Trace trace)
{
	return std::count_if(trace.begin(), trace.end(),
			     [](const Record &record) { return record.kind == CSTRACE_RETURN; });
}

static void a_region_holds_only_its_own_code(void **)
{
	Tracer tracer;
	Region region(tracer);
	work::parse();
	Trace trace = region.end();
	std::set<std::string> functions;

	for (const Record &record : trace) {
		if (!cstrace_is_branch(&record))
			continue;
		functions.insert(trace.symbol(record.from).function);
		assert_true(trace.source_line(record.from).has_value());
	}
	assert_true(functions == std::set<std::string>({"a_region_holds_only_its_own_code(void**)",
							"work::parse()"}));
}

static void leaving_the_scope_cancels_a_region(void **)
{
	Tracer tracer;

	{
		Region abandoned(tracer);

		expect_error(EALREADY, "region", [&] { Region nested(tracer); });
	}
	tracer.filter_function("parse");

	Region region(tracer);
	work::parse();
	assert_int_equal(count_returns(region.end()), 1);
}

static void an_ended_region_leaves_the_next_alone(void **)
{
	Tracer tracer;
	std::optional<Region> first(tracer);

	first->end();
	tracer.filter_function("work::parse");

	Region second(tracer);
	first.reset();
	work::parse();
	assert_int_equal(count_returns(second.end()), 1);
}

static void any_callable_is_traced_and_may_throw(void **)
{
	Tracer tracer;
	int times = 3;
	const auto repeat = [&] {
		for (int i = 0; i < times; i++)
			work::parse();
	};

	tracer.filter_function("work::parse");
	expect_error(ENOENT, "missing", [&] { tracer.call([] { Trace::load("missing"); }); });
	assert_int_equal(count_returns(tracer.call(work::parse)), 1);
	tracer.call(repeat).save("saved.data");
	assert_int_equal(count_returns(Trace::load("saved.data")), times);
}

static void a_region_that_missed_its_filters_says_so(void **)
{
	Tracer tracer;

	tracer.filter_function("work::parse");
	expect_error(ENODATA, "filter", [&] { count_returns(Region(tracer).end()); });
}

int main()
{
	const CMUnitTest tests[] = {
		cmocka_unit_test(a_region_holds_only_its_own_code),
		cmocka_unit_test(leaving_the_scope_cancels_a_region),
		cmocka_unit_test(an_ended_region_leaves_the_next_alone),
		cmocka_unit_test(any_callable_is_traced_and_may_throw),
		cmocka_unit_test(a_region_that_missed_its_filters_says_so),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
