/* cstrace_coverage() counts what depends on the input, and nothing else. */
#include "capture/support.h"
#include "truth.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	COUNTERS = 1 << 12,
	SEEDS = 4,
	ATTEMPTS = 10,
	PAGE = 1 << 16,
};

typedef void traced_function(void *argument);

struct coverage {
	uint8_t counters[COUNTERS];
	uint64_t branches; /* counted or not */
	int error;
};

static const char *const atomics_libraries[] = {"./atomics-gcc-O1.so",	 "./atomics-gcc-O2.so",
						"./atomics-gcc-Os.so",	 "./atomics-clang-O1.so",
						"./atomics-clang-O2.so", "./atomics-clang-Os.so"};

static struct coverage cover(struct cstrace *tracer, traced_function *function, void *argument)
{
	struct coverage coverage = {0};
	struct cstrace_trace *trace;
	struct cstrace_branch record;

	assert_ok(cstrace_call(tracer, function, argument, &trace));
	coverage.error = cstrace_coverage(trace, coverage.counters, COUNTERS);
	assert_ok(cstrace_rewind(trace));
	while (cstrace_read(trace, &record, 1) > 0)
		coverage.branches += cstrace_is_branch(&record);
	cstrace_trace_free(trace);
	return coverage;
}

static uint64_t total(const struct coverage *coverage)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < COUNTERS; i++)
		sum += coverage->counters[i];
	return sum;
}

static void assert_same(const struct coverage *one, const struct coverage *other)
{
	assert_int_equal(one->error, 0);
	assert_int_equal(other->error, 0);
	assert_true(total(one) > 0);
	assert_memory_equal(one->counters, other->counters, COUNTERS);
}

/* With no path there is no filter. */
static struct cstrace *open_for_module(const char *path)
{
	struct cstrace *tracer = open_tracer(OPTIONS(.buffer_size = 64 * KIB));

	if (path)
		assert_ok(cstrace_filter_module(tracer, path));
	return tracer;
}

__attribute__((noinline)) static void spin(void *turns)
{
	for (volatile uintptr_t i = 0; i < (uintptr_t)turns; i++)
		continue;
}

static struct coverage cover_spin(uintptr_t turns)
{
	struct cstrace *tracer = open_for_module(NULL);

	assert_ok(cstrace_filter_function(tracer, "spin"));
	return cover(tracer, spin, (void *)turns);
}

static void each_branch_adds_one_up_to_255(void **state)
{
	struct coverage few = cover_spin(100), many = cover_spin(1024), more = cover_spin(1025);

	(void)state;
	assert_true(few.branches > 100);
	assert_int_equal(total(&few), few.branches);
	assert_int_equal(few.counters[0], 0);
	assert_non_null(memchr(many.counters, 255, COUNTERS));
	assert_same(&many, &more);
}

static void a_gap_is_an_error(void **state)
{
	(void)state;
	board_set_overflow(50);

	struct coverage coverage = cover_spin(1000);

	board_set_overflow(0);
	assert_int_equal(coverage.error, -EIO);
}

static void the_address_of_a_library_does_not_matter(void **state)
{
	const char *path = atomics_libraries[0];
	struct coverage coverage[2];
	traced_function *function[2];

	(void)state;
	for (int i = 0; i < 2; i++) {
		void *library = load_library(path, RTLD_LAZY);

		function[i] = (traced_function *)dlsym(library, "atomics_add_often");
		coverage[i] = cover(open_for_module(path), function[i], &(uint64_t){5});
		dlclose(library);

		/* Takes the place that the library had. */
		assert_true(mmap((void *)((uintptr_t)function[i] & -getpagesize()), 1, PROT_NONE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
				 0) != MAP_FAILED);
	}
	assert_ptr_not_equal(function[0], function[1]);
	assert_same(&coverage[0], &coverage[1]);
}

static void check_lazy_binding(bool has_filter)
{
	const char *path = "./libfuzzing_lazy.so";
	void *library = load_library(path, RTLD_LAZY);
	traced_function *entry = (traced_function *)dlsym(library, "lazy_entry");
	struct cstrace *tracer = open_for_module(has_filter ? path : NULL);
	struct coverage first = cover(tracer, entry, NULL), second = cover(tracer, entry, NULL);

	assert_true(first.branches > second.branches);
	assert_same(&first, &second);
	clean_up(NULL);
	dlclose(library);
}

static void lazy_binding_adds_nothing(void **state)
{
	(void)state;
	for (int seed = 0; seed < SEEDS; seed++) {
		board_set_seed(seed);
		check_lazy_binding(true);
		check_lazy_binding(false);
	}
}

/* The first store to a fresh page faults, and the fault makes a store-exclusive fail. */
static bool saw_retry(struct cstrace *tracer, traced_function *function, uint64_t *page)
{
	*page = 0;

	struct coverage direct = cover(tracer, function, page);

	assert_int_equal(madvise(page, PAGE, MADV_DONTNEED), 0);

	struct coverage retried = cover(tracer, function, page);

	assert_same(&direct, &retried);
	return retried.branches > direct.branches;
}

/* An interrupt can make the first run retry as well. */
static void check_retry(struct cstrace *tracer, traced_function *function, uint64_t *page)
{
	for (int attempt = 1; !saw_retry(tracer, function, page); attempt++)
		assert_true(attempt < ATTEMPTS);
}

static void store_exclusive_retries_add_nothing(void **state)
{
	static const char *const functions[] = {"atomics_add",	  "atomics_exchange",
						"atomics_strong", "atomics_spin_lock",
						"atomics_weak",	  "atomics_weak_with_test"};
	uint64_t *page =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < sizeof atomics_libraries / sizeof *atomics_libraries; i++) {
		void *library = load_library(atomics_libraries[i], RTLD_LAZY);
		struct cstrace *tracer = open_for_module(atomics_libraries[i]);

		board_set_seed(i);
		for (size_t j = 0; j < sizeof functions / sizeof *functions; j++)
			check_retry(tracer, (traced_function *)dlsym(library, functions[j]), page);

		traced_function *often = (traced_function *)dlsym(library, "atomics_add_often");
		struct coverage few = cover(tracer, often, &(uint64_t){3});
		struct coverage many = cover(tracer, often, &(uint64_t){30});

		assert_true(total(&many) > total(&few));
		clean_up(state);
		dlclose(library);
	}
	munmap(page, PAGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		board_test(each_branch_adds_one_up_to_255),
		board_test(a_gap_is_an_error),
		board_test(lazy_binding_adds_nothing),
		board_test(store_exclusive_retries_add_nothing),
		board_test(the_address_of_a_library_does_not_matter),
	};

	return run_tests_on_board(tests);
}
