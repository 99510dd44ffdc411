/* The sections of a case, and the statements of all but its trace. */
#include "notation.h"

#include "common/files.h"

#include <ctype.h>
#include <err.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	CYCLE_THRESHOLD = 4
};

struct parser {
	struct decode_case *current;
	struct trace_script script;
	enum instruction_set set;
};

typedef void statement_reader(struct parser *parser, struct statement *statement);

static enum cstrace_protocol take_protocol(struct statement *statement)
{
	static const char *const names[] = {[CSTRACE_ETMV4] = "etm4",
					    [CSTRACE_ETE] = "ete",
					    [CSTRACE_ETMV3] = "etm3",
					    [CSTRACE_PTM] = "ptm"};

	for (size_t protocol = CSTRACE_ETMV4; protocol < COUNT_OF(names); protocol++)
		if (take_flag(statement, names[protocol]))
			return protocol;
	statement_reject(statement, "no protocol in", "unit");
}

static void read_unit(struct parser *parser, struct statement *statement)
{
	struct trace_script *script = &parser->script;
	struct features features = {
		.protocol = take_protocol(statement),
		.return_stack = take_flag(statement, "return-stack"),
		.broadcast = take_flag(statement, "broadcast"),
		.timestamps = take_flag(statement, "timestamps"),
		.cycles = take_flag(statement, "cycles"),
		.context_ids = take_flag(statement, "context-ids"),
		.vmids = take_flag(statement, "vmids"),
		.m_profile = take_flag(statement, "m-profile"),
		.speculation = take_option(statement, "speculation", 10),
		.commits_in_cycles = take_flag(statement, "commits-in-cycles"),
		.wait_atoms = take_flag(statement, "wait-atoms"),
		.q_elements = take_flag(statement, "q-elements"),
		.conditions = take_flag(statement, "conditions"),
		.alternative_addresses = take_flag(statement, "alternative-addresses"),
		.barrier_atoms = take_flag(statement, "barrier-atoms"),
	};

	script->sample = &parser->current->sample;
	script->sample->unit = unit_with(&features);
	script->sample->formatted = take_flag(statement, "formatted");
	script->state = (struct core_state){.aarch32 = take_flag(statement, "aarch32")};
	packet_writer_start(&script->writer, NULL, &features, NULL);
	script->writer.cycle_threshold = CYCLE_THRESHOLD;
	start_recording(script);
}

/* A label may leave a hole, or follow on from the code before it. */
static void read_label(struct parser *parser, struct statement *statement)
{
	struct spot spot = take_spot(statement);
	bool aarch32 =
		parser->script.state.aarch32 || !has_etm4_packets(&parser->script.writer.features);

	parser->set = spot.thumb ? SET_T32 : aarch32 ? SET_A32 : SET_A64;
	sample_code_at(&parser->current->sample, spot.address);
}

static void read_instruction(struct parser *parser, struct statement *statement)
{
	char *colon = strchr(statement->words[0], ':');

	if (colon) {
		*colon = '\0';
		read_label(parser, statement);
	}

	struct code_segment *segment = &LAST(parser->current->sample.code);
	uint64_t address = segment->address + segment->bytes.count, target = 0;
	const char *name = take_word(statement);
	const struct form *form = form_named(parser->set, name);
	struct form raw = {.set = parser->set};

	if (!strcmp(name, "opcode")) {
		raw.opcode = take_number(statement, 16);
		form = &raw;
	} else if (!form) {
		statement_reject(statement, "unknown instruction", name);
	} else if (form->field != NO_OFFSET) {
		target = take_spot(statement).address;
		if (!range_holds(form_reach(form, address), target))
			statement_reject(statement, "target out of reach of", name);
	}

	uint64_t times = take_option(statement, "times", 10);

	for (uint64_t i = 0; i < MAX(times, 1); i++)
		assemble(&segment->bytes, form, address, target);
}

static void read_filter(struct parser *parser, struct statement *statement)
{
	MUST_APPEND(parser->current->request.filter, take_range(statement));
}

static void read_stubs(struct parser *parser, struct statement *statement)
{
	struct request *request = &parser->current->request;

	request->stubs = take_range(statement);
	request->start_marker = take_option(statement, "start", 16);
	request->end_marker = take_option(statement, "end", 16);
}

static void read_show(struct parser *parser, struct statement *statement)
{
	static const char *const flags[] = {"exceptions", "time",   "cycles",
					    "cpu",	  "thread", "transactions"};

	for (size_t i = 0; i < COUNT_OF(flags); i++)
		parser->current->request.show |= take_flag(statement, flags[i]) << i;
}

static void read_trace(struct parser *parser, struct statement *statement)
{
	read_trace_statement(&parser->script, statement);
}

static void read_record(struct parser *parser, struct statement *statement)
{
	struct record_text record = {0};
	FILE *out = fmemopen(record.text, sizeof(record.text), "w");

	for (const char *space = ""; statement->count; space = " ")
		fprintf(out, "%s%s", space, take_word(statement));
	fclose(out);
	MUST_APPEND(parser->current->expected, record);
}

static statement_reader *section_named(const struct statement *statement, const char *name)
{
	static const struct {
		const char *name;
		statement_reader *read;
	} sections[] = {
		{"unit", read_unit},	  {"code", read_instruction}, {"filter", read_filter},
		{"stubs", read_stubs},	  {"show", read_show},	      {"trace", read_trace},
		{"records", read_record},
	};

	for (size_t i = 0; i < COUNT_OF(sections); i++)
		if (!strcmp(sections[i].name, name))
			return sections[i].read;
	statement_reject(statement, "unknown section", name);
}

static void read_statements(struct parser *parser, statement_reader *read,
			    struct statement *statement, char *line)
{
	for (char *text; (text = strsep(&line, ","));) {
		statement_split(statement, text);
		if (!statement->count)
			continue;
		if (!read || !parser->current)
			statement_reject(statement, "no case or section holds", text);
		read(parser, statement);
		if (statement->count)
			statement_reject(statement, "unexpected word", statement->words[0]);
	}
}

void read_cases(case_list *cases, char *text, const char *file)
{
	struct parser parser = {0};
	struct statement statement = {.file = file};
	statement_reader *read = NULL;

	for (char *line; (line = strsep(&text, "\n"));) {
		statement.line++;
		line = strsep(&line, "#");

		const char *section = isalpha(*line) ? strsep(&line, " \t") : NULL;

		if (section && !strcmp(section, "case") && line) {
			MUST_APPEND(*cases, (struct decode_case){
						    .name = strdup(line + strspn(line, " \t"))});
			parser.current = &LAST(*cases);
			continue;
		}
		if (section)
			read = section_named(&statement, section);
		read_statements(&parser, read, &statement, line);
	}
	free(parser.script.unframed.items);
}

void read_case_files(case_list *cases)
{
	glob_t paths;

	if (glob(CASE_FILES, 0, NULL, &paths))
		errx(EXIT_FAILURE, "nothing matches %s", CASE_FILES);
	for (char **path = paths.gl_pathv; *path; path++) {
		size_t size;
		char *bytes = read_file(*path, &size), *text = strndup(bytes, size);

		read_cases(cases, text, *path);
		free(text);
		free(bytes);
	}
	globfree(&paths);
}

void free_cases(case_list *cases)
{
	for (size_t i = 0; i < cases->count; i++) {
		free(cases->items[i].name);
		sample_free(&cases->items[i].sample);
		free(cases->items[i].request.filter.items);
		free(cases->items[i].expected.items);
	}
	free(cases->items);
}
