/* AFL++'s fork server, in the protocol that both 4.04 and 4.21 speak. For each input the fuzzer
 * sends a word, and gets back a process ID and then a wait status.
 *
 * When time runs out the fuzzer kills that process outright, which would lose the coverage. So it
 * is given the ID of a stand-in that only sleeps, and a worker runs the inputs. */
#include "afl.h"
#include "settings.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define HELLO_HAS_OPTIONS 0x80000001U
#define HELLO_MAP_SIZE 0x40000000U /* the size less one follows, from bit 1 */
#define HELLO_SHARED_INPUT 0x01000000U

/* What a persistent process that has finished an input reports. */
#define STATUS_ALIVE W_STOPCODE(SIGSTOP)

enum {
	REQUEST_FD = 198,
	REPLY_FD = 199,
	WARM_UP_MS = 30 * 1000,
	GRACE_MS = (DELIVERY_SECONDS + 1) * 1000,
};

struct child {
	pid_t pid; /* 0 if there is none */
	int pidfd;
};

struct server {
	const struct afl_job *job;
	struct child stand_in, worker;
	int worker_socket; /* gives a byte when the worker is ready for an input, and takes one */
	bool warms_up;
};

static bool receive(int fd, void *bytes, ssize_t size)
{
	return TEMP_FAILURE_RETRY(read(fd, bytes, size)) == size;
}

static bool reply(uint32_t word)
{
	return TEMP_FAILURE_RETRY(write(REPLY_FD, &word, sizeof word)) == sizeof word;
}

static void nudge(int socket)
{
	TEMP_FAILURE_RETRY(send(socket, "", 1, MSG_NOSIGNAL));
}

/* Returns true in the child, which does not outlive the server. */
static bool start_child(struct child *child)
{
	pid_t server = getpid();

	child->pid = fork();
	if (child->pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (getppid() != server)
			_exit(EXIT_FAILURE);
		close(REQUEST_FD);
		close(REPLY_FD);
		return true;
	}
	if (child->pid < 0 || (child->pidfd = syscall(SYS_pidfd_open, child->pid, 0)) < 0)
		cstrace_fuzz_die("cannot start a process: %m");
	return false;
}

/* Kills the child if it is still there, and returns its wait status. */
static int end_child(struct child *child)
{
	int status = 0;

	kill(child->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
	close(child->pidfd);
	child->pid = 0;
	return status;
}

static void start_stand_in(struct server *server)
{
	if (!start_child(&server->stand_in))
		return;
	close(server->worker_socket);
	pause();
	_exit(EXIT_SUCCESS);
}

static _Noreturn void work(const struct server *server, int socket)
{
	const struct afl_job *job = server->job;
	char byte;

	/* What the target sets up on its first call would make one input's coverage differ. */
	if (server->warms_up)
		LLVMFuzzerTestOneInput((const uint8_t *)"", 0);
	if (job->runner->tracer && cstrace_prepare(job->runner->tracer) != 0)
		cstrace_fuzz_die("%s", cstrace_error());
	cstrace_afl_catch_deaths(job->runner);
	for (size_t i = 0; i < job->inputs_per_process; i++) {
		nudge(socket);
		if (!receive(socket, &byte, 1))
			break;
		job->run_input();
	}
	_exit(EXIT_SUCCESS);
}

static int end_worker(struct server *server)
{
	int status = end_child(&server->worker);

	close(server->worker_socket);
	server->worker_socket = -1;
	if (WIFEXITED(status) && WEXITSTATUS(status) == ADAPTER_FAILED)
		cstrace_fuzz_die("the process that runs the harness has given up");
	return status;
}

static bool is_readable(int fd, int wait_ms)
{
	struct pollfd event = {.fd = fd, .events = POLLIN};

	return TEMP_FAILURE_RETRY(poll(&event, 1, wait_ms)) > 0;
}

static bool start_worker(struct server *server)
{
	int sockets[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
		cstrace_fuzz_die("cannot make a socket pair: %m");
	if (start_child(&server->worker)) {
		close(sockets[0]);
		work(server, sockets[1]);
	}
	close(sockets[1]);
	server->worker_socket = sockets[0];
	return is_readable(sockets[0], WARM_UP_MS) && receive(sockets[0], &byte, 1);
}

/* AFL++ makes no empty inputs, so a harness need not survive one. */
static void ready_worker(struct server *server)
{
	while (!server->worker.pid && !start_worker(server)) {
		int status = end_worker(server);

		if (!server->warms_up)
			cstrace_fuzz_die(
				"a new process ended before its first input, with wait status %#x",
				status);
		server->warms_up = false;
	}
}

/* Returns the worker's wait status. */
static int run_in_worker(struct server *server)
{
	enum {
		DEATH,
		DONE,
		OUT_OF_TIME,
		EVENT_COUNT
	};
	struct pollfd events[EVENT_COUNT] = {
		[DEATH] = {.fd = server->worker.pidfd, .events = POLLIN},
		[DONE] = {.fd = server->worker_socket, .events = POLLIN},
		[OUT_OF_TIME] = {.fd = server->stand_in.pidfd, .events = POLLIN},
	};
	char byte;

	server->job->runner->tally->death_lacks_coverage = false;
	nudge(server->worker_socket);
	TEMP_FAILURE_RETRY(poll(events, EVENT_COUNT, -1));
	if (events[DONE].revents && receive(server->worker_socket, &byte, 1))
		return STATUS_ALIVE;
	if (events[OUT_OF_TIME].revents)
		tgkill(server->worker.pid, server->worker.pid, SIGNAL_OUT_OF_TIME);
	is_readable(server->worker.pidfd, GRACE_MS);
	return end_worker(server);
}

/* A worker that dies with a gap in its trace cannot run the input again, so a new one does. */
static int run_input(struct server *server)
{
	const struct runner *runner = server->job->runner;
	int status = run_in_worker(server);

	for (int i = 1; i < MOST_ATTEMPTS && runner->tally->death_lacks_coverage; i++) {
		ready_worker(server);
		if (is_readable(server->stand_in.pidfd, 0))
			break; /* out of time */
		memset(runner->counters, 0, runner->counter_count);
		run_in_worker(server);
	}
	return status;
}

static bool greet(const struct afl_job *job)
{
	uint32_t map_size = job->runner->counter_count, answer;
	uint32_t hello = HELLO_HAS_OPTIONS | HELLO_MAP_SIZE | (map_size - 1) << 1;

	if (!job->has_shared_input)
		return reply(hello);
	return reply(hello | HELLO_SHARED_INPUT) && receive(REQUEST_FD, &answer, sizeof answer);
}

void cstrace_afl_serve(const struct afl_job *job)
{
	struct server server = {
		.job = job, .worker_socket = -1, .warms_up = job->inputs_per_process > 1};

	if (!greet(job))
		return;
	for (uint32_t timed_out; receive(REQUEST_FD, &timed_out, sizeof timed_out);) {
		if (server.stand_in.pid && timed_out)
			end_child(&server.stand_in);
		if (!server.stand_in.pid)
			start_stand_in(&server);

		/* The fuzzer's clock starts at the first reply, so setting up is not held against
		 * an input. */
		ready_worker(&server);
		if (!reply(server.stand_in.pid) || !reply(run_input(&server)))
			break;
	}
	_exit(EXIT_SUCCESS);
}
