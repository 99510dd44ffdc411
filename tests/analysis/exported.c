/* The code whose profile exports_test hands to other tools. Parts of it never run. */
volatile int sink;

static int classify(int value)
{
	switch (value % 5) {
	case 0:
		return 10;
	case 1:
	case 2:
		sink = value;
		break;
	case 7:
		sink = -1;
		break;
	default:
		return 30;
	}
	return 20;
}

__attribute__((noinline)) static void seldom(int value)
{
	sink = value;
}

void unused(void)
{
	sink = 0;
}

void subject(void *argument)
{
	for (int i = 0; i < 1000; i++) {
		if (i % 100 == 99)
			seldom(i);
		else
			sink += classify(i);
		if (argument) {
			unused();
			continue;
		}
	}
	while (sink > 3)
		sink /= 2;
}

#ifdef WITH_MAIN
int main(void)
{
	subject(0);
}
#endif
