/* See subjects.h. */
#include "analysis/subjects.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#if __has_attribute(noipa)
#define KEPT __attribute__((noipa))
#else
#define KEPT __attribute__((noinline))
#endif

/* After a call, this keeps it from being a tail call. */
#define WORK() __asm__ volatile("nop")

KEPT void leaf(void)
{
	WORK();
}

KEPT void never_runs(void)
{
	WORK();
}

KEPT static void lock(void)
{
	WORK();
}

KEPT static void store(void)
{
	WORK();
}

KEPT static void unlock(void)
{
	WORK();
}

KEPT void locked_stores(int times)
{
	lock();
	while (times--)
		store();
	unlock();
}

KEPT void store_too_early(void)
{
	store();
	locked_stores(1);
	WORK();
}

KEPT void allocates(void)
{
	void *volatile memory = malloc(1);

	free(memory);
	WORK();
}

KEPT void binds_lazily(void)
{
	volatile long value = a64l("1");

	(void)value;
}

KEPT void copies(void)
{
	static char from[100], to[sizeof from];
	volatile size_t size = sizeof from;

	memcpy(to, from, size);
	__asm__ volatile("" : : "r"(to), "r"(from) : "memory");
}

static inline __attribute__((always_inline)) void sometimes_inlined(void)
{
	WORK();
}

KEPT void has_inlined_copy(void)
{
	sometimes_inlined();
}

KEPT void calls_out_of_line(void)
{
	void (*volatile function)(void) = sometimes_inlined;

	function();
	WORK();
}

KEPT void calls_has_inlined_copy(void)
{
	has_inlined_copy();
	WORK();
}

const int branch_line = __LINE__ + 4;

KEPT int branches(int value)
{
	__asm__ volatile("cbz %w0, 1f; nop; 1:" : : "r"(value));
	return value;
}

KEPT void branches_both_ways(void)
{
	branches(1);
	branches(1);
	branches(0);
}

KEPT void dispatches(int which)
{
	static void (*const volatile functions[])(void) = {lock, unlock};

	functions[which]();
	WORK();
}

KEPT void nested_loops(int outer, int inner)
{
	do {
		int left = inner;

		do
			leaf();
		while (--left);
	} while (--outer);
}

KEPT int recurses(int depth)
{
	int result = depth ? recurses(depth - 1) : 0;

	WORK();
	return result;
}

static sigjmp_buf target;

KEPT static void jumps(void)
{
	siglongjmp(target, 1);
}

KEPT static void calls_jumps(void)
{
	jumps();
	WORK();
}

KEPT void by_longjmp(void)
{
	if (!sigsetjmp(target, 0))
		calls_jumps();
	leaf();
	WORK();
}

KEPT void by_longjmp_past_recursion(int depth)
{
	if (depth == 0)
		jumps();
	if (depth < 2 || !sigsetjmp(target, 0))
		by_longjmp_past_recursion(depth - 1);
	leaf();
	WORK();
}

KEPT static void handles(int number)
{
	if (number == SIGUSR2)
		jumps();
	store();
	WORK();
}

KEPT static void raises(int number)
{
	signal(number, handles);
	raise(number);
	WORK();
}

KEPT void by_signal(void)
{
	raises(SIGUSR1);
	leaf();
	WORK();
}

KEPT void by_siglongjmp(void)
{
	if (!sigsetjmp(target, 1))
		raises(SIGUSR2);
	leaf();
	WORK();
}

KEPT static int compares(const void *a, const void *b)
{
	store();
	return *(const int *)a - *(const int *)b;
}

KEPT void by_callback(void)
{
	int keys[] = {3, 1, 2, 5, 4};

	qsort(keys, sizeof keys / sizeof *keys, sizeof *keys, compares);
	leaf();
	WORK();
}

static ucontext_t resumer, coroutine;

KEPT static void yields(void)
{
	swapcontext(&coroutine, &resumer);
	store();
	WORK();
}

KEPT void by_coroutine(void)
{
	static char stack[1 << 16];

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	coroutine.uc_link = &resumer;
	makecontext(&coroutine, yields, 0);
	swapcontext(&resumer, &coroutine);
	swapcontext(&resumer, &coroutine);
	leaf();
	WORK();
}

KEPT static void pong(int times)
{
	ping(times);
}

KEPT void ping(int times)
{
	if (times)
		pong(times - 1);
}

__asm__(".pushsection .text\n"
	".macro rung number, instruction\n"
	".global rung_\\number\n"
	".type rung_\\number, %function\n"
	"rung_\\number: \\instruction\n"
	".size rung_\\number, 4\n"
	".endm\n"
	".macro next_rung\n"
	"rung \\@, \"b .+4\"\n"
	".endm\n"
	".rept 1999\n"
	"next_rung\n"
	".endr\n"
	"rung last, ret\n"
	".popsection");
