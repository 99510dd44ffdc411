// What the tests of the C++ binding share.
#ifndef EXPECT_ERROR_HPP
#define EXPECT_ERROR_HPP

#include <cstrace.hpp>

#include <csetjmp>
#include <cstdarg>
#include <cstring>

extern "C" {
#include <cmocka.h>
}

template <typename Function> void expect_error(int number, const char *words, Function function)
{
	try {
		function();
	} catch (const cstracepp::Error &error) {
		assert_int_equal(error.code().value(), number);
		assert_non_null(std::strstr(error.what(), words));
		return;
	}
	fail_msg("nothing was thrown");
}

#endif
