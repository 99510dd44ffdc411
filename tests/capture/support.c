/* What the capture tests on the board share. */
#include "capture/support.h"

#include "common/require.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	MOST_TRACERS = 8,
	MOST_THREADS = 64,
	BATCH_SIZE = 1024,
	LINE_SIZE = 256,
};

static struct cstrace *tracers[MOST_TRACERS];
static size_t tracer_count;

void choose_tests(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	cmocka_set_test_filter(getenv("CSTRACE_TEST"));
}

int clean_up(void **state)
{
	(void)state;
	while (tracer_count)
		cstrace_close(tracers[--tracer_count]);
	move_to_cpu(-1);
	return 0;
}

struct cstrace *open_tracer(const struct cstrace_options *options)
{
	assert_true(tracer_count < MOST_TRACERS);
	assert_ok(cstrace_open(&tracers[tracer_count], options));
	return tracers[tracer_count++];
}

struct cstrace *open_for_walk(const struct cstrace_options *options)
{
	struct cstrace *tracer = open_tracer(options);

	assert_ok(cstrace_filter_function(tracer, "walk"));
	return tracer;
}

void *load_library(const char *path, int mode)
{
	void *library = dlopen(path, mode);

	if (!library)
		fail_msg("%s", dlerror());
	return library;
}

uint64_t amount(uint64_t usual, uint64_t soak)
{
	return getenv("CSTRACE_SOAK") ? soak : usual;
}

int cpu_count(void)
{
	return sysconf(_SC_NPROCESSORS_CONF);
}

bool regions_take_turns(void)
{
	return access("/sys/bus/coresight/devices/tmc_etr0", F_OK) == 0 &&
	       access("/sys/bus/coresight/devices/tmc_etr1", F_OK) != 0;
}

bool kernel_is_at_least(int major, int minor)
{
	struct utsname names;
	char wanted[32];

	uname(&names);
	snprintf(wanted, sizeof wanted, "%d.%d", major, minor);
	return strverscmp(names.release, wanted) >= 0;
}

int write_text(const char *path, const char *text)
{
	int file = open(path, O_WRONLY);

	if (file < 0)
		return errno;

	int code = write(file, text, strlen(text)) < 0 ? errno : 0;

	close(file);
	return code;
}

static int find_helper(void)
{
	DIR *tasks = opendir("/proc/self/task");
	int found = 0;

	assert_non_null(tasks);
	for (struct dirent *task; !found && (task = readdir(tasks));) {
		char path[PATH_MAX], name[32];

		snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);

		FILE *file = fopen(path, "r");

		if (file && fgets(name, sizeof name, file) && strcmp(name, "cstrace\n") == 0)
			found = strtol(task->d_name, NULL, 10);
		if (file)
			fclose(file);
	}
	closedir(tasks);
	return found;
}

/* What follows `key` on a line of a thread's status. */
static const char *status_of(int tid, const char *key, char line[LINE_SIZE])
{
	bool found = false;

	snprintf(line, LINE_SIZE, "/proc/self/task/%d/status", tid);

	FILE *status = fopen(line, "r");

	REQUIRE(status);
	while (!found && fgets(line, LINE_SIZE, status))
		found = strncmp(line, key, strlen(key)) == 0;
	fclose(status);
	REQUIRE(found);
	return line + strlen(key);
}

static bool is_asleep(int tid)
{
	char line[LINE_SIZE];

	return *status_of(tid, "State:\t", line) == 'S';
}

static long count_sleeps(int tid)
{
	char line[LINE_SIZE];

	return strtol(status_of(tid, "voluntary_ctxt_switches:", line), NULL, 10);
}

static int helper_tid(void)
{
	int tid;

	while (!(tid = find_helper())) /* it names itself when it first runs */
		usleep(1000);
	return tid;
}

int idle_helper_tid(void)
{
	int tid = helper_tid();

	while (!is_asleep(tid))
		usleep(1000);
	return tid;
}

void wait_for_helper(void)
{
	int tid = helper_tid();

	for (long enough = count_sleeps(tid) + 2; count_sleeps(tid) < enough;)
		usleep(1000);
}

static void add_record(struct summary *summary, struct cstrace_trace *trace,
		       const struct cstrace_branch *record)
{
	walk_check_record(&summary->walk, record);
	summary->branches += cstrace_is_branch(record);
	summary->branches_after_gaps += cstrace_is_branch(record);
	if (record->kind != CSTRACE_GAP)
		return;
	if (!summary->gaps++)
		snprintf(summary->explanation, sizeof summary->explanation, "%s",
			 cstrace_explain_gap(trace, record));
	summary->causes |= 1U << record->detail;
	summary->branches_after_gaps = 0;
}

struct summary summarise(struct cstrace_trace *trace, uint64_t seed)
{
	struct summary summary = {.walk.seed = seed};
	struct cstrace_branch batch[BATCH_SIZE];
	ssize_t count;

	while ((count = cstrace_read(trace, batch, BATCH_SIZE)) > 0)
		for (ssize_t i = 0; i < count; i++)
			add_record(&summary, trace, &batch[i]);
	summary.error = count;
	cstrace_trace_free(trace);
	return summary;
}

bool is_whole_walk(struct summary summary, uint64_t steps)
{
	if (!summary.error && !summary.gaps && !summary.walk.wrong &&
	    summary.walk.branches == steps * BRANCHES_PER_STEP)
		return true;
	fprintf(stderr,
		"of %" PRIu64 " branches, %" PRIu64 " are right and %" PRIu64 " wrong; %" PRIu64
		" gaps, causes %#x: %s\n",
		steps * BRANCHES_PER_STEP, summary.walk.branches, summary.walk.wrong, summary.gaps,
		summary.causes, summary.error ? cstrace_error() : summary.explanation);
	return false;
}

void assert_gap(struct summary summary, enum cstrace_gap cause, const char *words)
{
	assert_ok(summary.error);
	if (!(summary.causes & (1U << cause)))
		fail_msg("the gaps' causes are %#x, without %d: %s", summary.causes, cause,
			 summary.explanation);
	assert_contains(summary.explanation, words);
}

void assert_whole_or_gap(struct summary summary, uint64_t steps, enum cstrace_gap cause,
			 const char *words)
{
	if (summary.gaps)
		assert_gap(summary, cause, words);
	else
		assert_true(is_whole_walk(summary, steps));
}

void assert_not_gap(struct cstrace_trace *trace, const struct cstrace_branch *record)
{
	if (record->kind == CSTRACE_GAP)
		fail_msg("gap: %s", cstrace_explain_gap(trace, record));
}

struct summary trace_walk(struct cstrace *tracer, uint64_t seed, uint64_t steps)
{
	struct cstrace_trace *trace;
	int error = cstrace_begin(tracer);

	if (!error) {
		walk(seed, steps);
		error = cstrace_end(tracer, &trace);
	}
	return error ? (struct summary){.error = error} : summarise(trace, seed);
}

void assert_recovered(struct cstrace *tracer)
{
	struct cstrace_trace *trace;

	move_to_cpu(1);
	assert_ok(cstrace_begin(tracer));

	uint64_t seed = walk(1, 100);

	usleep(5000);
	walk(seed, 100);
	assert_ok(cstrace_end(tracer, &trace));
	assert_true(is_whole_walk(summarise(trace, 1), 200));
}

struct worker {
	pthread_t thread;
	thread_work *work;
	void *context;
	int index;
	bool succeeded;
};

static void *run_worker(void *argument)
{
	struct worker *worker = argument;

	worker->succeeded = worker->work(worker->context, worker->index);
	return NULL;
}

int count_failures_on_threads(int count, thread_work *work, void *context)
{
	struct worker workers[MOST_THREADS];
	int failures = 0;

	for (int i = 0; i < count; i++) {
		workers[i] = (struct worker){.work = work, .context = context, .index = i};
		if (pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]) != 0)
			abort();
	}
	for (int i = 0; i < count; i++) {
		pthread_join(workers[i].thread, NULL);
		failures += !workers[i].succeeded;
	}
	return failures;
}

pid_t start_child(thread_work *work, void *context, int index)
{
	pid_t child = fork();

	if (child)
		return child;
	/* cmocka's handlers would carry on with the tests in the child. */
	signal(SIGSEGV, SIG_DFL);
	signal(SIGBUS, SIG_DFL);
	signal(SIGILL, SIG_DFL);
	_exit(!work(context, index));
}

int wait_for(pid_t child)
{
	int status = -1;

	if (child > 0)
		waitpid(child, &status, 0);
	return status;
}
