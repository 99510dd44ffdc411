/* cstrace decode */
#include "base/util.h"
#include "cli/command.h"
#include "cli/formats.h"
#include "cli/input.h"
#include "cli/packets.h"
#include "cli/progress.h"

#include <stdlib.h>

enum {
	BATCH_SIZE = 1024,
	/* Symbols are checked again after each read. */
	SYMBOLISED_BATCH_SIZE = 65536,
	MOST_CHOICES = 256,
	FLOW_NOTES = CSTRACE_SHOW_EXCEPTIONS | CSTRACE_SHOW_CPU,
	OPTION_SHOW = 0x100,
	OPTION_MANGLED,
};

static const struct format {
	const char *name;
	record_writer *write;
	unsigned show;
	bool symbolised;
} formats[] = {
	{"branches", write_branches, CSTRACE_SHOW_THREAD, true},
	{"json", write_json, CSTRACE_SHOW_THREAD, true},
	{"ranges", write_ranges, FLOW_NOTES, false},
	{"summary", add_to_summary, FLOW_NOTES, false},
	{"packets", NULL, 0, false},
};

static const struct {
	const char *name;
	unsigned flag;
} notes[] = {
	{"time", CSTRACE_SHOW_TIME},
	{"cycles", CSTRACE_SHOW_CYCLES},
	{"cpu", CSTRACE_SHOW_CPU},
	{"exceptions", CSTRACE_SHOW_EXCEPTIONS},
	{"transactions", CSTRACE_SHOW_TRANSACTIONS},
};

struct request {
	struct input input;
	const struct format *format;
	unsigned show;
	struct place_style style;
	const char *functions[MOST_CHOICES];
	uint64_t threads[MOST_CHOICES];
	size_t thread_count;
};

struct selection {
	bool in_thread;
	bool any_chosen;
};

static const struct argp_option options[] = {
	{"format", 'f', "FORMAT",
	 .doc = "branches (the default), json, ranges, summary or packets"},
	{"lines", 'l', .doc = "give source lines"},
	{"mangled", OPTION_MANGLED, .doc = "give names as the linker spells them"},
	{"show", OPTION_SHOW, "LIST",
	 .doc = "add any of time, cycles, cpu, exceptions and transactions"},
	{"thread", 't', "TID", .doc = "only this thread; may be repeated"},
	{"symbol", 's', "NAME",
	 .doc = "only this function, or those that a pattern with * or ? matches; may be repeated"},
	{0},
};

static const char help[] =
	"List what ran in a perf.data file, a snapshot folder or a raw dump. An INPUT of - is "
	"standard input.\v"
	"Examples:\n"
	"  cstrace decode perf.data | less\n"
	"  cstrace decode --symfs board-root --lines --symbol parse perf.data\n"
	"  perf record -e cs_etm//u -o - ls | cstrace decode --format=json -\n"
	"  cstrace decode --format=summary snapshot/\n"
	"  cstrace decode --sysfs devices/ --kernel vmlinux /dev/tmc_etr0\n\n"
	"Exit status: 0 if the trace is whole; 1 if it has gaps, whose causes go to standard "
	"error; 2 if the input or the command line cannot be used.";

static const struct format *parse_format(const struct argp_state *state, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (!strcmp(name, formats[i].name))
			return &formats[i];
	argp_error(state, "the formats are branches, json, ranges, summary and packets, not \"%s\"",
		   name);
	return NULL;
}

static unsigned parse_note(const struct argp_state *state, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(notes); i++)
		if (!strcmp(name, notes[i].name))
			return notes[i].flag;
	argp_error(state, "--show takes time, cycles, cpu, exceptions and transactions, not \"%s\"",
		   name);
	return 0;
}

static void check_request(const struct argp_state *state, const struct request *request)
{
	if (!request->format->symbolised &&
	    (request->show || request->style.lines || request->style.mangled))
		argp_error(state,
			   "--show, --lines and --mangled are for the formats branches and json");
	if (!request->format->write && (request->thread_count || request->style.function_count))
		argp_error(state, "packets cannot be chosen by thread or symbol");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->input;
		return 0;
	case 'f':
		request->format = parse_format(state, argument);
		return 0;
	case 'l':
		request->style.lines = true;
		return 0;
	case OPTION_MANGLED:
		request->style.mangled = true;
		return 0;
	case OPTION_SHOW:
		while (argument)
			request->show |= parse_note(state, strsep(&argument, ","));
		return 0;
	case 't':
		if (request->thread_count == MOST_CHOICES)
			argp_error(state, "--thread may be given %d times", MOST_CHOICES);
		request->threads[request->thread_count++] = parse_number(state, argument);
		return 0;
	case 's':
		if (request->style.function_count == MOST_CHOICES)
			argp_error(state, "--symbol may be given %d times", MOST_CHOICES);
		request->functions[request->style.function_count++] = argument;
		return 0;
	case ARGP_KEY_END:
		check_request(state, request);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static bool chooses_thread(const struct request *request, uint64_t tid)
{
	for (size_t i = 0; i < request->thread_count; i++)
		if (request->threads[i] == tid)
			return true;
	return !request->thread_count;
}

/* Listings also show the branches into a function; counts cover its own instructions alone. */
static bool chooses_place(const struct request *request, struct places *places,
			  const struct cstrace_branch *record)
{
	/* A break in the flow counts the instructions that come before its address. */
	uint64_t last = record->from - (record->instructions && !cstrace_is_branch(record));

	if (!request->style.function_count || place_at(places, last)->chosen)
		return true;
	return request->format->symbolised && record->kind != CSTRACE_GAP &&
	       place_at(places, record->to)->chosen;
}

static void write_chosen(const struct request *request, struct listing *listing,
			 struct selection *selection, const struct cstrace_branch *record)
{
	bool is_note = record->kind >= CSTRACE_TIME;

	if (record->kind == CSTRACE_THREAD)
		selection->in_thread = chooses_thread(request, record->to);

	bool chosen =
		selection->in_thread && !is_note && chooses_place(request, listing->places, record);
	bool shows_anyway = is_note || (record->kind == CSTRACE_GAP && request->format->symbolised);

	selection->any_chosen |= chosen;
	if (chosen || (selection->in_thread && shows_anyway))
		request->format->write(listing, record, 1);
	else
		skip_record(listing, record);
}

static int list_records(const struct request *request, struct listing *listing)
{
	static struct cstrace_branch batch[SYMBOLISED_BATCH_SIZE];
	size_t capacity = listing->places ? SYMBOLISED_BATCH_SIZE : BATCH_SIZE;
	struct selection selection = {.in_thread = !request->thread_count};
	struct progress progress;
	bool selects = request->thread_count || request->style.function_count;
	ssize_t count = 0;

	cstrace_show(listing->trace, request->format->show | request->show |
					     (request->thread_count ? CSTRACE_SHOW_THREAD : 0));
	progress_start(&progress, listing->trace, request->format->write != add_to_summary);
	while (!ferror(stdout) && (count = cstrace_read(listing->trace, batch, capacity)) > 0) {
		if (listing->places)
			listing->places->batch++;
		if (!selects)
			request->format->write(listing, batch, count);
		for (ssize_t i = 0; selects && i < count; i++)
			write_chosen(request, listing, &selection, &batch[i]);
	}
	progress_end(&progress);
	output_flush(&listing->output);
	if (count == 0 && request->format->write == add_to_summary)
		write_summary(listing);
	fflush(stdout);

	int status = gaps_report(&listing->gaps);

	if (count < 0)
		return complain("%s", cstrace_error());
	if (selects && !selection.any_chosen)
		return complain("nothing in the trace matches %s",
				request->style.function_count ? "--symbol" : "--thread");
	return status;
}

static int decode(const struct request *request, struct cstrace_trace *trace)
{
	static struct listing listing;
	static struct places places;

	if (!request->format->write) {
		int result = print_packets(trace, stdout);

		return result < 0 ? complain("%s", cstrace_error())
		       : result	  ? STATUS_GAPS
				  : STATUS_WHOLE;
	}
	listing.trace = places.trace = trace;
	places.style = request->style;
	places.style.functions = request->functions;
	places.style.json = request->format->write == write_json;
	if (request->format->symbolised || request->style.function_count)
		listing.places = &places;

	int status = list_records(request, &listing);

	if (listing.places)
		places_clear(&places);
	return status;
}

int decode_command(int argc, char **argv)
{
	static const struct argp_child children[] = {{.argp = &input_argp}, {0}};
	static const struct argp argp = {options, parse_option, "INPUT", help,
					 .children = children};
	static struct request request = {.format = formats};

	argp_parse(&argp, argc, argv, 0, NULL, &request);

	struct cstrace_trace *trace = input_load(&request.input);

	if (!trace)
		return STATUS_UNUSABLE;

	int status = decode(&request, trace);

	cstrace_trace_free(trace);
	return status;
}
