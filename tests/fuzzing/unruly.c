/* A harness that does what its input names. The file `runs` gets a line for each run.
 * UNRULY_GAPS=N makes the tracer overflow until there are N such lines.
 * UNRULY_NEEDS_INPUT makes an empty input crash. */
#include "truth.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	OVERFLOW_PERIOD = 50,
	LINE_SIZE = 8,
	UNCACHED_BLOCK = 4096, /* free() takes the arena's lock for one of this size */
};

static int *volatile nowhere;
static long gaps;

static void spin(void)
{
	for (volatile int i = 0; i < 4 * OVERFLOW_PERIOD; i++)
		continue;
}

static void *write_nowhere(void *unused)
{
	*nowhere = 1;
	return unused;
}

static void free_twice(void)
{
	char *volatile block = malloc(UNCACHED_BLOCK);
	char *volatile neighbour = malloc(UNCACHED_BLOCK);

	free(block);
	free(block); /* NOLINT(clang-analyzer-unix.Malloc) */
	free(neighbour);
}

static int recurse(volatile const char *outer)
{
	volatile char frame[UNCACHED_BLOCK] = {*outer};

	return frame[0] ? recurse(frame) + frame[1] : 0;
}

static void crash_on_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, write_nowhere, NULL);
	pthread_join(thread, NULL);
}

static void note_run(void)
{
	int fd = open("runs", O_WRONLY | O_CREAT | O_APPEND, 0644);
	struct stat status;

	dprintf(fd, "%*d\n", LINE_SIZE - 1, getpid());
	fstat(fd, &status);
	close(fd);
	board_set_overflow((status.st_size / LINE_SIZE < gaps) * OVERFLOW_PERIOD);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *text = getenv("UNRULY_GAPS");

	(void)argc;
	(void)argv;
	gaps = text ? strtol(text, NULL, 10) : 0;
	board_set_overflow(gaps ? OVERFLOW_PERIOD : 0);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
#define IS(word) (size == strlen(word) && memcmp(data, word, size) == 0)
	if (!size && getenv("UNRULY_NEEDS_INPUT"))
		abort();
	if (!size)
		return 0;
	spin();
	note_run();
	if (IS("segv"))
		write_nowhere(NULL);
	if (IS("abort"))
		abort();
	if (IS("trap"))
		__builtin_trap();
	if (IS("free"))
		free_twice();
	if (IS("stack"))
		recurse("x");
	if (IS("thread"))
		crash_on_thread();
	if (IS("exit"))
		exit(EXIT_SUCCESS);
	if (IS("hang"))
		for (;;)
			pause();
	if (IS("sleep"))
		while (sleep(1000))
			continue;
	return IS("reject") ? -1 : 0;
}
