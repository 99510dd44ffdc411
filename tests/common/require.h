/* A check for code that runs outside cmocka. */
#ifndef TESTS_COMMON_REQUIRE_H
#define TESTS_COMMON_REQUIRE_H

#include <stdio.h>
#include <stdlib.h>

/* Like assert(), but kept in builds with NDEBUG. */
#define REQUIRE(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition);    \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

#endif
