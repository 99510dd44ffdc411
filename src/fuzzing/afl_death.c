/* Delivers the coverage of an input that kills the process. AFL++ tells crashes apart by it, and
 * hangs too. The harness may have died inside malloc() or at the end of its stack, so the trace is
 * decoded by a thread that has its own arena and has been waiting since the start. */
#include "afl.h"
#include "settings.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	HANDLER_STACK_SIZE = 128 << 10
};

static const int deadly_signals[] = {SIGSEGV, SIGBUS,  SIGILL, SIGFPE,
				     SIGTRAP, SIGABRT, SIGSYS, SIGNAL_OUT_OF_TIME};

static struct {
	struct runner *runner;
	pid_t process, harness_thread;
	struct cstrace_trace *trace;
	sem_t ended, counted;
} death;

static void *count_last_trace(void *unused)
{
	while (sem_wait(&death.ended) != 0)
		continue;

	int error =
		cstrace_coverage(death.trace, death.runner->counters, death.runner->counter_count);

	death.runner->tally->death_lacks_coverage = error && error != -ENODATA;
	sem_post(&death.counted);
	return unused;
}

/* A process that the harness forked inherits the handlers, but has no region. */
static bool is_running_harness(void)
{
	return death.runner->is_in_harness && getpid() == death.process;
}

static void deliver(void)
{
	struct timespec deadline;

	if (!is_running_harness() || gettid() != death.harness_thread)
		return;
	death.runner->is_in_harness = false;
	death.runner->tally->death_lacks_coverage = true;
	if (cstrace_end_in_handler(death.runner->tracer, &death.trace) != 0)
		return;
	sem_post(&death.ended);
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += DELIVERY_SECONDS;
	sem_clockwait(&death.counted, CLOCK_MONOTONIC, &deadline);
}

static void on_deadly_signal(int number)
{
	/* Only the harness's thread can end its region. It then kills the process. */
	if (is_running_harness() && gettid() != death.harness_thread) {
		tgkill(death.process, death.harness_thread, number);
		sleep(DELIVERY_SECONDS);
	}
	deliver();

	sigset_t only_this;

	sigemptyset(&only_this);
	sigaddset(&only_this, number);
	signal(number, SIG_DFL);
	raise(number);
	pthread_sigmask(SIG_UNBLOCK, &only_this, NULL);
}

static void start_counting_thread(void)
{
	sigset_t all, former;
	pthread_t thread;

	sem_init(&death.ended, 0, 0);
	sem_init(&death.counted, 0, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &former);

	int code = pthread_create(&thread, NULL, count_last_trace, NULL);

	pthread_sigmask(SIG_SETMASK, &former, NULL);
	if (code)
		cstrace_fuzz_die("cannot start a thread: %s", strerror(code));
}

/* A handler that the program has installed may recover, so it is left alone. */
static void install_handlers(void)
{
	static char memory[HANDLER_STACK_SIZE];
	struct sigaction action = {.sa_handler = on_deadly_signal, .sa_flags = SA_ONSTACK}, former;
	stack_t stack;

	if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
		sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL);
	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < sizeof deadly_signals / sizeof *deadly_signals; i++)
		if (sigaction(deadly_signals[i], NULL, &former) == 0 &&
		    former.sa_handler == SIG_DFL)
			sigaction(deadly_signals[i], &action, NULL);
}

void cstrace_afl_catch_deaths(struct runner *runner)
{
	if (!runner->tracer)
		return;
	death.runner = runner;
	death.process = getpid();
	death.harness_thread = gettid();
	start_counting_thread();
	install_handlers();
	atexit(deliver);
}
