/* The main() of a program for AFL++ whose coverage comes from trace. */
#include "afl.h"

#include "settings.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

/* afl-fuzz searches the program for the first of these too, as a sign of instrumentation. */
#define MAP_VARIABLE "__AFL_SHM_ID"
#define INPUT_VARIABLE "__AFL_SHM_FUZZ_ID"

enum {
	USUAL_INPUTS_PER_PROCESS = 10000,
	REJECTED = -1, /* what a harness returns to keep an input out of the corpus */
	READ_SIZE = 1 << 16,
};

__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

/* afl-fuzz passes inputs in shared memory to a program that holds this text. */
__attribute__((used)) const char cstrace_afl_persistent[] = "##SIG_AFL_PERSISTENT##";

struct shared_input {
	uint32_t size;
	uint8_t bytes[];
};

static struct runner runner;
static size_t map_size;
static const struct shared_input *shared_input;
static const char *input_path; /* NULL for standard input */

static void *resize(void *memory, size_t size)
{
	memory = realloc(memory, size ? size : 1);
	if (!memory)
		cstrace_fuzz_die("out of memory for an input of %zu bytes", size);
	return memory;
}

/* An input gets a block of its own size, so that a checking allocator sees an overrun. */
static uint8_t *read_input(const char *path, size_t *size)
{
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
	uint8_t *bytes = NULL;
	ssize_t count = fd < 0 ? -1 : 1;

	for (*size = 0; count > 0; *size += count) {
		bytes = resize(bytes, *size + READ_SIZE);
		count = TEMP_FAILURE_RETRY(read(fd, bytes + *size, READ_SIZE));
	}
	if (count < 0)
		cstrace_fuzz_die("cannot read %s: %m", path ? path : "standard input");
	if (path)
		close(fd);
	return resize(bytes, *size);
}

static void run_and_free(uint8_t *bytes, size_t size)
{
	/* Not checked sooner: a tool may start this program only to ask what size it needs. */
	if (map_size < runner.counter_count)
		cstrace_fuzz_die("the fuzzer's map is too small; set AFL_MAP_SIZE=%zu",
				 runner.counter_count);
	if (cstrace_fuzz_run(&runner, bytes, size) == REJECTED)
		memset(runner.counters + 1, 0, runner.counter_count - 1);
	free(bytes);
}

static void run_file(const char *path)
{
	size_t size;
	uint8_t *bytes = read_input(path, &size);

	run_and_free(bytes, size);
}

static void run_served_input(void)
{
	if (shared_input) {
		size_t size = shared_input->size;

		run_and_free(memcpy(resize(NULL, size), shared_input->bytes, size), size);
		return;
	}
	if (!input_path)
		lseek(STDIN_FILENO, 0, SEEK_SET); /* this may be the input's second run */
	run_file(input_path);
}

/* NULL if the variable is not set. */
static void *attach(const char *variable, size_t *size)
{
	struct shmid_ds status;

	if (!getenv(variable))
		return NULL;

	int id = cstrace_fuzz_number(variable, 0, 0, INT_MAX);
	void *memory = shmat(id, NULL, 0);

	if (memory == (void *)-1 || shmctl(id, IPC_STAT, &status) != 0)
		cstrace_fuzz_die("cannot attach the shared memory that %s names: %m", variable);
	if (size)
		*size = status.shm_segsz;
	return memory;
}

/* The tools discard their target's output, and would only say that the handshake failed. */
static void report_to_fuzzer(void)
{
	char path[PATH_MAX];

	snprintf(path, sizeof path, "/proc/%d/fd/%d", getppid(), STDERR_FILENO);

	int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (fd >= 0)
		cstrace_fuzz_report_to(fd);
}

static void *open_runner(void *unused)
{
	cstrace_fuzz_open(&runner);
	return unused;
}

/* A thread's ring goes when it exits, so the fork server is left holding no locked memory. */
static void open_on_passing_thread(void)
{
	pthread_t thread;
	int code = pthread_create(&thread, NULL, open_runner, NULL);

	if (code)
		cstrace_fuzz_die("cannot start a thread: %s", strerror(code));
	pthread_join(thread, NULL);
}

static void serve(void)
{
	struct afl_job job = {
		.runner = &runner,
		.run_input = run_served_input,
		.inputs_per_process = cstrace_fuzz_number("CSTRACE_FUZZ_INPUTS_PER_PROCESS",
							  USUAL_INPUTS_PER_PROCESS, 1, INT_MAX),
	};

	shared_input = attach(INPUT_VARIABLE, NULL);
	job.has_shared_input = shared_input;
	open_on_passing_thread();
	cstrace_afl_serve(&job);

	/* The tool wants one input run, and no fork server. */
	cstrace_afl_catch_deaths(&runner);
	run_file(input_path);
}

/* Reproducing a crash takes no coverage, and so no hardware. */
static void replay(const char *path)
{
	size_t size;
	uint8_t *bytes = read_input(path, &size);

	LLVMFuzzerTestOneInput(bytes, size);
	free(bytes);
}

int main(int argc, char **argv)
{
	if (getenv(MAP_VARIABLE) && !getenv("AFL_DEBUG_CHILD"))
		report_to_fuzzer();
	if (LLVMFuzzerInitialize)
		LLVMFuzzerInitialize(&argc, &argv);
	runner.counter_count = cstrace_fuzz_counter_count();
	runner.counters = attach(MAP_VARIABLE, &map_size);

	/* As under libFuzzer, options are the harness's own business. */
	for (int i = 1; i < argc; i++) {
		if (argv[i][0] == '-')
			continue;
		input_path = argv[i];
		if (!runner.counters)
			replay(input_path);
	}
	if (runner.counters)
		serve();
	else if (!input_path)
		replay(NULL);
	return EXIT_SUCCESS;
}
