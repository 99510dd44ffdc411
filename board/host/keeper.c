/*
 * The keeper owns one QEMU, and lends its channel to one command at a time. It ends QEMU when a
 * command does not hand the board back, as when it is killed, or when none has come for a while.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

enum {
	CHANNEL,
	CONSOLE,
	LENT_FILES
};

struct parcel {
	struct msghdr message;
	struct iovec data;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(LENT_FILES * sizeof(int))];
};

static struct cmsghdr *prepare_parcel(struct parcel *parcel)
{
	*parcel = (struct parcel){
		.data = {&parcel->byte, 1},
		.message = {.msg_iov = &parcel->data,
			    .msg_iovlen = 1,
			    .msg_control = parcel->control,
			    .msg_controllen = sizeof(parcel->control)},
	};
	return (struct cmsghdr *)parcel->control;
}

/* Returns how many seconds to wait for the next command. */
static uint32_t lend(int client, const int files[LENT_FILES])
{
	struct parcel parcel;
	struct cmsghdr *header = prepare_parcel(&parcel);
	uint32_t seconds;

	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	header->cmsg_len = CMSG_LEN(LENT_FILES * sizeof(int));
	memcpy(CMSG_DATA(header), files, LENT_FILES * sizeof(int));
	sendmsg(client, &parcel.message, MSG_NOSIGNAL);
	return read(client, &seconds, sizeof(seconds)) == sizeof(seconds) ? seconds : 0;
}

bool receive_board(int keeper, struct board *board)
{
	struct parcel parcel;
	struct cmsghdr *header = prepare_parcel(&parcel);
	int files[LENT_FILES];

	if (recvmsg(keeper, &parcel.message, 0) <= 0 || !parcel.message.msg_controllen) {
		close(keeper);
		return false;
	}
	memcpy(files, CMSG_DATA(header), sizeof(files));
	*board = (struct board){
		.channel = files[CHANNEL], .console = files[CONSOLE], .keeper = keeper};
	return true;
}

void release_board(const struct board *board, uint32_t keep_seconds)
{
	send(board->keeper, &keep_seconds, sizeof(keep_seconds), MSG_NOSIGNAL);
	/* The keeper hangs up when the board is idle, or gone. */
	recv(board->keeper, &(char){0}, 1, 0);
}

bool is_same_user(int socket)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       peer.uid == geteuid();
}

/* Returns -1 when the time is up or QEMU has gone. */
static int await_client(int listener, int channel, uint32_t seconds)
{
	struct pollfd files[] = {{.fd = listener, .events = POLLIN}, {.fd = channel}};

	while (poll(files, COUNT_OF(files), seconds * 1000) > 0 && !files[1].revents) {
		int client = accept(listener, NULL, NULL);

		if (client < 0 || is_same_user(client))
			return client;
		close(client);
	}
	return -1;
}

/* Whoever reads the command's output must not wait for the keeper to close it. */
static void close_all_but(int first, int second)
{
	int low = first < second ? first : second;
	int high = first < second ? second : first;

	close_range(STREAM_COUNT, low - 1, 0);
	close_range(low + 1, high - 1, 0);
	close_range(high + 1, ~0U, 0);
}

static _Noreturn void keep(const struct options *options, const struct parts *parts, int client,
			   int listener)
{
	int files[LENT_FILES], channel[2];

	close_all_but(client, listener < 0 ? client : listener);
	files[CONSOLE] = memory_file("console", NULL, 0);
	must(fcntl(files[CONSOLE], F_SETFL, O_APPEND), "fcntl");
	must(socketpair(AF_UNIX, SOCK_STREAM, 0, channel), "socketpair");
	files[CHANNEL] = channel[0];
	must(fcntl(channel[0], F_SETFD, FD_CLOEXEC), "fcntl");

	pid_t qemu = start_qemu(options, parts, channel[1], files[CONSOLE]);

	close(channel[1]);
	dup2(files[CONSOLE], STDIN_FILENO);
	dup2(files[CONSOLE], STDOUT_FILENO);
	dup2(files[CONSOLE], STDERR_FILENO);
	for (uint32_t seconds; client >= 0 && (seconds = lend(client, files));) {
		close(client);
		client = await_client(listener, files[CHANNEL], seconds);
	}
	close(listener);
	kill(qemu, SIGKILL);
	waitpid(qemu, NULL, 0);
	_exit(EXIT_SUCCESS);
}

int start_keeper(const struct options *options, const struct parts *parts, int listener)
{
	int ends[2];

	must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "socketpair");
	pid_t pid = must(fork(), "fork");

	/* As a grandchild in its own session, it is spared what is aimed at the command. */
	if (pid == 0) {
		setsid();
		if (must(fork(), "fork") == 0)
			keep(options, parts, ends[1], listener);
		_exit(EXIT_SUCCESS);
	}
	waitpid(pid, NULL, 0);
	close(ends[1]);
	return ends[0];
}
