/* Draws the percentage from a thread of its own, since one library call may read a whole trace. */
#include "cli/progress.h"

#include "base/clock.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_DELAY (500 * MILLISECOND)
#define INTERVAL (100 * MILLISECOND)

static bool ends_within(struct progress *progress, uint64_t duration)
{
	struct timespec deadline = timespec_of(clock_now() + duration);

	return sem_clockwait(&progress->ended, CLOCK_MONOTONIC, &deadline) == 0;
}

static void *draw(void *argument)
{
	struct progress *progress = argument;

	if (ends_within(progress, FIRST_DELAY))
		return NULL;
	do
		dprintf(STDERR_FILENO, "\rdecoding: %3.0f%%",
			100 * cstrace_progress(progress->trace));
	while (!ends_within(progress, INTERVAL));
	dprintf(STDERR_FILENO, "\r\033[K");
	return NULL;
}

static bool output_may_reach_terminal(void)
{
	struct stat status;

	return isatty(STDOUT_FILENO) || fstat(STDOUT_FILENO, &status) || S_ISFIFO(status.st_mode);
}

void progress_start(struct progress *progress, const struct cstrace_trace *trace,
		    bool prints_meanwhile)
{
	*progress = (struct progress){.trace = trace};
	if (!isatty(STDERR_FILENO) || (prints_meanwhile && output_may_reach_terminal()))
		return;
	sem_init(&progress->ended, 0, 0);
	progress->is_running = pthread_create(&progress->thread, NULL, draw, progress) == 0;
}

void progress_end(struct progress *progress)
{
	if (!progress->is_running)
		return;
	sem_post(&progress->ended);
	pthread_join(progress->thread, NULL);
}
