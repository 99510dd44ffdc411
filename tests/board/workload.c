/* Code that takes every kind of branch and exception. */
#include "workload.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sequences.h"
#include "support.h"

#define INNER __attribute__((noinline, section("inner_work")))

static volatile unsigned sink;
static jmp_buf way_out;

INNER static int compare(const void *left, const void *right)
{
	return *(const int *)left < *(const int *)right ? -1 : 1;
}

/* Deeper than the return stack. */
INNER static void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else if (++sink % 2)
		longjmp(way_out, 1);
	sink++;
}

INNER void sort_numbers(void)
{
	int numbers[250];

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		numbers[i] = (int)(i * i * 7919 % 1009);
	qsort(numbers, COUNT_OF(numbers), sizeof(*numbers), compare);
}

INNER void call_unmapped_code(void)
{
	void (*volatile function)(void) = far_away;

	for (int i = 0; i < 8; i++) {
		madvise(far_away, PAGE_BYTES, MADV_DONTNEED);
		function();
	}
}

void touch_new_page(void)
{
	char *page =
		mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	every_kind();
	store_to(page);
	munmap(page, PAGE_BYTES);
}

void varied_work(void)
{
	sort_numbers();
	count_down(100);
	for (volatile int i = 0; i < 4; i++) {
		sink = i;
		if (!setjmp(way_out))
			recurse(20);
	}
	step_over_traps();
	trap_twice();
	call_unmapped_code();
	usleep(100);
	touch_new_page();
}

void migrating_work(void)
{
	varied_work();
	move_to_cpu(1);
	varied_work();
	move_to_cpu(0);
}
