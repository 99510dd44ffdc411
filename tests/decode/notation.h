/* Reads test cases written in the notation that docs/decoder-tests.md describes. */
#ifndef TESTS_DECODE_NOTATION_H
#define TESTS_DECODE_NOTATION_H

#include "decoding.h"
#include "statement.h"
#include "synthetic/packets.h"

struct decode_case {
	char *name;
	struct sample sample;
	struct request request;
	LIST(struct record_text) expected; /* patterns for fnmatch() */
};

typedef LIST(struct decode_case) case_list;

/* Appends the cases in `text`, which it overwrites. */
void read_cases(case_list *cases, char *text, const char *file);

/* Appends those of every file in cases/. */
void read_case_files(case_list *cases);

void free_cases(case_list *cases);

/* What the statements of a trace section work on. */
struct trace_script {
	struct sample *sample;
	struct packet_writer writer;
	struct core_state state;
	byte_list unframed; /* of a formatted sample, until a `frames` statement */
};

void start_recording(struct trace_script *script);
void read_trace_statement(struct trace_script *script, struct statement *statement);

#endif
