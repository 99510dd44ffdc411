#include "timing.h"

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	READS_PER_THREAD = 40,
	MOST_THREADS = 2
};

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double cpu_seconds(void)
{
	return seconds(CLOCK_THREAD_CPUTIME_ID);
}

/* Adds up the instructions, as OpenCSD's callback does. */
double time_read(struct cstrace_trace *trace)
{
	double start = cpu_seconds();
	volatile uint64_t instructions = read_all(trace).instructions;

	(void)instructions;
	return cpu_seconds() - start;
}

double time_coverage(struct cstrace_trace *trace)
{
	uint8_t counters[COUNTERS] = {0};
	double start = cpu_seconds();

	cover_all(trace, counters);
	return cpu_seconds() - start;
}

double time_profile(struct cstrace_profile *profile, struct cstrace_trace *trace)
{
	double start = cpu_seconds();

	check(cstrace_profile_add(profile, trace));
	return cpu_seconds() - start;
}

double time_process(const char *const arguments[])
{
	posix_spawn_file_actions_t actions;
	struct rusage usage;
	pid_t child;
	int status;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);

	int error = posix_spawnp(&child, arguments[0], &actions, NULL, (char **)arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	if (error || wait4(child, &status, 0, &usage) < 0 || !WIFEXITED(status) ||
	    WEXITSTATUS(status) > 1)
		return -1;
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static void *read_repeatedly(void *argument)
{
	const struct workload *workload = argument;
	struct cstrace_trace *trace =
		trace_of_chunks(workload->chunks.items, workload->chunks.count,
				workload->chunks.items[0].runner.program, workload->trace->markers);

	for (int i = 0; i < READS_PER_THREAD; i++)
		time_read(trace);
	cstrace_trace_free(trace);
	return NULL;
}

double time_threads(const struct workload *workload, unsigned threads)
{
	pthread_t readers[MOST_THREADS];
	double start = seconds(CLOCK_MONOTONIC);

	for (unsigned i = 0; i < threads; i++)
		pthread_create(&readers[i], NULL, read_repeatedly, (void *)workload);
	for (unsigned i = 0; i < threads; i++)
		pthread_join(readers[i], NULL);
	return seconds(CLOCK_MONOTONIC) - start;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

double median(double *values, size_t count)
{
	qsort(values, count, sizeof *values, compare_doubles);
	return values[count / 2];
}
