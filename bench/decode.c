/* Times libcstrace beside OpenCSD on the same bytes, in turns, and prints ratios of medians. */
#include "timing.h"

#include <cstrace.h>
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
	"usage: cstrace-bench [OPTION]... [INPUT]...\n"
	"Each INPUT is a perf.data file or a snapshot. Options apply to those after them.\n"
	"  --rounds N       turns for each decoder (default 5)\n"
	"  --symfs DIR      where a perf.data file's binaries are\n"
	"  --commands       also time `cstrace decode`, and `perf script` once\n"
	"  --threads INPUT  time two threads against one\n"
	"  --generated      time generated traces with speculation, timing and a return stack\n"
	"  --fuzzing FILE   time coverage of the traces that record-small-traces saved\n";

enum {
	MOST_ROUNDS = 99
};

struct settings {
	size_t rounds;
	const char *symfs;
	bool commands;
};

enum job {
	PEER,
	READ_AFTER_PEER,
	READ,
	COVERAGE_AFTER_READ,
	COVERAGE,
	NEW_PROFILE,
	PROFILE,
	FIRST_READ,
	SUMMARY,
	TEXT,
	JOBS
};

static const char *const job_names[JOBS] = {
	[PEER] = "OpenCSD",
	[READ_AFTER_PEER] = "cstrace_read, after other work",
	[READ] = "cstrace_read, warm",
	[COVERAGE_AFTER_READ] = "cstrace_coverage, after other work",
	[COVERAGE] = "cstrace_coverage, warm",
	[NEW_PROFILE] = "cstrace_profile_add, new profile",
	[PROFILE] = "cstrace_profile_add, warm",
	[FIRST_READ] = "cstrace_read, first in a process",
	[SUMMARY] = "cstrace decode --format=summary",
	[TEXT] = "cstrace decode",
};

static void print_row(const char *job, uint64_t branches, double seconds, double peer_seconds,
		      const char *peer)
{
	printf("  %-34s %8.1f M branches/s", job, (double)branches / seconds / 1e6);
	if (peer)
		printf(" %7.1f x %s", peer_seconds / seconds, peer);
	putchar('\n');
	fflush(stdout);
}

/* In a new process, where the allocator and the CPU's caches are as cold as the block cache. */
static double time_first_read(const char *path, const char *symfs)
{
	int result[2];
	double seconds = -1;

	if (pipe(result))
		err(1, "pipe");
	if (!fork()) {
		dup2(result[1], STDOUT_FILENO);
		execl("/proc/self/exe", "cstrace-bench", "--symfs", symfs ? symfs : "",
		      "--first-read", path, NULL);
		_exit(1);
	}
	close(result[1]);
	if (read(result[0], &seconds, sizeof seconds) != sizeof seconds)
		errx(1, "the first read of %s failed", path);
	close(result[0]);
	wait(NULL);
	return seconds;
}

static double time_command(const char *format, const char *path, const char *symfs)
{
	double seconds = time_process((const char *[]){CSTRACE_COMMAND, "decode", format, path,
						       symfs ? "--symfs" : NULL, symfs, NULL});

	if (seconds < 0)
		errx(1, "cstrace decode %s %s failed", format, path);
	return seconds;
}

static void compare_with_perf(const char *path, const char *symfs, uint64_t branches, double ours)
{
	double theirs =
		time_process((const char *[]){"perf", "script", "--force", "--itrace=b", "-i", path,
					      symfs ? "--symfs" : NULL, symfs, NULL});

	if (theirs < 0)
		puts("  this machine's perf cannot decode the file");
	print_row(job_names[TEXT], branches, ours, theirs, theirs < 0 ? NULL : "perf script");
}

/* `path` is NULL for a workload that has no file. */
static void time_workload(const char *name, struct workload *workload, const char *path,
			  const struct settings *settings)
{
	double seconds[JOBS][MOST_ROUNDS] = {0}, medians[JOBS];
	struct peer *peer = peer_open();
	uint64_t peer_instructions = 0;

	cstrace_show(workload->trace, CSTRACE_SHOW_TIME | CSTRACE_SHOW_CYCLES);
	time_coverage(workload->trace);

	struct totals totals = read_all(workload->trace);

	for (size_t round = 0; round < settings->rounds; round++) {
		struct cstrace_profile *profile;
		double start = cpu_seconds();

		peer_instructions =
			peer_decode(peer, workload->chunks.items, workload->chunks.count);
		seconds[PEER][round] = cpu_seconds() - start;
		/* The first of each pair finds the block cache full, but the CPU's caches cold. */
		seconds[READ_AFTER_PEER][round] = time_read(workload->trace);
		seconds[READ][round] = time_read(workload->trace);
		seconds[COVERAGE_AFTER_READ][round] = time_coverage(workload->trace);
		seconds[COVERAGE][round] = time_coverage(workload->trace);
		check(cstrace_profile_new(&profile));
		seconds[NEW_PROFILE][round] = time_profile(profile, workload->trace);
		seconds[PROFILE][round] = time_profile(profile, workload->trace);
		cstrace_profile_free(profile);
		if (path)
			seconds[FIRST_READ][round] = time_first_read(path, settings->symfs);
		if (path && settings->commands) {
			seconds[SUMMARY][round] =
				time_command("--format=summary", path, settings->symfs);
			seconds[TEXT][round] =
				time_command("--format=branches", path, settings->symfs);
		}
	}
	printf("%s: %" PRIu64 " branches, %" PRIu64 " instructions (OpenCSD: %" PRIu64 ")\n", name,
	       totals.branches, totals.instructions, peer_instructions);
	for (enum job job = 0; job < JOBS; job++) {
		medians[job] = median(seconds[job], settings->rounds);
		if (medians[job] > 0 && job == TEXT)
			compare_with_perf(path, settings->symfs, totals.branches, medians[job]);
		else if (medians[job] > 0)
			print_row(job_names[job], totals.branches, medians[job], medians[PEER],
				  job == PEER ? NULL : job_names[PEER]);
	}
	peer_close(peer);
}

static void time_file(const char *path, const struct settings *settings)
{
	struct workload workload;

	workload_from_trace(&workload, load_trace(path, settings->symfs));
	time_workload(basename(path), &workload, path, settings);
	workload_free(&workload);
}

static void time_generated(const struct settings *settings)
{
	static const struct {
		const char *name;
		struct features features;
	} kinds[] = {
		{"generated, ETE with speculation", {CSTRACE_ETE, .speculation = 32}},
		{"generated, timestamps and cycles",
		 {CSTRACE_ETMV4, .timestamps = true, .cycles = true}},
		{"generated, return stack", {CSTRACE_ETMV4, .return_stack = true}},
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		struct workload workload;

		workload_generate(&workload, &kinds[i].features);
		time_workload(kinds[i].name, &workload, NULL, settings);
		workload_free(&workload);
	}
}

static void time_two_threads(const char *path, const struct settings *settings)
{
	double one[MOST_ROUNDS], two[MOST_ROUNDS];
	struct workload workload;

	workload_from_trace(&workload, load_trace(path, settings->symfs));
	time_threads(&workload, 2);
	for (size_t round = 0; round < settings->rounds; round++) {
		one[round] = time_threads(&workload, 1);
		two[round] = time_threads(&workload, 2);
	}
	printf("%s: two threads on one program decode %.2f x as much as one\n", basename(path),
	       2 * median(one, settings->rounds) / median(two, settings->rounds));
	workload_free(&workload);
}

/* The first chunk of the next region, in a file that tells regions apart by thread. */
static const struct chunk *next_region(const struct chunk *region, const struct chunk *end)
{
	const struct chunk *next = region;

	while (next < end && next->runner.tid == region->runner.tid)
		next++;
	return next;
}

/* Each region is a trace of its own, as a fuzzer's would be, and all share the program's cache. */
static double time_small_traces(const struct chunk *region, const struct chunk *end)
{
	static uint8_t counters[COUNTERS];
	double start = cpu_seconds();

	for (const struct chunk *next; region < end; region = next) {
		next = next_region(region, end);

		struct cstrace_trace *trace =
			trace_of_chunks(region, next - region, region->runner.program,
					(struct markers){.start = true, .end = true});

		check(cstrace_coverage(trace, counters, sizeof counters));
		cstrace_trace_free(trace);
	}
	return cpu_seconds() - start;
}

/* The first share of the inputs warms the cache, and each round times a share not seen before. */
static void time_fuzzing(const char *path, const struct settings *settings)
{
	double ours[MOST_ROUNDS + 1], theirs[MOST_ROUNDS + 1];
	struct peer *peer = peer_open();
	struct workload workload;

	workload_from_trace(&workload, load_trace(path, settings->symfs));

	const struct chunk *first = workload.chunks.items, *end = first + workload.chunks.count;
	size_t regions = end[-1].runner.tid, share = regions / (settings->rounds + 1), bytes = 0;

	if (!share)
		errx(1, "%s has too few traces for %zu rounds", path, settings->rounds);
	for (size_t round = 0; round <= settings->rounds; round++) {
		const struct chunk *last = first;
		double start = cpu_seconds();

		for (size_t i = 0; i < share; i++)
			last = next_region(last, end);
		peer_decode(peer, first, last - first);
		theirs[round] = cpu_seconds() - start;
		ours[round] = time_small_traces(first, last);
		first = last;
	}
	for (size_t i = 0; i < workload.chunks.count; i++)
		bytes += workload.chunks.items[i].size;

	uint64_t branches = read_all(workload.trace).branches / regions;

	printf("%s: %zu traces, of %zu bytes and %" PRIu64 " branches on average\n", basename(path),
	       regions, bytes / regions, branches);
	print_row("cstrace_coverage, on new inputs", branches * share,
		  median(ours + 1, settings->rounds), median(theirs + 1, settings->rounds),
		  job_names[PEER]);
	peer_close(peer);
	workload_free(&workload);
}

static void report_first_read(const char *path, const char *symfs)
{
	struct cstrace_trace *trace = load_trace(path, symfs);
	double seconds = time_read(trace);

	fwrite(&seconds, sizeof seconds, 1, stdout);
	cstrace_trace_free(trace);
}

static _Noreturn void exit_with_usage(void)
{
	fputs(usage, stderr);
	exit(2);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{"rounds", required_argument, NULL, 'r'},
		{"symfs", required_argument, NULL, 's'},
		{"commands", no_argument, NULL, 'c'},
		{"threads", required_argument, NULL, 't'},
		{"generated", no_argument, NULL, 'g'},
		{"fuzzing", required_argument, NULL, 'f'},
		{"first-read", required_argument, NULL, '1'},
		{0},
	};
	struct settings settings = {.rounds = 5};

	if (argc < 2)
		exit_with_usage();
	for (int option; (option = getopt_long(argc, argv, "-", options, NULL)) != -1;) {
		if (option == 'r')
			settings.rounds = MAX(1, MIN(strtoul(optarg, NULL, 10), MOST_ROUNDS));
		else if (option == 's')
			settings.symfs = *optarg ? optarg : NULL;
		else if (option == 'c')
			settings.commands = true;
		else if (option == 't')
			time_two_threads(optarg, &settings);
		else if (option == 'g')
			time_generated(&settings);
		else if (option == 'f')
			time_fuzzing(optarg, &settings);
		else if (option == '1')
			report_first_read(optarg, settings.symfs);
		else if (option == 1)
			time_file(optarg, &settings);
		else
			exit_with_usage();
	}
	return 0;
}
