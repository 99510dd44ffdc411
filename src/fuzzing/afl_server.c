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
#include <sys/mman.h>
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
	GRACE_MS = (DELIVERY_SECONDS + 1) * 1000,
};

struct child {
	pid_t pid; /* 0 if there is none */
	int pidfd;
};

struct server {
	const struct afl_job *job;
	struct child stand_in, worker;
	int worker_socket; /* takes a byte to start an input, and gives one when it is done */
	volatile bool *lacks_coverage; /* shared with the worker */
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
	if (job->inputs_per_process > 1)
		LLVMFuzzerTestOneInput((const uint8_t *)"", 0);
	cstrace_afl_catch_deaths(job->runner, server->lacks_coverage);
	for (size_t done = 0; receive(socket, &byte, 1);) {
		job->run_input();
		if (++done == job->inputs_per_process)
			break;
		nudge(socket);
	}
	_exit(EXIT_SUCCESS);
}

static void start_worker(struct server *server)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
		cstrace_fuzz_die("cannot make a socket pair: %m");
	if (start_child(&server->worker)) {
		close(sockets[0]);
		work(server, sockets[1]);
	}
	close(sockets[1]);
	server->worker_socket = sockets[0];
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

/* Returns the worker's wait status. */
static int run_in_worker(struct server *server)
{
	if (!server->worker.pid)
		start_worker(server);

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

	*server->lacks_coverage = false;
	nudge(server->worker_socket);
	TEMP_FAILURE_RETRY(poll(events, EVENT_COUNT, -1));
	if (events[DONE].revents && receive(server->worker_socket, &byte, 1))
		return STATUS_ALIVE;
	if (events[OUT_OF_TIME].revents)
		tgkill(server->worker.pid, server->worker.pid, SIGNAL_OUT_OF_TIME);
	TEMP_FAILURE_RETRY(poll(&events[DEATH], 1, GRACE_MS));
	return end_worker(server);
}

static bool is_out_of_time(const struct server *server)
{
	return poll(&(struct pollfd){.fd = server->stand_in.pidfd, .events = POLLIN}, 1, 0) > 0;
}

/* A worker that dies with a gap in its trace cannot run the input again, so a new one does. */
static int run_input(struct server *server)
{
	const struct runner *runner = server->job->runner;
	int status = run_in_worker(server);

	for (int i = 1; i < MOST_ATTEMPTS && *server->lacks_coverage && !is_out_of_time(server);
	     i++) {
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
	struct server server = {.job = job, .worker_socket = -1};

	if (!greet(job))
		return;
	server.lacks_coverage =
		mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (server.lacks_coverage == MAP_FAILED)
		cstrace_fuzz_die("cannot map shared memory: %m");

	for (uint32_t timed_out; receive(REQUEST_FD, &timed_out, sizeof timed_out);) {
		if (server.stand_in.pid && timed_out)
			end_child(&server.stand_in);
		if (!server.stand_in.pid)
			start_stand_in(&server);
		if (!reply(server.stand_in.pid) || !reply(run_input(&server)))
			break;
	}
	_exit(EXIT_SUCCESS);
}
