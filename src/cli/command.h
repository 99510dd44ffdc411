/* What the subcommands have in common. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

enum exit_status {
	STATUS_WHOLE,
	STATUS_GAPS,
	STATUS_UNUSABLE, /* the input, the output or the command line */
};

/* Prints a line to standard error, as safe text, and gives STATUS_UNUSABLE. */
__attribute__((format(printf, 1, 2))) int complain(const char *format, ...);

/* Each gets its arguments with "cstrace NAME" first, ready for argp_parse(), and gives an exit
 * status. main() then checks that standard output was written. */
int decode_command(int argc, char **argv);
int report_command(int argc, char **argv);
int export_command(int argc, char **argv);
int doctor_command(int argc, char **argv);

#endif
