/* A library whose first call binds three symbols: one of its own, an IFUNC and one of libc's. */
#include <stdlib.h>

static volatile int sum;

void lazy_plain(void)
{
	sum++;
}

static void add_two(void)
{
	sum += 2;
}

__attribute__((used)) static void (*choose(void))(void)
{
	for (int i = 0; i < 3 && sum >= 0; i++)
		sum++;
	return add_two;
}

void lazy_chosen(void) __attribute__((ifunc("choose")));

void lazy_entry(void *unused)
{
	(void)unused;
	lazy_plain();
	lazy_chosen();
	sum += (int)a64l("x");
}
