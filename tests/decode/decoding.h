/* Puts a sample through the decoder, and spells the records that come out. */
#ifndef TESTS_DECODE_DECODING_H
#define TESTS_DECODE_DECODING_H

#include "synthetic/toy.h"

/* What the user asks for. */
struct request {
	unsigned show;
	range_list filter;
	struct address_range stubs;
	uint64_t start_marker, end_marker; /* 0 if the trace need not pass it */
};

/* How the bytes reach the decoder and the records leave it, which must not matter. */
struct delivery {
	size_t piece_size; /* 0 for whole recordings */
	size_t batch_size;
	struct dice *dice; /* if given, both sizes are upper limits */

	/* Through the public stream API, which has one lane and no filter, and not as a source of
	 * chunks, whose threads are named by context ID. */
	bool as_stream;
};

/* Reads until the end, or until a stream needs more bytes. Returns the last read's result. */
ssize_t read_records(struct cstrace_trace *trace, const struct delivery *delivery,
		     record_list *records);

size_t next_piece_size(const struct delivery *delivery, size_t bytes_left);

/* Appends to `records`, and returns 0 or the negative errno with which reading ended. A source is
 * also rewound and read again, and -EDOM means that the second reading differed. */
int decode_sample(const struct sample *sample, const struct request *request,
		  const struct delivery *delivery, record_list *records);

struct cstrace_trace *open_sample_source(const struct sample *sample, const struct request *request,
					 const struct delivery *delivery);

/* Sources can share a program, and so its caches, if they are told before they are read. */
struct program *sample_source_program(struct cstrace_trace *trace);
void sample_source_use_program(struct cstrace_trace *trace, struct program *program);

/* widen_to_blocks() of each range, in the sample's code. */
range_list widen_in_sample(const struct sample *sample, const range_list *ranges);

bool same_record(const struct cstrace_branch *a, const struct cstrace_branch *b);

/* The index at which two lists first differ, or SIZE_MAX. */
size_t first_difference(const record_list *a, const record_list *b);

/* Prints the records around `index`, side by side. */
void print_difference(const record_list *expected, const record_list *actual, size_t index);

struct record_text {
	char text[128];
};

/* As docs/decoder-tests.md describes. */
struct record_text spell_record(const struct cstrace_branch *record);

/* 0 if the name is not that of a cause. */
enum cstrace_gap gap_named(const char *name);

#endif
