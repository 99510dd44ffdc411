// Counts the conditional branches that an insertion sort takes on sorted and on reversed input.
#include <cstrace.hpp>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <vector>

[[gnu::noinline]] void insertion_sort(int *values, size_t count)
{
	for (size_t sorted = 1; sorted < count; sorted++) {
		int value = values[sorted];
		size_t place = sorted;

		for (; place > 0 && values[place - 1] > value; place--)
			values[place] = values[place - 1];
		values[place] = value;
	}
}

static long count_conditionals(cstracepp::Tracer &tracer, std::vector<int> values)
{
	cstracepp::Region region(tracer);
	insertion_sort(values.data(), values.size());
	cstracepp::Trace trace = region.end();
	long conditionals = 0;

	for (const cstracepp::Record &record : trace) {
		if (record.kind == CSTRACE_GAP)
			throw std::runtime_error(trace.explain_gap(record));
		conditionals += record.kind == CSTRACE_CONDITIONAL;
	}
	return conditionals;
}

int main()
{
	try {
		cstracepp::Tracer tracer;
		std::vector<int> values(100);

		tracer.filter_function("insertion_sort");
		std::iota(values.begin(), values.end(), 0);
		std::cout << "sorted: " << count_conditionals(tracer, values) << '\n';
		std::reverse(values.begin(), values.end());
		std::cout << "reversed: " << count_conditionals(tracer, values) << '\n';
	} catch (const std::exception &error) {
		std::cerr << error.what() << '\n';
		return 1;
	}
}
