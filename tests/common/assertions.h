/* cmocka, and assertions about the library's results and sentences. */
#ifndef TESTS_COMMON_ASSERTIONS_H
#define TESTS_COMMON_ASSERTIONS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <cstrace.h>
#include <errno.h>
#include <string.h>

#define assert_ok(call)                                                                            \
	do {                                                                                       \
		if ((call) < 0)                                                                    \
			fail_msg("%s: %s", #call, cstrace_error());                                \
	} while (0)

#define assert_contains(text, part)                                                                \
	do {                                                                                       \
		if (!strstr(text, part))                                                           \
			fail_msg("\"%s\" lacks \"%s\"", text, part);                               \
	} while (0)

/* The call fails with this errno, and its sentence has these words. */
#define assert_fails(call, code, words)                                                            \
	do {                                                                                       \
		assert_int_equal(call, -(code));                                                   \
		assert_contains(cstrace_error(), words);                                           \
	} while (0)

#endif
