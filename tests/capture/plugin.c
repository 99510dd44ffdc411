/* A library for the tests to load. It is built twice, with different code at the same offsets. */
int plugin_run(int count);

static volatile int total;

__attribute__((noinline)) static void plugin_step(int i)
{
	total += i;
}

int plugin_run(int count)
{
	for (int i = 0; i < count; i++) {
#ifdef VARIANT
		if (total & 1)
			total *= 3;
#endif
		plugin_step(i);
	}
	return total;
}
