/* Draws the progress line. */
#include "cli/progress.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const double first_delay = 0.5, interval = 0.1; /* seconds */

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static bool output_may_reach_terminal(void)
{
	struct stat status;

	return isatty(STDOUT_FILENO) || fstat(STDOUT_FILENO, &status) || S_ISFIFO(status.st_mode);
}

struct progress progress_start(bool prints_meanwhile)
{
	return (struct progress){.enabled = isatty(STDERR_FILENO) &&
					    !(prints_meanwhile && output_may_reach_terminal()),
				 .next_time = now() + first_delay};
}

void progress_update(struct progress *progress, const struct cstrace_trace *trace)
{
	if (!progress->enabled || now() < progress->next_time)
		return;
	progress->next_time = now() + interval;
	progress->showing = true;
	fprintf(stderr, "\rdecoding: %3.0f%%", 100 * cstrace_progress(trace));
	fflush(stderr);
}

void progress_end(struct progress *progress)
{
	if (progress->showing)
		fputs("\r\033[K", stderr);
	fflush(stderr);
	progress->showing = false;
}
