/* A region's records are what executed, whatever the hardware's habits and options. */
#include "capture/truth_check.h"

#include "truth.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* The section tells the tests where the filtered code lies, without asking the library. */
#define TRACED __attribute__((noinline, used, section("traced")))

extern const char __start_traced[], __stop_traced[];
extern const char straight_middle[], straight_end[], small_functions[], small_functions_end[];

enum {
	SEEDS = 6,
	SMALL_FUNCTIONS = 40,
	SMALL_FUNCTION_SIZE = 64,
};

static volatile int total;
static volatile int ten = 10;

TRACED static void loops(void *unused)
{
	(void)unused;
	for (int i = 0; i < ten * ten; i++)
		for (int j = 0; j < i % 7; j++)
			if ((i ^ j) & 1)
				total += j;
}

TRACED static int fibonacci(int n)
{
	total++;
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

TRACED static void recursion(void *unused)
{
	(void)unused;
	total = fibonacci(ten + 3);
}

TRACED static void jump_table(void *unused)
{
	static const void *const cases[] = {&&add, &&subtract, &&shift};

	(void)unused;
	for (int i = 0; i < 5 * ten; i++) {
		goto *cases[i * i % 7 % 3];
add:
		total += i;
		continue;
subtract:
		total -= 3;
		continue;
shift:
		total >>= 1;
	}
}

TRACED static void function_pointers(void *unused)
{
	static void (*const volatile functions[])(void *) = {jump_table, recursion, loops};

	for (int i = 0; i < ten; i++)
		functions[i * i % 3](unused);
}

static jmp_buf landing;

TRACED static void descend(int depth)
{
	if (depth == 0)
		longjmp(landing, 1);
	if (depth > 0)
		descend(depth - 1);
	total++;
}

TRACED static void long_jump(void *unused)
{
	if (!setjmp(landing))
		descend(ten);
	loops(unused);
}

TRACED static void on_signal(int number)
{
	for (int i = 0; i < number; i++)
		total++;
}

TRACED static void signal_handler(void *unused)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	loops(unused);
}

TRACED static int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

TRACED static void libc_calls(void *unused)
{
	int numbers[] = {5, 3, 9, 1, 7, 2, 8};
	char text[64];

	(void)unused;
	qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
	total = snprintf(text, sizeof text, "%d %s %f", numbers[0], "text", 1.5 * ten);
}

TRACED static void sleeps(void *unused)
{
	for (int i = 0; i < 3; i++) {
		jump_table(unused);
		usleep(1500);
	}
}

TRACED static void migrates(void *unused)
{
	for (int i = 0; i < 4; i++) {
		move_to_cpu(i % 2);
		jump_table(unused);
	}
}

TRACED static void faults_pages(void *unused)
{
	size_t page = getpagesize(), size = 4 * page;
	volatile char *memory =
		mmap(unused, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t at = 0; at < size; at += page)
		memory[at] = 1;
	munmap((void *)memory, size);
}

TRACED static void reads_the_clock(void *unused)
{
	struct timespec now;

	(void)unused;
	total = clock_gettime(CLOCK_MONOTONIC, &now); /* in the vDSO */
}

static void (*const workloads[])(void *) = {
	loops,	    recursion, jump_table, function_pointers, long_jump,       signal_handler,
	libc_calls, sleeps,    migrates,   faults_pages,      reads_the_clock,
};

static bool in_section(uint64_t address)
{
	return address >= (uintptr_t)__start_traced && address < (uintptr_t)__stop_traced;
}

static bool in_section_or_libc(uint64_t address)
{
	static uint64_t last_page;
	static bool is_libc;
	Dl_info place;

	if (address / 4096 != last_page)
		is_libc = dladdr((void *)address, &place) && strstr(place.dli_fname, "/libc.so");
	last_page = address / 4096;
	return is_libc || in_section(address);
}

static struct cstrace *open_for_section(const struct cstrace_options *options)
{
	struct cstrace *tracer = open_tracer(options);

	assert_ok(cstrace_filter_range(tracer, __start_traced, __stop_traced - __start_traced));
	return tracer;
}

static void check_workloads(struct cstrace *tracer, filter_model *model, int seeds)
{
	for (int seed = 0; seed < seeds; seed++) {
		board_set_seed(seed);
		for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
			assert_trace_is_true(tracer, workloads[i], model);
	}
}

static void all_user_code(void **state)
{
	(void)state;
	check_workloads(open_tracer(NULL), NULL, amount(SEEDS, 100));
}

static void libc_outside_the_filter(void **state)
{
	(void)state;
	check_workloads(open_for_section(NULL), in_section, amount(SEEDS, 100));
}

static void libc_inside_the_filter(void **state)
{
	struct cstrace *tracer = open_for_section(NULL);

	(void)state;
	assert_ok(cstrace_filter_module(tracer, "libc"));
	check_workloads(tracer, in_section_or_libc, amount(3, 100));
}

static void every_option(void **state)
{
	static const uint32_t choices[] = {CSTRACE_RETURN_STACK, CSTRACE_BRANCH_BROADCAST,
					   CSTRACE_TIMESTAMPS | CSTRACE_CYCLE_COUNTS |
						   CSTRACE_RETURN_STACK};

	for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
		check_workloads(open_for_section(OPTIONS(.flags = choices[i])), in_section, 3);
		check_workloads(open_tracer(OPTIONS(.flags = choices[i])), NULL, 3);
		clean_up(state);
	}
}

static void time_and_cycles_arrive_when_asked_for(void **state)
{
	struct cstrace *tracer =
		open_for_section(OPTIONS(.flags = CSTRACE_TIMESTAMPS | CSTRACE_CYCLE_COUNTS));
	struct cstrace_trace *trace;
	uint64_t times = 0, last_time = 0, cycles = 0;

	(void)state;
	assert_ok(cstrace_call(tracer, migrates, NULL, &trace));
	cstrace_show(trace, CSTRACE_SHOW_TIME | CSTRACE_SHOW_CYCLES);

	struct records records = read_all(trace);

	for (size_t i = 0; i < records.count; i++) {
		if (records.at[i].kind == CSTRACE_CYCLES)
			cycles += records.at[i].to;
		if (records.at[i].kind != CSTRACE_TIME)
			continue;
		assert_true(records.at[i].to >= last_time);
		last_time = records.at[i].to;
		times++;
	}
	assert_true(times >= 4 && cycles > 0);
	free(records.at);
	cstrace_trace_free(trace);
}

void straight(void *unused);
void call_small_functions(void *unused);

__asm__(".text\n"
	".globl straight, straight_middle, straight_end\n"
	".globl call_small_functions, small_functions, small_functions_end\n"
	".type straight, %function\n"
	"straight: hint #34\n"
	"	mov x0, #5\n"
	"1:	nop\n"
	"	nop\n"
	"straight_middle:\n"
	"	nop\n"
	"	tbz x0, #0, 2f\n"
	"	nop\n"
	"2:	nop\n"
	"straight_end:\n"
	"	subs x0, x0, #1\n"
	"	b.ne 1b\n"
	"	ret\n"
	".size straight, . - straight\n"
	/* Each of these runs on into the next. */
	".balign 64\n"
	"call_small_functions:\n"
	"small_functions:\n"
	".rept 40\n"
	"	hint #34\n"
	"	cbz x0, . + 8\n"
	"	nop\n"
	"	b . + 52\n"
	"	.balign 64\n"
	".endr\n"
	"small_functions_end:\n"
	"	ret\n");

static bool in_middle(uint64_t address)
{
	return address >= (uintptr_t)straight_middle && address < (uintptr_t)straight_end;
}

static void range_that_starts_and_ends_inside_blocks(void **state)
{
	struct cstrace *tracer = open_tracer(NULL);

	(void)state;
	assert_ok(cstrace_filter_range(tracer, straight_middle, straight_end - straight_middle));
	for (int seed = 0; seed < SEEDS; seed++) {
		board_set_seed(seed);
		assert_int_equal(assert_trace_is_true(tracer, straight, in_middle), 5);
	}
}

static bool in_every_other_function(uint64_t address)
{
	return address >= (uintptr_t)small_functions && address < (uintptr_t)small_functions_end &&
	       (address - (uintptr_t)small_functions) / SMALL_FUNCTION_SIZE % 2;
}

static void more_filters_than_comparators(void **state)
{
	struct cstrace *tracer = open_tracer(NULL);

	(void)state;
	for (int i = 1; i < SMALL_FUNCTIONS; i += 2)
		assert_ok(cstrace_filter_range(tracer, small_functions + i * SMALL_FUNCTION_SIZE,
					       SMALL_FUNCTION_SIZE));
	for (int seed = 0; seed < SEEDS; seed++) {
		board_set_seed(seed);
		assert_int_equal(
			assert_trace_is_true(tracer, call_small_functions, in_every_other_function),
			SMALL_FUNCTIONS);
	}
}

__attribute__((noinline)) static struct records records_of_a_region(struct cstrace *tracer)
{
	struct cstrace_trace *trace;
	int error = cstrace_begin(tracer);

	jump_table(NULL);
	signal_handler(NULL);
	libc_calls(NULL);
	error |= cstrace_end(tracer, &trace);
	assert_ok(error);

	struct records records = read_all(trace);

	cstrace_trace_free(trace);
	return records;
}

static void check_repeats(struct cstrace *tracer, int repeats)
{
	free(records_of_a_region(tracer).at); /* binds the PLT */

	struct records first = records_of_a_region(tracer);

	for (int i = 0; i < repeats; i++) {
		board_set_seed(i);

		struct records again = records_of_a_region(tracer);

		assert_int_equal(again.count, first.count);
		assert_true(memcmp(again.at, first.at, first.count * sizeof *first.at) == 0);
		free(again.at);
	}
	free(first.at);
}

static void repeats_are_identical_under_any_seed(void **state)
{
	(void)state;
	check_repeats(open_for_section(NULL), 1000);
	check_repeats(open_tracer(NULL), amount(200, 1000));
}

static void begin_and_end_do_not_show(void **state)
{
	struct cstrace *tracer = open_tracer(NULL);
	struct cstrace_trace *trace;
	struct cstrace_symbol symbol;

	(void)state;
	assert_ok(cstrace_call(tracer, loops, NULL, &trace));

	struct records records = read_all(trace);

	assert_int_equal(records.at[0].kind, CSTRACE_ENTER);
	assert_int_equal(records.at[0].to, (uintptr_t)loops);
	for (size_t i = 0; i < records.count; i++) {
		if (!cstrace_is_branch(&records.at[i]))
			continue;
		assert_true(cstrace_symbolise(trace, records.at[i].from, &symbol));
		assert_string_equal(symbol.function, "loops");
	}
	free(records.at);
	cstrace_trace_free(trace);
}

static void a_trace_outlives_its_tracer_and_rewinds(void **state)
{
	struct cstrace *tracer = open_for_walk(NULL);
	struct cstrace_trace *trace;

	assert_ok(cstrace_begin(tracer));
	walk(7, 1000);
	assert_ok(cstrace_end(tracer, &trace));
	assert_true(is_whole_walk(trace_walk(tracer, 8, 1000), 1000));
	clean_up(state);
	free(read_all(trace).at);
	assert_ok(cstrace_rewind(trace));
	assert_true(is_whole_walk(summarise(trace, 7), 1000));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		board_test(all_user_code),
		board_test(libc_outside_the_filter),
		board_test(libc_inside_the_filter),
		board_test(every_option),
		board_test(time_and_cycles_arrive_when_asked_for),
		board_test(range_that_starts_and_ends_inside_blocks),
		board_test(more_filters_than_comparators),
		board_test(repeats_are_identical_under_any_seed),
		board_test(begin_and_end_do_not_show),
		board_test(a_trace_outlives_its_tracer_and_rewinds),
	};

	return run_tests_on_board(tests);
}
