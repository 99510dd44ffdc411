/* The parts of the cstrace-board command. */
#ifndef BOARD_HOST_H
#define BOARD_HOST_H

#include <sys/types.h>

#include "hardware.h"
#include "support.h"

struct options {
	/* These make the board. */
	struct hardware hardware;
	const char *kernel;
	const char *module; /* empty for the usual file */
	bool pointer_authentication;
	const char *truth;
	/* These can differ between the commands of one boot. */
	uint32_t seed, edges, overflow_interval;
	int paranoid;
	bool as_root;
	bool show_console;
	uint32_t keep_seconds;
	char **writable;
	size_t writable_count;
	char **arguments;
};

/* Where the board's parts are. */
struct parts {
	char *helpers, *sysroot, *kernel;
	char *module; /* or NULL */
};

/* A board that is up, and ours alone until it is released. */
struct board {
	int channel;
	int console; /* a file that gathers the kernel's and QEMU's messages */
	int keeper;  /* a socket to the process that owns QEMU */
};

/* options.c */
void parse_options(struct options *options, int argc, char **argv);

/* parts.c */
struct parts find_parts(const struct options *options);
/* Tells apart the boards that cannot stand in for each other. */
uint64_t identify_board(const struct options *options, const struct parts *parts);

/* files.c */
int memory_file(const char *name, const void *data, size_t size);
/* Appends all of one file, from an offset, to another. */
void copy_file(int from, off_t offset, int to);

/* device_tree.c */
void add_coresight(int tree_file, const struct hardware *hardware);

/* initramfs.c */
int make_initramfs(const struct parts *parts);

/* qemu.c */
pid_t start_qemu(const struct options *options, const struct parts *parts, int channel,
		 int console);

/* keeper.c */
/* Boots a board in a process of its own. Later commands find it through `listener`, unless -1. */
int start_keeper(const struct options *options, const struct parts *parts, int listener);
/* Returns false if the keeper has gone. */
bool receive_board(int keeper, struct board *board);
void release_board(const struct board *board, uint32_t keep_seconds);
bool is_same_user(int socket);

/* pool.c */
struct board acquire_board(const struct options *options, const struct parts *parts);

/* session.c */
struct outcome run_on_board(const struct options *options, const struct board *board);
_Noreturn void report_dead_board(const struct board *board, off_t console_offset);

#endif
