/* The command line. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "host.h"
#include "truth.h"

#define LONGEST_KEEP (24 * 60 * 60)

static const char usage[] =
	"usage: cstrace-board [OPTION...] PROGRAM [ARG...]\n"
	"Runs an arm64 program under Linux on emulated CoreSight hardware, as if it ran here.\n"
	"\n"
	"The command:\n"
	"  --root                 run as root, not as an ordinary user\n"
	"  --paranoid N           perf_event_paranoid (2)\n"
	"  --writable DIR         let it write here too, besides the working directory\n"
	"  --truth FILE           write out every branch that it executes\n"
	"  --console              show the kernel's messages afterwards\n"
	"  --keep SECONDS         how long the board stays up for another command (30)\n"
	"The trace:\n"
	"  --seed N               vary the packets as silicon does; 0 is plain (1)\n"
	"  --edges exact|block    where trace starts at a filter's edge (by the seed)\n"
	"  --overflow N           overflow the tracer's FIFO after every N branches\n"
	"The board:\n"
	"  --cpus N               1 to 8 (2)\n"
	"  --memory MB            512 to 3072 (1024)\n"
	"  --sinks shared|per-cpu one path for all CPUs, or one for each (shared)\n"
	"  --path etr|etf|etf-etr the buffers on a path (etr)\n"
	"  --comparators N        pairs of address comparators, 0 to 8 (4)\n"
	"  --no-tracer CPU        this CPU has no ETM\n"
	"  --no-path CPU          this CPU's ETM reaches no sink\n"
	"  --little CPU           this CPU's ETM has other ID registers and fewer features\n"
	"  --el2                  the kernel runs at EL2\n"
	"  --pointer-auth         the CPUs have pointer authentication and BTI\n"
	"  --kernel 6.12|6.1|newest  (6.12)\n"
	"  --module[=FILE]        load cstrace_sink.ko in place of coresight-tmc\n";

enum option_name {
	HELP = 'h',
	ROOT = 256,
	PARANOID,
	WRITABLE,
	TRUTH,
	CONSOLE,
	KEEP,
	SEED,
	EDGES,
	OVERFLOW,
	CPUS,
	MEMORY,
	SINKS,
	PATH,
	COMPARATORS,
	NO_TRACER,
	NO_PATH,
	LITTLE,
	EL2,
	POINTER_AUTH,
	KERNEL,
	MODULE,
};

static const struct option known_options[] = {
	{"help", no_argument, NULL, HELP},
	{"root", no_argument, NULL, ROOT},
	{"paranoid", required_argument, NULL, PARANOID},
	{"writable", required_argument, NULL, WRITABLE},
	{"truth", required_argument, NULL, TRUTH},
	{"console", no_argument, NULL, CONSOLE},
	{"keep", required_argument, NULL, KEEP},
	{"seed", required_argument, NULL, SEED},
	{"edges", required_argument, NULL, EDGES},
	{"overflow", required_argument, NULL, OVERFLOW},
	{"cpus", required_argument, NULL, CPUS},
	{"memory", required_argument, NULL, MEMORY},
	{"sinks", required_argument, NULL, SINKS},
	{"path", required_argument, NULL, PATH},
	{"comparators", required_argument, NULL, COMPARATORS},
	{"no-tracer", required_argument, NULL, NO_TRACER},
	{"no-path", required_argument, NULL, NO_PATH},
	{"little", required_argument, NULL, LITTLE},
	{"el2", no_argument, NULL, EL2},
	{"pointer-auth", no_argument, NULL, POINTER_AUTH},
	{"kernel", required_argument, NULL, KERNEL},
	{"module", optional_argument, NULL, MODULE},
	{0},
};

static long number(const char *name, const char *value, long least, long most)
{
	char *end;
	long result = strtol(value, &end, 10);

	if (end == value || *end || result < least || result > most)
		errx(EXIT_BOARD_FAILED, "%s takes a number from %ld to %ld, not '%s'", name, least,
		     most, value);
	return result;
}

/* Returns the value's place among choices that are separated by '|'. */
static unsigned choice(const char *name, const char *value, const char *choices)
{
	const char *start = choices;

	for (unsigned place = 0;; place++) {
		size_t length = strcspn(start, "|");

		if (strlen(value) == length && strncmp(value, start, length) == 0)
			return place;
		if (!start[length])
			errx(EXIT_BOARD_FAILED, "%s takes %s, not '%s'", name, choices, value);
		start += length + 1;
	}
}

static uint32_t cpu_bit(const char *name, const char *value)
{
	return 1U << number(name, value, 0, MAX_CPUS - 1);
}

static void add_writable(struct options *options, const char *folder)
{
	char *path = must_have(realpath(folder, NULL), folder);
	struct stat status;

	must(stat(path, &status), folder);
	if (!S_ISDIR(status.st_mode))
		errx(EXIT_BOARD_FAILED, "--writable takes a directory, and %s is not one", folder);
	options->writable[options->writable_count++] = path;
}

static void apply_hardware_option(struct hardware *hardware, int option, const char *name)
{
	switch (option) {
	case CPUS:
		hardware->cpus = number(name, optarg, 1, MAX_CPUS);
		break;
	case MEMORY:
		hardware->megabytes = number(name, optarg, MIN_MEGABYTES, MAX_MEGABYTES);
		break;
	case SINKS:
		hardware->sink_per_cpu = choice(name, optarg, "shared|per-cpu");
		break;
	case PATH:
		choice(name, optarg, "etr|etf|etf-etr");
		hardware->has_etf = strstr(optarg, "etf");
		hardware->has_etr = strstr(optarg, "etr");
		break;
	case COMPARATORS:
		hardware->comparator_pairs = number(name, optarg, 0, MAX_COMPARATOR_PAIRS);
		break;
	case NO_TRACER:
		hardware->without_tracer |= cpu_bit(name, optarg);
		break;
	case NO_PATH:
		hardware->without_path |= cpu_bit(name, optarg);
		break;
	case LITTLE:
		hardware->little |= cpu_bit(name, optarg);
		break;
	case EL2:
		hardware->kernel_at_el2 = true;
		break;
	}
}

static void apply_option(struct options *options, int option, const char *name)
{
	switch (option) {
	case HELP:
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	case '?':
		errx(EXIT_BOARD_FAILED, "--help lists the options");
	case ROOT:
		options->as_root = true;
		break;
	case PARANOID:
		options->paranoid = number(name, optarg, -1, 3);
		break;
	case WRITABLE:
		add_writable(options, optarg);
		break;
	case TRUTH:
		options->truth = optarg;
		break;
	case CONSOLE:
		options->show_console = true;
		break;
	case KEEP:
		options->keep_seconds = number(name, optarg, 0, LONGEST_KEEP);
		break;
	case SEED:
		options->seed = number(name, optarg, 0, UINT32_MAX);
		break;
	case EDGES:
		options->edges = BOARD_EDGES_EXACT + choice(name, optarg, "exact|block");
		break;
	case OVERFLOW:
		options->overflow_interval = number(name, optarg, 0, UINT32_MAX);
		break;
	case POINTER_AUTH:
		options->pointer_authentication = true;
		break;
	case KERNEL:
		choice(name, optarg, "6.12|6.1|newest");
		options->kernel = optarg;
		break;
	case MODULE:
		options->module = optarg ? optarg : "";
		break;
	default:
		apply_hardware_option(&options->hardware, option, name);
	}
}

static void parse_words(struct options *options, int count, char **words)
{
	optind = 0;
	for (int option, index = 0;
	     (option = getopt_long(count, words, "+h", known_options, &index)) >= 0;) {
		char name[32];

		snprintf(name, sizeof(name), "--%s", known_options[index].name);
		apply_option(options, option, name);
	}
}

/* Options in the environment come first, so that they can change a whole test suite's boards. */
static int split_environment(char *program, char ***words)
{
	const char *variable = getenv("CSTRACE_BOARD_OPTIONS");
	char *line = text("%s", variable ? variable : "");
	int count = 0;

	*words = must_have(calloc(strlen(line) + 2, sizeof(**words)), "calloc");
	(*words)[count++] = program;
	for (char *word = strtok(line, " \t\n"); word; word = strtok(NULL, " \t\n"))
		(*words)[count++] = word;
	return count;
}

static void check_options(const struct options *options)
{
	const struct hardware *hardware = &options->hardware;

	if (!options->arguments[0])
		errx(EXIT_BOARD_FAILED, "no program to run; see --help");
	if ((hardware->without_tracer | hardware->without_path | hardware->little) >>
	    hardware->cpus)
		errx(EXIT_BOARD_FAILED, "the board's CPUs are 0 to %u; add more with --cpus",
		     hardware->cpus - 1);
	if (options->module && hardware->has_etf)
		errx(EXIT_BOARD_FAILED, "--module leaves out coresight-tmc, which an ETF needs");
}

void parse_options(struct options *options, int argc, char **argv)
{
	char **words;
	int word_count = split_environment(argv[0], &words);

	*options = (struct options){
		.hardware = {.cpus = 2, .megabytes = 1024, .comparator_pairs = 4, .has_etr = true},
		.kernel = "6.12",
		.seed = 1,
		.paranoid = 2,
		.keep_seconds = 30,
		.writable = must_have(calloc(argc + word_count, sizeof(char *)), "calloc"),
	};
	add_writable(options, ".");
	parse_words(options, word_count, words);
	if (optind < word_count)
		errx(EXIT_BOARD_FAILED, "CSTRACE_BOARD_OPTIONS holds '%s', which is not an option",
		     words[optind]);
	parse_words(options, argc, argv);
	options->arguments = argv + optind;
	check_options(options);
	if (options->truth)
		options->keep_seconds = 0;
}
