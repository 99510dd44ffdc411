/* The parts of the guest's init. */
#ifndef BOARD_GUEST_H
#define BOARD_GUEST_H

#include "support.h"

void mount_devices(void);
void mount_guest_packages(void);
/* Gives the calling process a fresh view of the host's files as its root. */
void enter_host_files(char *const *writable);

void set_kernel_value(const char *path, int value);
/* Returns a description, to be freed, of all that a command run as root is likely to change. */
char *describe_board(void);

/* Runs a command to its end, relaying its streams. */
struct outcome run_command(int channel, struct command *command);

#endif
