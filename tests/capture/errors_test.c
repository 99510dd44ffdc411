/* Each mistake gets a clear error, and leaves the tracer usable. */
#include "capture/support.h"

#include <sys/resource.h>

static void assert_usable(struct cstrace *tracer)
{
	assert_true(is_whole_walk(trace_walk(tracer, 1, 100), 100));
}

static void bad_filters(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);

	assert_fails(cstrace_filter_function(tracer, "no_such_function"), ENOENT,
		     "no_such_function");
	assert_fails(cstrace_filter_module(tracer, "libnone"), ENOENT, "libnone");
	assert_fails(cstrace_filter_function(tracer, NULL), EINVAL, "NULL");
	assert_fails(cstrace_filter_range(tracer, state, 0), EINVAL, "0 bytes");
	assert_fails(cstrace_filter_range(tracer, state, SIZE_MAX), EINVAL, "no range");
	assert_usable(tracer);
}

static void end_without_begin(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	struct cstrace_trace *trace = (void *)state;

	assert_fails(cstrace_end(tracer, &trace), EINVAL, "cstrace_begin()");
	assert_null(trace);
	cstrace_cancel(tracer);
	assert_usable(tracer);
}

static void take_a_step(void *seed)
{
	*(uint64_t *)seed = walk(*(uint64_t *)seed, 1);
}

static void begin_twice(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL), *other = open_tracer(NULL);
	struct cstrace_trace *trace;
	uint64_t seed = 1;

	(void)state;
	assert_ok(cstrace_begin(tracer));
	take_a_step(&seed);
	assert_fails(cstrace_begin(tracer), EALREADY, "do not nest");
	assert_fails(cstrace_begin(other), EALREADY, "do not nest");
	assert_fails(cstrace_call(tracer, take_a_step, &seed, &trace), EALREADY, "do not nest");
	assert_fails(cstrace_prepare(other), EALREADY, "do not nest");
	cstrace_cancel(other);
	open_tracer(OPTIONS(.flags = CSTRACE_RETURN_STACK));
	take_a_step(&seed);
	assert_ok(cstrace_end(tracer, &trace));
	assert_true(is_whole_walk(summarise(trace, 1), 2));
}

static void end_with_another_tracer(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL), *other = open_tracer(NULL);
	struct cstrace_trace *trace;

	(void)state;
	assert_ok(cstrace_begin(tracer));
	assert_fails(cstrace_end(other, &trace), EINVAL, "another tracer");
	assert_fails(cstrace_end(tracer, &trace), EINVAL, "no region");
	assert_usable(tracer);
}

static void jump_away(void *landing)
{
	longjmp(*(jmp_buf *)landing, 1);
}

static void cancel_after_longjmp(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	jmp_buf landing;

	(void)state;
	if (!setjmp(landing))
		cstrace_call(tracer, jump_away, &landing, NULL);
	assert_fails(cstrace_begin(tracer), EALREADY, "cstrace_cancel()");
	cstrace_cancel(tracer);
	assert_usable(tracer);
}

static void close_inside_a_region(void **state)
{
	struct cstrace *survivor = open_for_walk(NULL), *tracer;

	(void)state;
	assert_ok(cstrace_open(&tracer, NULL));
	assert_ok(cstrace_begin(tracer));
	cstrace_close(tracer);
	assert_usable(survivor);
}

static void a_region_that_misses_its_filters_says_so(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	struct cstrace_trace *trace;

	(void)state;
	assert_ok(cstrace_begin(tracer));
	assert_ok(cstrace_end(tracer, &trace));
	assert_fails(summarise(trace, 0).error, ENODATA, "never entered");
	cstrace_clear_filters(tracer);
	assert_ok(cstrace_filter_function(tracer, "jump_away"));
	assert_int_equal(trace_walk(tracer, 1, 1).error, -ENODATA);
	cstrace_clear_filters(tracer);
	assert_usable(tracer);
}

static void bad_options(void **state)
{
	struct cstrace *tracer = (void *)state;

	assert_fails(cstrace_open(&tracer, OPTIONS(.sink = "tmc_etr9")), ENOENT, "has tmc_etr0");
	assert_null(tracer);
	assert_fails(cstrace_open(&tracer, OPTIONS(.flags = 1 << 30)), EINVAL, "flags");
	assert_fails(cstrace_open(&tracer, OPTIONS(.buffer_size = SIZE_MAX)), EINVAL, "1 GiB");
	assert_fails(cstrace_open(&tracer, OPTIONS(.buffer_size = 64 * KIB * KIB)), ENOMEM,
		     "ulimit -l");
	assert_fails(cstrace_open(&tracer, &(struct cstrace_options){0}), EINVAL, "sizeof");
	assert_usable(open_for_walk(OPTIONS(.sink = "tmc_etr0", .buffer_size = 100 * KIB)));
}

static void calls_for_another_kind_of_tracer(void **state)
{
	struct cstrace *plain = open_for_walk(NULL);
	struct cstrace *recorder = open_for_walk(OPTIONS(.flags = CSTRACE_FLIGHT_RECORDER));
	struct cstrace_trace *trace;

	(void)state;
	assert_fails(cstrace_snapshot(plain, &trace), EINVAL, "CSTRACE_FLIGHT_RECORDER");
	assert_fails(cstrace_snapshot(recorder, &trace), EINVAL, "not running");
	assert_fails(cstrace_follow(recorder, &trace), EINVAL, "cstrace_snapshot()");
	assert_int_equal(cstrace_end_in_handler(plain, &trace), -EINVAL);
	assert_usable(plain);
	assert_usable(recorder);
}

static bool trace_with_no_memory_of_our_own(void *context, int index)
{
	struct cstrace *tracer;

	(void)context;
	return setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}) == 0 &&
	       cstrace_open(&tracer, NULL) == 0 &&
	       is_whole_walk(trace_walk(tracer, index, 100), 100);
}

static void the_default_ring_fits_any_locked_memory_limit(void **state)
{
	assert_int_equal(wait_for(start_child(trace_with_no_memory_of_our_own, state, 1)), 0);
}

static void running_out_of_descriptors(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	struct rlimit former;

	(void)state;
	open_tracer(OPTIONS(.flags = CSTRACE_RETURN_STACK)); /* takes the thread's event */
	getrlimit(RLIMIT_NOFILE, &former);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, former.rlim_max});

	int error = cstrace_begin(tracer);

	setrlimit(RLIMIT_NOFILE, &former);
	assert_int_equal(error, -EMFILE);
	assert_usable(tracer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		board_test(bad_filters),
		board_test(end_without_begin),
		board_test(begin_twice),
		board_test(end_with_another_tracer),
		board_test(cancel_after_longjmp),
		board_test(close_inside_a_region),
		board_test(a_region_that_misses_its_filters_says_so),
		board_test(bad_options),
		board_test(calls_for_another_kind_of_tracer),
		board_test(the_default_ring_fits_any_locked_memory_limit),
		board_test(running_out_of_descriptors),
	};

	return run_tests_on_board(tests);
}
