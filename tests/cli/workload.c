/* Calls leaf() a known number of times from each of several threads and processes. */
#include <pthread.h>
#include <stdint.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	THREADS = 3,
	CALLS_BETWEEN_SLEEPS = 400,
};

__attribute__((noinline)) void leaf(void)
{
	__asm__ volatile("");
}

static void *call_leaf(void *times)
{
	for (intptr_t call = 1; call <= (intptr_t)times; call++) {
		leaf();
		if (call % CALLS_BETWEEN_SLEEPS == 0)
			usleep(1);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time); /* enters the vDSO */
	call_leaf((void *)500);
	if (argc > 1)
		return 0;
	for (intptr_t i = 0; i < THREADS; i++) {
		pthread_create(&threads[i], NULL, call_leaf, (void *)(1000 * (i + 1)));
		pthread_join(threads[i], NULL);
	}
	if (!fork()) {
		call_leaf((void *)200);
		execl(argv[0], argv[0], "again", NULL);
	}
	wait(NULL);
	return 0;
}
