/* Sends a command to a board, and stands in for it here until it ends. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

#define BACKGROUND_CHECK_MILLISECONDS 200

struct session {
	int channel;
	bool input_wanted;
	uint64_t input_sent;
	bool ended;
	struct outcome outcome;
};

void report_dead_board(const struct board *board, off_t console_offset)
{
	release_board(board, 0);
	copy_file(board->console, console_offset, STDERR_FILENO);
	errx(EXIT_BOARD_FAILED, "the board stopped, with the messages above");
}

static bool is_same_file(int first, int second)
{
	struct stat a, b;

	return fstat(first, &a) == 0 && fstat(second, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static enum stream_kind kind_of_stream(int file, struct winsize *window)
{
	struct stat status, null;

	if (ioctl(file, TIOCGWINSZ, window) == 0)
		return STREAM_TERMINAL;
	must(fstat(file, &status), "fstat");
	must(stat("/dev/null", &null), "/dev/null");
	return S_ISCHR(status.st_mode) && status.st_rdev == null.st_rdev ? STREAM_NULL
									 : STREAM_PIPE;
}

static uint32_t put_strings(FILE *stream, char *const *list)
{
	uint32_t count = 0;

	for (; list[count]; count++)
		fwrite(list[count], strlen(list[count]) + 1, 1, stream);
	return count;
}

static void send_command(const struct options *options, int channel)
{
	struct winsize window = {0};
	struct command command = {
		.seed = options->seed,
		.edges = options->edges,
		.overflow_interval = options->overflow_interval,
		.paranoid = options->paranoid,
		.umask = umask(0),
		.as_root = options->as_root,
		/* One pipe keeps the two in order. */
		.errors_join_output = is_same_file(STDOUT_FILENO, STDERR_FILENO),
	};
	char *payload;
	size_t size;
	FILE *stream = must_have(open_memstream(&payload, &size), "open_memstream");

	for (int file = 0; file < STREAM_COUNT; file++)
		command.streams[file] = kind_of_stream(file, &window);
	command.rows = window.ws_row;
	command.columns = window.ws_col;
	fwrite(&command, offsetof(struct command, strings), 1, stream);
	command.writable_count = put_strings(stream, options->writable);
	command.argument_count = put_strings(stream, options->arguments);
	command.environment_count = put_strings(stream, environ);
	must(fclose(stream), "packing the command");
	memcpy(payload, &command, offsetof(struct command, strings));
	send_message(channel, MESSAGE_RUN, 0, payload, size);
	free(payload);
}

/* One that is ignored, as under nohup, stays ignored. */
static int catch_signals(void)
{
	static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < COUNT_OF(forwarded); i++) {
		struct sigaction action;

		sigaction(forwarded[i], NULL, &action);
		if (action.sa_handler != SIG_IGN)
			sigaddset(&signals, forwarded[i]);
	}
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	return must(signalfd(-1, &signals, 0), "signalfd");
}

static void forward_signal(int signals, int channel)
{
	struct signalfd_siginfo caught;

	if (read(signals, &caught, sizeof(caught)) > 0)
		send_message(channel, MESSAGE_SIGNAL, caught.ssi_signo, NULL, 0);
}

/* Reading the terminal from the background would stop us, though the command may never read. */
static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

static void forward_input(struct session *session)
{
	char chunk[CHUNK_SIZE];
	ssize_t size = read(STDIN_FILENO, chunk, sizeof(chunk));

	if (size < 0 && errno == EAGAIN)
		return;
	if (size < 0)
		size = 0;
	send_message(session->channel, MESSAGE_INPUT, 0, chunk, size);
	session->input_sent += size;
	session->input_wanted = false;
}

/* A broken pipe is the command's to notice. Any other loss of output fails the run. */
static void deliver_output(const struct message *message, int channel)
{
	if (write_all(message->number, message->payload, message->size))
		return;
	if (errno != EPIPE)
		err(EXIT_BOARD_FAILED, "writing the program's output");
	send_message(channel, MESSAGE_CLOSE, message->number, NULL, 0);
}

/* Returns false if the board has gone. */
static bool obey_guest(struct session *session)
{
	struct message *message = receive_message(session->channel);

	if (!message)
		return false;
	if (message->type == MESSAGE_OUTPUT) {
		deliver_output(message, session->channel);
	} else if (message->type == MESSAGE_WANT_INPUT) {
		session->input_wanted = true;
	} else {
		memcpy(&session->outcome, message->payload, sizeof(session->outcome));
		session->ended = true;
	}
	free(message);
	return true;
}

struct outcome run_on_board(const struct options *options, const struct board *board)
{
	enum {
		INPUT,
		SIGNALS,
		CHANNEL
	};
	struct session session = {.channel = board->channel};
	off_t console_offset = lseek(board->console, 0, SEEK_END);
	int signals = catch_signals();

	send_command(options, board->channel);
	while (!session.ended) {
		bool must_wait = session.input_wanted && is_in_background();
		bool may_read = session.input_wanted && !must_wait;
		struct pollfd files[] = {
			[INPUT] = {.fd = may_read ? STDIN_FILENO : -1, .events = POLLIN},
			[SIGNALS] = {.fd = signals, .events = POLLIN},
			[CHANNEL] = {.fd = board->channel, .events = POLLIN},
		};

		poll(files, COUNT_OF(files), must_wait ? BACKGROUND_CHECK_MILLISECONDS : -1);
		if (files[SIGNALS].revents)
			forward_signal(signals, board->channel);
		if (files[INPUT].revents && !is_in_background())
			forward_input(&session);
		if (files[CHANNEL].revents && !obey_guest(&session))
			report_dead_board(board, console_offset);
	}
	/* If the input is a file, its next reader gets what the command did not read. */
	lseek(STDIN_FILENO, (off_t)(session.outcome.input_read - session.input_sent), SEEK_CUR);
	return session.outcome;
}
