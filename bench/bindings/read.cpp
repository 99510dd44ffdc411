// Times the C++ range.
#include <cstrace.hpp>

#include "compare.h"

static cstracepp::Trace *trace;

static uint64_t count_instructions()
{
	uint64_t instructions = 0;

	for (const cstracepp::Record &record : *trace)
		instructions += record.instructions;
	return instructions;
}

int main(int, char **argv)
try {
	cstrace_load_options options{};

	options.symfs = argv[2];

	cstracepp::Trace loaded = cstracepp::Trace::load(argv[1], options);

	trace = &loaded;
	compare_with_c("C++, by iterator", argv[1], argv[2], count_instructions);
} catch (const std::exception &error) {
	fprintf(stderr, "%s\n", error.what());
	return 1;
}
