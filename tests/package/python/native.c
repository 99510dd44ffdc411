/* Native code for test_tracing.py to trace. */

static volatile long ticks;

__attribute__((noinline)) void tick(void)
{
	ticks++;
}

__attribute__((noinline)) void unused(void)
{
	ticks = 0;
}

void repeat(long times)
{
	for (long i = 0; i < times; i++)
		tick();
}
