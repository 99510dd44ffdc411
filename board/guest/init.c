/* The guest's first process: brings the board up, then runs one command after another. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest.h"

#define CLEAR_KERNEL_LOG 5
#define RETRY_MICROSECONDS 2000

/* The last one drives the sink, and takes its parameters from the kernel's command line. */
static void load_modules(void)
{
	glob_t modules;

	if (glob("/*.ko", 0, NULL, &modules))
		errx(EXIT_BOARD_FAILED, "no kernel modules");
	for (size_t i = 0; i < modules.gl_pathc; i++) {
		const char *path = modules.gl_pathv[i];
		const char *parameters =
			i + 1 == modules.gl_pathc ? getenv("sink_parameters") : NULL;
		int file = must(open(path, O_RDONLY), path);

		must(syscall(SYS_finit_module, file, parameters ? parameters : "", 0), path);
		close(file);
	}
	globfree(&modules);
}

/*
 * The first perf event makes the kernel patch its own scheduler, and the last one patches it back.
 * QEMU 7.2 can miss code changing under another CPU, so this event is opened while there is one
 * CPU, and never closed.
 */
static void hold_perf_open(void)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};

	must(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC),
	     "perf_event_open");
}

static void start_other_cpus(void)
{
	glob_t switches;

	if (glob("/sys/devices/system/cpu/cpu[1-9]/online", 0, NULL, &switches))
		return;
	for (size_t i = 0; i < switches.gl_pathc; i++)
		set_kernel_value(switches.gl_pathv[i], 1);
	globfree(&switches);
}

static int open_channel(void)
{
	glob_t ports;

	while (glob("/dev/vport*p1", 0, NULL, &ports))
		usleep(RETRY_MICROSECONDS);
	int channel = must(open(ports.gl_pathv[0], O_RDWR | O_CLOEXEC), "opening the channel");

	globfree(&ports);
	return channel;
}

static void serve(int channel)
{
	char *as_booted = describe_board();

	send_message(channel, MESSAGE_READY, 0, NULL, 0);
	/* Other messages were meant for a command that has ended. */
	for (struct message *message; (message = receive_message(channel)); free(message)) {
		struct command *command = (struct command *)message->payload;

		if (message->type != MESSAGE_RUN)
			continue;
		struct outcome outcome = run_command(channel, command);
		char *now = command->as_root ? describe_board() : NULL;

		outcome.board_unchanged = !now || strcmp(now, as_booted) == 0;
		free(now);
		klogctl(CLEAR_KERNEL_LOG, NULL, 0);
		send_message(channel, MESSAGE_EXIT, 0, &outcome, sizeof(outcome));
	}
	free(as_booted);
}

/* When this ends the kernel panics, which stops the board. */
int main(void)
{
	program_invocation_short_name = "cstrace-board";
	mount_devices();
	set_kernel_value("/proc/sys/kernel/dmesg_restrict", 0);
	hold_perf_open();
	start_other_cpus();
	load_modules();
	mount_guest_packages();
	serve(open_channel());
	return EXIT_BOARD_FAILED;
}
