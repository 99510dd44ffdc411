/* Control-flow assertions for cmocka. It includes cmocka.h, which the test links itself.
 *
 *	static void parse_does_not_allocate(void **state)
 *	{
 *		cstrace_assert_never_called(cstrace_run(parse, "1 + 2"), "malloc");
 *	}
 *
 *	int main(void)
 *	{
 *		const struct CMUnitTest tests[] = {cstrace_unit_test(parse_does_not_allocate)};
 *
 *		return cstrace_run_tests(tests);
 *	}
 */
#ifndef CSTRACE_CMOCKA_H
#define CSTRACE_CMOCKA_H

#include <cstrace.h>
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <cmocka.h>

/* A test whose paths, filters and waivers are dropped when it ends, however it ends. With a
 * teardown of your own, call cstrace_test_teardown() from it. */
#define cstrace_unit_test(test) cmocka_unit_test_teardown(test, cstrace_test_teardown)

/* Gives main()'s exit status. Without CoreSight, tests fail. If CSTRACE_SKIP_WITHOUT_HARDWARE is 1
 * in the environment they are skipped, and the status is 77 unless another test failed. */
#define cstrace_run_tests(tests) cstrace_test_status(cmocka_run_group_tests(tests, NULL, NULL))

/* Each holds for the rest of the test. Without a filter, all user code is traced. */
#define cstrace_test_filter(function)                                                              \
	CSTRACE_CHECK(cstrace_filter_function(CSTRACE_TRACER, function))
#define cstrace_test_filter_module(module)                                                         \
	CSTRACE_CHECK(cstrace_filter_module(CSTRACE_TRACER, module))
#define cstrace_test_waive(function) CSTRACE_CHECK(cstrace_test_add_waiver(function))
/* Runs a call again if the hardware loses its trace. For calls with no lasting effect. */
#define cstrace_test_allow_reruns() ((void)(cstrace_test_state.reruns = CSTRACE_TEST_RERUNS))

/* Traces function(arguments...), which the compiler can neither inline nor drop, and gives its
 * struct cstrace_path. The second form also assigns the result. */
#define cstrace_run(function, ...) CSTRACE_RUN((void), function, __VA_ARGS__)
#define cstrace_run_into(result, function, ...) CSTRACE_RUN((result) =, function, __VA_ARGS__)

#define cstrace_assert_called(path, function) CSTRACE_CHECK(cstrace_expect_called(path, function))
#define cstrace_assert_never_called(path, function)                                                \
	CSTRACE_CHECK(cstrace_expect_never_called(path, function))
#define cstrace_assert_called_times(path, function, times)                                         \
	CSTRACE_CHECK(cstrace_expect_called_times(path, function, times))
#define cstrace_assert_order(path, ...) CSTRACE_CHECK_LIST(cstrace_expect_order, path, __VA_ARGS__)
#define cstrace_assert_always_taken(path, branch)                                                  \
	CSTRACE_CHECK(cstrace_expect_always_taken(path, branch))
#define cstrace_assert_never_taken(path, branch)                                                   \
	CSTRACE_CHECK(cstrace_expect_never_taken(path, branch))
#define cstrace_assert_instructions_at_most(path, limit)                                           \
	CSTRACE_CHECK(cstrace_expect_instructions_at_most(path, limit))
#define cstrace_assert_within(path, ...)                                                           \
	CSTRACE_CHECK_LIST(cstrace_expect_within, path, __VA_ARGS__)
#define cstrace_assert_same_path(first, second)                                                    \
	CSTRACE_CHECK(cstrace_expect_same_path(first, second))

/* The rest is how those work. Nothing lives on the stack, which a failed assertion abandons. */

enum {
	CSTRACE_TEST_RERUNS = 5,
	CSTRACE_TEST_SKIPPED = 77,
};

struct cstrace_test_item {
	struct cstrace_test_item *next;
	struct cstrace_trace *trace;
	struct cstrace_path *path;
	char *waiver;
};

struct cstrace_test_state {
	struct cstrace *tracer;
	struct cstrace_test_item *items;
	int reruns;
	bool skipped;
};

/* NOLINTNEXTLINE(misc-definitions-in-headers): weak, so that a program's files share one */
__attribute__((weak)) struct cstrace_test_state cstrace_test_state;

#define CSTRACE_CHECK(call) cstrace_test_check(call, __FILE__, __LINE__)
#define CSTRACE_TRACER cstrace_test_tracer(__FILE__, __LINE__)

#define CSTRACE_CHECK_LIST(expect, path, ...)                                                      \
	do {                                                                                       \
		const char *const cstrace_names_[] = {__VA_ARGS__, NULL};                          \
		CSTRACE_CHECK(expect(path, cstrace_names_));                                       \
	} while (0)

#define CSTRACE_RUN(use_result, function, ...)                                                     \
	__extension__({                                                                            \
		__typeof__(1 ? (function) : 0) volatile cstrace_opaque_ = (function);              \
		struct cstrace_path *cstrace_path_ = NULL;                                         \
		for (int cstrace_try_ = 0; !cstrace_path_; cstrace_try_++) {                       \
			cstrace_cancel(CSTRACE_TRACER);                                            \
			CSTRACE_CHECK(cstrace_begin(cstrace_test_state.tracer));                   \
			use_result cstrace_opaque_(__VA_ARGS__);                                   \
			CSTRACE_CHECK(cstrace_test_end((void (*)(void))cstrace_opaque_,            \
						       cstrace_try_, &cstrace_path_));             \
		}                                                                                  \
		cstrace_path_;                                                                     \
	})

static inline void cstrace_test_check(int result, const char *file, int line)
{
	/* An assertion, unlike fail_msg(), reaches cmocka's XML and TAP reports. */
	_assert_true(result >= 0, result >= 0 ? "" : cstrace_error(), file, line);
}

static inline struct cstrace *cstrace_test_tracer(const char *file, int line)
{
	const char *may_skip = getenv("CSTRACE_SKIP_WITHOUT_HARDWARE");
	int result = cstrace_test_state.tracer ? 0 : cstrace_open(&cstrace_test_state.tracer, NULL);

	if (result == -ENODEV && may_skip && strcmp(may_skip, "1") == 0) {
		cstrace_test_state.skipped = true;
		_skip(file, line);
	}
	cstrace_test_check(result, file, line);
	return cstrace_test_state.tracer;
}

/* The parentheses keep these allocations from cmocka's own leak check. */
static inline struct cstrace_test_item *cstrace_test_new_item(void)
{
	struct cstrace_test_item *item = (struct cstrace_test_item *)(calloc)(1, sizeof *item);

	if (!item)
		abort();
	item->next = cstrace_test_state.items;
	cstrace_test_state.items = item;
	return item;
}

static inline int cstrace_test_add_waiver(const char *function)
{
	size_t size = strlen(function) + 1;
	struct cstrace_test_item *item = cstrace_test_new_item();
	int result = 0;

	item->waiver = (char *)(malloc)(size);
	if (!item->waiver)
		abort();
	memcpy(item->waiver, function, size);
	for (; item && result == 0; item = item->next)
		result = item->path ? cstrace_waive(item->path, function) : 0;
	return result;
}

/* Leaves `*path` NULL if the call is to run again. */
static inline int cstrace_test_end(void (*function)(void), int tries, struct cstrace_path **path)
{
	struct cstrace_trace *trace;
	int result = cstrace_end(cstrace_test_state.tracer, &trace);
	struct cstrace_test_item *item = cstrace_test_new_item();

	item->trace = trace;
	if (result == 0)
		result = cstrace_path_open(&item->path, trace, function);
	if (result == -EOVERFLOW && tries < cstrace_test_state.reruns)
		return 0;
	*path = item->path;
	for (; item && result == 0; item = item->next)
		result = item->waiver ? cstrace_waive(*path, item->waiver) : 0;
	return result;
}

static inline int cstrace_test_teardown(void **state)
{
	(void)state;
	if (cstrace_test_state.tracer) {
		cstrace_cancel(cstrace_test_state.tracer);
		cstrace_clear_filters(cstrace_test_state.tracer);
	}
	cstrace_test_state.reruns = 0;
	while (cstrace_test_state.items) {
		struct cstrace_test_item *item = cstrace_test_state.items;

		cstrace_test_state.items = item->next;
		cstrace_path_close(item->path);
		cstrace_trace_free(item->trace);
		(free)(item->waiver);
		(free)(item);
	}
	return 0;
}

static inline int cstrace_test_status(int failures)
{
	cstrace_test_teardown(NULL);
	cstrace_close(cstrace_test_state.tracer);
	cstrace_test_state.tracer = NULL;
	return failures ? EXIT_FAILURE : cstrace_test_state.skipped ? CSTRACE_TEST_SKIPPED : 0;
}

#ifdef __cplusplus
}
#endif

#endif
