/* The cstrace command: finds the subcommand and runs it. */
#include "base/text.h"
#include "base/util.h"
#include "cli/command.h"

#include <argp.h>
#include <stdarg.h>
#include <string.h>

enum {
	MESSAGE_SIZE = 4096,
	TITLE_SIZE = 32,
};

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{"decode", decode_command, "list the branches in a trace file"},
	{"report", report_command,
	 "count the functions, blocks, branches and loops of trace files"},
	{"export", export_command,
	 "convert trace files for Perfetto, flame graphs, Graphviz, lcov or LLVM"},
	{"doctor", doctor_command, "say what CoreSight this machine has, and test it"},
};

int complain(const char *format, ...)
{
	char message[MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);
	fputs("cstrace: ", stderr);
	write_text(stderr, message, "");
	fputc('\n', stderr);
	return STATUS_UNUSABLE;
}

static void print_usage(FILE *out)
{
	fputs("Usage: cstrace COMMAND [OPTION...] [ARGUMENT...]\n"
	      "See exactly what code did on Arm, through CoreSight.\n\n",
	      out);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].summary);
	fputs("\n`cstrace COMMAND --help` gives a command's options, with examples.\n", out);
}

static int run(int argc, char **argv)
{
	char title[TITLE_SIZE];

	if (argc < 2) {
		print_usage(stderr);
		return STATUS_UNUSABLE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_usage(stdout);
		return STATUS_WHOLE;
	}
	if (!strcmp(argv[1], "--version")) {
		puts("cstrace " CSTRACE_VERSION);
		return STATUS_WHOLE;
	}
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (!strcmp(argv[1], commands[i].name)) {
			snprintf(title, sizeof title, "cstrace %s", commands[i].name);
			argv[1] = title;
			return commands[i].run(argc - 1, argv + 1);
		}
	}
	return complain("there is no command \"%s\"; `cstrace --help` lists them", argv[1]);
}

int main(int argc, char **argv)
{
	argp_err_exit_status = STATUS_UNUSABLE;
	setvbuf(stderr, NULL, _IOLBF, 0);

	int status = run(argc, argv);

	if (status != STATUS_UNUSABLE && (fflush(stdout) || ferror(stdout)))
		return complain("cannot write the output: %m");
	return status;
}
