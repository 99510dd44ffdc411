// See subjects.h.
#include "analysis/subjects.h"

__attribute__((noinline)) static void throws()
{
	throw 1;
}

void by_exception(void)
{
	try {
		throws();
	} catch (int) {
	}
	leaf();
	__asm__ volatile("nop");
}
