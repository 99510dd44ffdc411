/* What the capture tests on the board share. */
#ifndef TESTS_CAPTURE_SUPPORT_H
#define TESTS_CAPTURE_SUPPORT_H

#include "capture/walk.h"
#include "common/assertions.h"
#include "common/cpu.h"
#include "common/tracer_options.h"

#include <pthread.h>

#define KIB ((size_t)1024)

/* A busy host may stop the CPU that the helper is on, and the gap that results is no fault. */
#define ATTEMPTS_ON_A_BUSY_HOST 20

/* Runs the tests, or those that CSTRACE_TEST matches. */
#define run_tests_on_board(tests) (choose_tests(), cmocka_run_group_tests(tests, NULL, NULL))
#define board_test(test) cmocka_unit_test_teardown(test, clean_up)

void choose_tests(void);

/* Closes the tracers that the next two functions opened, and frees the thread to use any CPU. */
int clean_up(void **state);

struct cstrace *open_tracer(const struct cstrace_options *options);
struct cstrace *open_for_walk(const struct cstrace_options *options); /* filters by walk() */

/* dlopen(), which must succeed. */
void *load_library(const char *path, int mode);

/* `usual`, or `soak` if CSTRACE_SOAK is set. */
uint64_t amount(uint64_t usual, uint64_t soak);

int cpu_count(void);
bool regions_take_turns(void);
bool kernel_is_at_least(int major, int minor);

/* Writes to a file that exists, as in sysfs. Returns 0 or an errno. */
int write_text(const char *path, const char *text);

/* The thread ID of the library's helper, once that sleeps, and so has set its own affinity. */
int idle_helper_tid(void);

/* Sleeps until the helper has done a whole round. A region must be running. A busy host holds the
 * helper up whenever it stops any CPU that the helper must interrupt. */
void wait_for_helper(void);

struct summary {
	struct walk_check walk;
	uint64_t branches;
	uint64_t branches_after_gaps; /* since the last gap */
	uint64_t gaps;
	uint32_t causes;       /* a bit for each enum cstrace_gap */
	char explanation[512]; /* of the first gap */
	int error;	       /* from cstrace_read() */
};

/* Reads a trace of walks from `seed` to its end, and frees it. */
struct summary summarise(struct cstrace_trace *trace, uint64_t seed);

/* Whether the trace held just that many steps. If not, says what it held. Any thread may ask. */
bool is_whole_walk(struct summary summary, uint64_t steps);
void assert_gap(struct summary summary, enum cstrace_gap cause, const char *words);
void assert_whole_or_gap(struct summary summary, uint64_t steps, enum cstrace_gap cause,
			 const char *words);

/* Fails, with the explanation, if the record is a gap. */
void assert_not_gap(struct cstrace_trace *trace, const struct cstrace_branch *record);

/* Traces a walk in one region. If that fails, the summary has the error. */
struct summary trace_walk(struct cstrace *tracer, uint64_t seed, uint64_t steps);

/* A region that sleeps, on CPU 1, is whole: the kernel's way of cutting one short after a failure
 * does not work on CPU 0, or without a context switch. */
void assert_recovered(struct cstrace *tracer);

/* Runs `work` on so many threads at once, each given its index, and counts the false results. */
typedef bool thread_work(void *context, int index);
int count_failures_on_threads(int count, thread_work *work, void *context);

/* Forks a child that exits with 0 if `work` gives true. */
pid_t start_child(thread_work *work, void *context, int index);
int wait_for(pid_t child); /* the status, as waitpid() gives it */

#endif
