/* The library's one thread. It waits on a bare futex, which a signal handler may wake. */
#include "capture/helper.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/util.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TIME_SLICE (100 * MICROSECOND)

enum job_state {
	JOB_NONE,
	JOB_CLAIMED,
	JOB_POSTED,
	JOB_DONE,
};

static struct helper {
	pthread_t thread;
	helper_round *round; /* NULL if there is no thread */
	atomic_bool stopping;
	atomic_uint wake_count;
	_Atomic uint64_t next_round;

	atomic_uint job_state;
	void (*job)(void *argument);
	alignas(max_align_t) char job_argument[LARGEST_JOB];
} helper;

/* Returns when the word no longer holds `value`, at `deadline`, or for no reason. */
static void wait_on(atomic_uint *word, unsigned value, uint64_t deadline)
{
	struct timespec until = timespec_of(deadline);

	syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value,
		deadline == NEVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
}

static void wake_all(atomic_uint *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

static void wake_helper(void)
{
	atomic_fetch_add(&helper.wake_count, 1);
	wake_all(&helper.wake_count);
}

/* A late helper loses trace. So it does not stay on the CPU of a pinned creator, and asks for a
 * short time slice, which from Linux 6.12 lets it preempt. It works without either. */
static void become_prompt(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} scheduling = {.size = sizeof scheduling,
			.policy = SCHED_OTHER,
			.nice = getpriority(PRIO_PROCESS, 0),
			.runtime = TIME_SLICE};
	cpu_set_t every_cpu;

	memset(&every_cpu, 0xff, sizeof every_cpu);
	sched_setaffinity(0, sizeof every_cpu, &every_cpu);
	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

static void *work(void *unused)
{
	pthread_setname_np(pthread_self(), "cstrace");
	become_prompt();
	for (;;) {
		unsigned wake_count = helper.wake_count;

		if (helper.stopping)
			return unused;
		if (helper.job_state == JOB_POSTED) {
			helper.job(helper.job_argument);
			helper.job_state = JOB_DONE;
			wake_all(&helper.job_state);
		}

		uint64_t next = helper.round();

		/* A region that began during the round may have relied on the earlier plan. */
		if (next > atomic_exchange(&helper.next_round, next)) {
			uint64_t revised = helper.round();

			next = MIN(next, revised);
		}
		wait_on(&helper.wake_count, wake_count, next);
	}
}

int helper_start(helper_round *round)
{
	if (helper.round)
		return 0;

	sigset_t all, former;

	helper.round = round;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &former);

	int code = pthread_create(&helper.thread, NULL, work, NULL);

	pthread_sigmask(SIG_SETMASK, &former, NULL);
	if (!code)
		return 0;
	helper.round = NULL;
	errno = code;
	return fail(code, "cannot start the library's helper thread: %m; raise `ulimit -u`");
}

void helper_stop(void)
{
	if (!helper.round)
		return;
	helper.stopping = true;
	wake_helper();
	pthread_join(helper.thread, NULL);
	helper_forget();
}

void helper_forget(void)
{
	helper = (struct helper){0};
}

void helper_wake(uint64_t time)
{
	if (time < helper.next_round)
		wake_helper();
}

static bool claim_job(uint64_t deadline)
{
	for (;;) {
		unsigned state = JOB_NONE;

		if (atomic_compare_exchange_strong(&helper.job_state, &state, JOB_CLAIMED))
			return true;
		if (clock_now() >= deadline)
			return false;
		wait_on(&helper.job_state, state, deadline);
	}
}

bool helper_run(void (*job)(void *argument), void *argument, size_t size, uint64_t patience)
{
	uint64_t deadline = clock_now() + patience;

	if (!claim_job(deadline))
		return false;
	helper.job = job;
	memcpy(helper.job_argument, argument, size);
	helper.job_state = JOB_POSTED;
	wake_helper();
	while (helper.job_state == JOB_POSTED) {
		if (clock_now() >= deadline)
			return false;
		wait_on(&helper.job_state, JOB_POSTED, deadline);
	}
	memcpy(argument, helper.job_argument, size);
	helper.job_state = JOB_NONE;
	wake_all(&helper.job_state);
	return true;
}
