/* cstrace-board: runs an arm64 program on emulated CoreSight hardware, as if it ran here. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

/* A descriptor of ours must not take the number of a standard stream that is closed. */
static void reserve_standard_streams(void)
{
	for (int stream = 0; stream < STREAM_COUNT; stream++)
		if (fcntl(stream, F_GETFD) < 0)
			must(open("/dev/null", O_RDWR), "/dev/null");
}

static void die_by(int number)
{
	sigset_t signals;

	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, number);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	raise(number);
}

int main(int argc, char **argv)
{
	static struct options options;

	reserve_standard_streams();
	signal(SIGCHLD, SIG_DFL);
	parse_options(&options, argc, argv);

	struct parts parts = find_parts(&options);
	struct board board = acquire_board(&options, &parts);
	struct outcome outcome = run_on_board(&options, &board);

	if (options.show_console)
		copy_file(board.console, 0, STDERR_FILENO);
	release_board(&board, outcome.board_unchanged ? options.keep_seconds : 0);
	if (WIFSIGNALED(outcome.wait_status)) {
		die_by(WTERMSIG(outcome.wait_status));
		return EXIT_BOARD_FAILED;
	}
	return WEXITSTATUS(outcome.wait_status);
}
