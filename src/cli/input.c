/* Parses the options that say where a trace's code and registers are. */
#include "cli/input.h"

#include "base/text.h"
#include "base/util.h"
#include "cli/command.h"

#include <string.h>
#include <unistd.h>

enum {
	OPTION_SYMFS = 0x1000,
	OPTION_CACHE,
	OPTION_KERNEL,
	OPTION_CODE,
	OPTION_UNIT,
	OPTION_SYSFS,
	OPTION_UNFORMATTED,
};

static const struct argp_option options[] = {
	{.doc = "Where the code is:", .group = 10},
	{"symfs", OPTION_SYMFS, "DIR", .doc = "a copy of the traced machine's root"},
	{"build-id-cache", OPTION_CACHE, "DIR", .doc = "perf's cache of binaries (~/.debug)"},
	{"kernel", OPTION_KERNEL, "FILE", .doc = "a vmlinux, or a copy of kcore"},
	{"code", OPTION_CODE, "FILE[@ADDRESS]",
	 .doc = "an ELF file and its load bias, or a memory dump and its address; may be repeated"},
	{.doc = "For a raw dump of a sink:"},
	{"sysfs", OPTION_SYSFS, "DIR", .doc = "a copy of /sys/bus/coresight/devices"},
	{"unit", OPTION_UNIT, "TYPE,REG=VALUE...",
	 .doc = "a trace unit; may be repeated. etmv4 and ete take id, trcconfigr, trcidr0, "
		"trcidr1, trcidr2, trcidr8 and trcdevarch; etmv3 and ptm take id, etmcr, etmidr "
		"and etmccer. Add m_profile=1 for a Cortex-M"},
	{"unformatted", OPTION_UNFORMATTED, .doc = "the sink has no formatter (for perf.data too)"},
	{0},
};

static const char *const protocol_names[] = {
	[CSTRACE_ETMV4] = "etmv4",
	[CSTRACE_ETE] = "ete",
	[CSTRACE_ETMV3] = "etmv3",
	[CSTRACE_PTM] = "ptm",
};

enum {
	NEW_PROTOCOLS = 1 << CSTRACE_ETMV4 | 1 << CSTRACE_ETE,
	OLD_PROTOCOLS = 1 << CSTRACE_ETMV3 | 1 << CSTRACE_PTM,
};

static const struct {
	const char *name;
	size_t offset;
	unsigned needed_by;
} registers[] = {
	{"id", offsetof(struct cstrace_unit, trace_id), 0},
	{"m_profile", offsetof(struct cstrace_unit, m_profile), 0},
	{"trcconfigr", offsetof(struct cstrace_unit, trcconfigr), NEW_PROTOCOLS},
	{"trcidr0", offsetof(struct cstrace_unit, trcidr0), NEW_PROTOCOLS},
	{"trcidr1", offsetof(struct cstrace_unit, trcidr1), 1 << CSTRACE_ETMV4},
	{"trcidr2", offsetof(struct cstrace_unit, trcidr2), NEW_PROTOCOLS},
	{"trcidr8", offsetof(struct cstrace_unit, trcidr8), 0},
	{"trcdevarch", offsetof(struct cstrace_unit, trcdevarch), 0},
	{"etmcr", offsetof(struct cstrace_unit, etmcr), OLD_PROTOCOLS},
	{"etmidr", offsetof(struct cstrace_unit, etmidr), OLD_PROTOCOLS},
	{"etmccer", offsetof(struct cstrace_unit, etmccer), OLD_PROTOCOLS},
};

uint64_t parse_number(const struct argp_state *state, const char *text)
{
	uint64_t number;

	if (!text_to_number(text, &number))
		argp_error(state, "\"%s\" is not a number; write it in decimal, or with 0x", text);
	return number;
}

/* Gives the register's bit in a set of them. */
static unsigned parse_register(const struct argp_state *state, char *text,
			       struct cstrace_unit *unit)
{
	const char *name = strsep(&text, "=");

	for (size_t i = 0; text && i < COUNT_OF(registers); i++) {
		if (strcasecmp(name, registers[i].name) != 0)
			continue;

		uint64_t value = parse_number(state, text);

		if (value > UINT32_MAX)
			argp_error(state, "--unit %s=%s does not fit in 32 bits", name, text);
		*(uint32_t *)((char *)unit + registers[i].offset) = value;
		return 1 << i;
	}
	argp_error(state, "--unit has \"%s\" where it takes a register's NAME=VALUE", name);
	return 0;
}

static struct cstrace_unit parse_unit(const struct argp_state *state, char *text)
{
	struct cstrace_unit unit = {0};
	const char *type = strsep(&text, ",");
	unsigned given = 0;

	for (size_t i = CSTRACE_ETMV4; i < COUNT_OF(protocol_names); i++)
		if (!strcasecmp(type, protocol_names[i]))
			unit.protocol = i;
	if (!unit.protocol)
		argp_error(state, "--unit starts with etmv4, ete, etmv3 or ptm, not \"%s\"", type);
	while (text)
		given |= parse_register(state, strsep(&text, ","), &unit);
	for (size_t i = 0; i < COUNT_OF(registers); i++)
		if (bit(registers[i].needed_by, unit.protocol) && !bit(given, i))
			argp_error(state, "--unit %s needs %s=VALUE", type, registers[i].name);
	return unit;
}

static struct cstrace_code_file parse_code(const struct argp_state *state, char *text)
{
	char *at = strrchr(text, '@');

	if (!at || !access(text, F_OK))
		return (struct cstrace_code_file){text, 0};
	*at = 0;
	return (struct cstrace_code_file){text, parse_number(state, at + 1)};
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct input *input = state->input;
	struct cstrace_load_options *load = &input->options;

	switch (key) {
	case OPTION_SYMFS:
		load->symfs = argument;
		return 0;
	case OPTION_CACHE:
		load->build_id_cache = argument;
		return 0;
	case OPTION_KERNEL:
		load->kernel = argument;
		return 0;
	case OPTION_SYSFS:
		load->sysfs = argument;
		return 0;
	case OPTION_UNFORMATTED:
		load->unformatted = true;
		return 0;
	case OPTION_CODE:
		if (load->code_count == MOST_CODE_FILES)
			argp_error(state, "--code may be given %d times", MOST_CODE_FILES);
		input->code[load->code_count++] = parse_code(state, argument);
		return 0;
	case OPTION_UNIT:
		if (load->unit_count == MOST_UNITS)
			argp_error(state, "--unit may be given %d times", MOST_UNITS);
		input->units[load->unit_count++] = parse_unit(state, argument);
		return 0;
	case ARGP_KEY_ARG:
		if (input->path)
			argp_error(state, "name one input, not both %s and %s", input->path,
				   argument);
		input->path = argument;
		return 0;
	case ARGP_KEY_SUCCESS:
		if (!input->path)
			argp_error(state,
				   "name the input: a perf.data file, a snapshot folder, or -");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp input_argp = {.options = options, .parser = parse_option};

struct cstrace_trace *input_load(struct input *input)
{
	struct cstrace_trace *trace;

	input->options.size = sizeof input->options;
	input->options.code = input->code;
	input->options.units = input->units;
	if (!strcmp(input->path, "-") && isatty(STDIN_FILENO)) {
		complain("standard input is a terminal; pipe a trace in, or name its file");
		return NULL;
	}
	if (cstrace_load(&trace, input->path, &input->options))
		complain("%s", cstrace_error());
	return trace;
}
