/* Starts a command, relays its streams and signals, and clears up after it. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"
#include "truth.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

struct job {
	const struct command *command;
	int channel;
	pid_t pid;
	int ours[STREAM_COUNT];
	int theirs[STREAM_COUNT];
	struct message *input; /* on its way into the command's standard input */
	size_t input_done;
	uint64_t input_written;
};

static void close_stream(int *file)
{
	if (*file >= 0)
		close(*file);
	*file = -1;
}

/* The host's terminal does the echoing and ends the lines. */
static void open_terminal(struct job *job, int stream)
{
	struct winsize size = {.ws_row = job->command->rows, .ws_col = job->command->columns};
	struct termios mode;

	/* A shell expects to write to the terminal that it reads. */
	if (stream != STDIN_FILENO && job->command->streams[STDIN_FILENO] == STREAM_TERMINAL) {
		job->ours[stream] = must(dup(job->ours[STDIN_FILENO]), "dup");
		job->theirs[stream] = must(dup(job->theirs[STDIN_FILENO]), "dup");
		return;
	}
	must(openpty(&job->ours[stream], &job->theirs[stream], NULL, NULL, &size), "openpty");
	tcgetattr(job->theirs[stream], &mode);
	mode.c_lflag &= ~ECHO;
	mode.c_oflag &= ~OPOST;
	tcsetattr(job->theirs[stream], TCSANOW, &mode);
}

static void open_stream(struct job *job, int stream)
{
	int ends[2];

	if (job->command->streams[stream] == STREAM_NULL) {
		job->ours[stream] = -1;
		job->theirs[stream] = must(open("/dev/null", O_RDWR), "/dev/null");
		return;
	}
	if (job->command->streams[stream] == STREAM_TERMINAL) {
		open_terminal(job, stream);
	} else {
		must(pipe(ends), "pipe");
		job->ours[stream] = ends[stream == STDIN_FILENO];
		job->theirs[stream] = ends[stream != STDIN_FILENO];
	}
	must(fchown(job->theirs[stream], GUEST_USER, GUEST_USER), "fchown");
	must(fcntl(job->ours[stream], F_SETFL, O_NONBLOCK), "fcntl");
}

/* Makes a list that ends with NULL of the next so many strings. */
static char **take_strings(char **next, size_t count)
{
	char **list = must_have(calloc(count + 1, sizeof(*list)), "calloc");

	for (size_t i = 0; i < count; i++) {
		list[i] = *next;
		*next += strlen(*next) + 1;
	}
	return list;
}

static void become_user(void)
{
	must(setgroups(0, NULL), "setgroups");
	must(setgid(GUEST_USER), "setgid");
	must(setuid(GUEST_USER), "setuid");
}

/* Like execvp, but passes over the host's own programs, which that would feed to a shell. */
static int search_and_execute(const char *program, char **arguments)
{
	const char *folders = getenv("PATH");
	int failure = ENOENT;

	if (strchr(program, '/')) {
		execv(program, arguments);
		return errno;
	}
	for (folders = folders ? folders : "/usr/bin";; folders++) {
		int length = strcspn(folders, ":");
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%.*s/%s", length ? length : 1, length ? folders : ".",
			 program);
		execv(path, arguments);
		if (errno != ENOENT && errno != ENOTDIR)
			failure = errno;
		folders += length;
		if (!*folders)
			return failure;
	}
}

static _Noreturn void execute(const struct job *job, struct command *command)
{
	char *strings = command->strings;
	const char *folder = strings;
	char **writable = take_strings(&strings, command->writable_count);
	const char *program = strings;
	char **arguments = take_strings(&strings, command->argument_count);
	sigset_t none;

	environ = take_strings(&strings, command->environment_count);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	for (int stream = 0; stream < STREAM_COUNT; stream++)
		dup2(job->theirs[stream], stream);
	if (command->errors_join_output)
		dup2(STDOUT_FILENO, STDERR_FILENO);
	closefrom(STREAM_COUNT);
	if (command->streams[STDIN_FILENO] == STREAM_TERMINAL)
		ioctl(STDIN_FILENO, TIOCSCTTY, 0);
	enter_host_files(writable);
	must(chdir(folder), folder);
	umask(command->umask);
	if (!command->as_root)
		become_user();
	else if (getenv("PATH"))
		setenv("PATH", text("%s:/usr/sbin", getenv("PATH")), true);

	board_tell(BOARD_BEGIN_COMMAND, 0);
	errno = search_and_execute(program, arguments);
	if (errno == ENOEXEC)
		errx(EXIT_CANNOT_RUN, "%s: neither an arm64 program nor a script", program);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "%s", program);
}

/* Returns whether there may be more at once. */
static bool relay_output(struct job *job, int stream)
{
	char chunk[CHUNK_SIZE];
	ssize_t size = read(job->ours[stream], chunk, sizeof(chunk));

	if (size > 0)
		send_message(job->channel, MESSAGE_OUTPUT, stream, chunk, size);
	else if (size == 0 || errno != EAGAIN)
		close_stream(&job->ours[stream]);
	return size > 0;
}

static void relay_input(struct job *job)
{
	ssize_t size = write(job->ours[STDIN_FILENO], job->input->payload + job->input_done,
			     job->input->size - job->input_done);

	if (size < 0)
		return;
	job->input_done += size;
	job->input_written += size;
	if (job->input_done < job->input->size)
		return;
	free(job->input);
	job->input = NULL;
	job->input_done = 0;
	send_message(job->channel, MESSAGE_WANT_INPUT, 0, NULL, 0);
}

static void end_input(struct job *job)
{
	if (job->command->streams[STDIN_FILENO] == STREAM_TERMINAL) {
		write_all(job->ours[STDIN_FILENO], &(char){CEOF}, 1);
		send_message(job->channel, MESSAGE_WANT_INPUT, 0, NULL, 0);
	} else {
		close_stream(&job->ours[STDIN_FILENO]);
	}
}

/* A terminal sends its two signals to the whole foreground group, which may not exist yet. */
static void pass_signal(const struct job *job, int number)
{
	pid_t foreground = tcgetpgrp(job->ours[STDIN_FILENO]);
	bool from_keyboard = number == SIGINT || number == SIGQUIT;

	if (!from_keyboard || killpg(foreground > 0 ? foreground : job->pid, number))
		kill(job->pid, number);
}

static void obey_host(struct job *job)
{
	struct message *message = must_have(receive_message(job->channel), "reading the channel");
	int number = message->number;

	if (message->type == MESSAGE_INPUT && message->size) {
		job->input = message;
		return;
	}
	if (message->type == MESSAGE_INPUT)
		end_input(job);
	else if (message->type == MESSAGE_CLOSE)
		close_stream(&job->ours[number]);
	else
		pass_signal(job, number);
	free(message);
}

/* Also reaps orphans. Returns whether the command itself has ended. */
static bool reap(const struct job *job, int deaths, int *wait_status)
{
	struct signalfd_siginfo death;
	pid_t pid;

	must(read(deaths, &death, sizeof(death)), "waiting");
	while ((pid = waitpid(-1, wait_status, WNOHANG)) > 0)
		if (pid == job->pid)
			return true;
	return false;
}

static int relay_until_exit(struct job *job, int deaths)
{
	enum {
		CHANNEL = STREAM_COUNT,
		DEATHS
	};
	int wait_status;

	if (job->ours[STDIN_FILENO] >= 0)
		send_message(job->channel, MESSAGE_WANT_INPUT, 0, NULL, 0);
	for (;;) {
		struct pollfd files[] = {
			[STDIN_FILENO] = {.fd = job->input ? job->ours[STDIN_FILENO] : -1,
					  .events = POLLOUT},
			[STDOUT_FILENO] = {.fd = job->ours[STDOUT_FILENO], .events = POLLIN},
			[STDERR_FILENO] = {.fd = job->ours[STDERR_FILENO], .events = POLLIN},
			[CHANNEL] = {.fd = job->channel, .events = POLLIN},
			[DEATHS] = {.fd = deaths, .events = POLLIN},
		};

		poll(files, COUNT_OF(files), -1);
		if (job->input && files[STDIN_FILENO].revents)
			relay_input(job);
		for (int stream = STDOUT_FILENO; stream < STREAM_COUNT; stream++)
			if (files[stream].revents)
				relay_output(job, stream);
		if (files[CHANNEL].revents)
			obey_host(job);
		if (files[DEATHS].revents && reap(job, deaths, &wait_status))
			return wait_status;
	}
}

static void end_all_processes(void)
{
	kill(-1, SIGKILL);
	while (wait(NULL) > 0)
		;
}

static uint64_t input_read(const struct job *job)
{
	int in_pipe = 0;

	ioctl(job->theirs[STDIN_FILENO], FIONREAD, &in_pipe);
	return job->input_written - in_pipe;
}

static int watch_children(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return must(signalfd(-1, &signals, 0), "signalfd");
}

struct outcome run_command(int channel, struct command *command)
{
	struct job job = {.command = command, .channel = channel};
	struct outcome outcome = {0};
	int deaths = watch_children();

	set_kernel_value("/proc/sys/kernel/perf_event_paranoid", command->paranoid);
	board_set_seed(command->seed);
	board_set_edges(command->edges);
	board_set_overflow(command->overflow_interval);
	for (int stream = 0; stream < STREAM_COUNT; stream++)
		open_stream(&job, stream);
	job.pid = must(fork(), "fork");
	if (job.pid == 0)
		execute(&job, command);
	close_stream(&job.theirs[STDOUT_FILENO]);
	close_stream(&job.theirs[STDERR_FILENO]);

	outcome.wait_status = relay_until_exit(&job, deaths);
	end_all_processes();
	outcome.input_read = input_read(&job);
	for (int stream = STDOUT_FILENO; stream < STREAM_COUNT; stream++)
		while (relay_output(&job, stream))
			;
	for (int stream = 0; stream < STREAM_COUNT; stream++)
		close_stream(&job.ours[stream]);
	close_stream(&job.theirs[STDIN_FILENO]);
	close(deaths);
	free(job.input);
	sync();
	board_tell(BOARD_END_COMMAND, 0);
	return outcome;
}
