/*
 * Finds an idle board of the right kind, or boots one. Commands meet through sockets in the
 * abstract namespace, which also serve as locks: they leave no files, and end with their holders.
 */
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "host.h"

#define MOST_BOARDS 32
#define RETRY_MILLISECONDS 20
/* A busy board is worth waiting for about as long as a boot takes. */
#define PATIENCE_MILLISECONDS 4000
#define BOOT_LIMIT_SECONDS 300

typedef int socket_action(int, __CONST_SOCKADDR_ARG, socklen_t);

/* Binds or connects a new socket. Returns -1 if that is refused. */
static int named_socket(socket_action *action, uint64_t identity, const char *role, unsigned slot)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int file = must(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
	int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
			      "cstrace-board/%016" PRIx64 "/%s/%u", identity, role, slot);

	if (action(file, (struct sockaddr *)&address,
		   offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0)
		return file;
	close(file);
	return -1;
}

static struct board boot(const struct options *options, const struct parts *parts, int listener)
{
	struct board board;

	if (!receive_board(start_keeper(options, parts, listener), &board))
		exit(EXIT_BOARD_FAILED); /* the keeper has said why */
	if (poll(&(struct pollfd){.fd = board.channel, .events = POLLIN}, 1,
		 BOOT_LIMIT_SECONDS * 1000) <= 0)
		report_dead_board(&board, 0);
	struct message *ready = receive_message(board.channel);

	if (!ready)
		report_dead_board(&board, 0);
	free(ready);
	return board;
}

/* On success the slot's lease stays open, until this process ends. */
static bool borrow_idle_board(uint64_t identity, struct board *board, bool *any_busy)
{
	*any_busy = false;
	for (unsigned slot = 0; slot < MOST_BOARDS; slot++) {
		int lease = named_socket(bind, identity, "lease", slot);

		if (lease < 0) {
			*any_busy = true;
			continue;
		}
		int keeper = named_socket(connect, identity, "keeper", slot);

		if (keeper >= 0 && !is_same_user(keeper))
			close(keeper);
		else if (keeper >= 0 && receive_board(keeper, board))
			return true;
		close(lease);
	}
	return false;
}

/* Takes the lease of a slot that has no board, and returns its listener, or -1 if there is none. */
static int claim_empty_slot(uint64_t identity)
{
	for (unsigned slot = 0; slot < MOST_BOARDS; slot++) {
		int lease = named_socket(bind, identity, "lease", slot);

		if (lease < 0)
			continue;
		int listener = named_socket(bind, identity, "keeper", slot);

		if (listener >= 0) {
			must(listen(listener, 1), "listen");
			return listener;
		}
		close(lease);
	}
	return -1;
}

struct board acquire_board(const struct options *options, const struct parts *parts)
{
	if (!options->keep_seconds)
		return boot(options, parts, -1);

	uint64_t identity = identify_board(options, parts);
	struct board board;
	bool any_busy;

	/* Commands queue here, so only the first in line runs out of patience and boots. */
	int first_in_line;
	while ((first_in_line = named_socket(bind, identity, "queue", 0)) < 0)
		poll(NULL, 0, RETRY_MILLISECONDS);
	for (int waited = 0; !borrow_idle_board(identity, &board, &any_busy);
	     waited += RETRY_MILLISECONDS) {
		if (!any_busy || waited >= PATIENCE_MILLISECONDS) {
			int listener = claim_empty_slot(identity);

			board = boot(options, parts, listener);
			close(listener);
			break;
		}
		poll(NULL, 0, RETRY_MILLISECONDS);
	}
	close(first_in_line);
	return board;
}
