/* The INPUT argument of a command that reads a trace file, and the options that go with it. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include <argp.h>
#include <cstrace.h>

enum {
	MOST_CODE_FILES = 1024,
	MOST_UNITS = 128,
};

struct input {
	const char *path;
	struct cstrace_load_options options;
	struct cstrace_code_file code[MOST_CODE_FILES];
	struct cstrace_unit units[MOST_UNITS];
};

/* A child parser, whose input is a zeroed struct input. It takes one argument, unless the parent
 * takes the arguments itself and sets `path` before ARGP_KEY_SUCCESS. */
extern const struct argp input_argp;

/* Loads `input->path`. NULL, having said why, if it cannot be used. */
struct cstrace_trace *input_load(struct input *input);

/* Reads a whole decimal or 0x number, or ends the program with a usage error. */
uint64_t parse_number(const struct argp_state *state, const char *text);

#endif
