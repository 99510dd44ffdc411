/* Saves traces like a fuzzer's: a stock JSON parser, filtered to its own code, on random inputs.
 * They go in one file, each as a thread of its own. */
#include "chunks.h"

#include <cstrace.h>
#include <err.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	MOST_DEPTH = 3
};

static void write_value(FILE *text, int depth);

static void write_members(FILE *text, int depth, long count, bool with_keys)
{
	fputc(with_keys ? '{' : '[', text);
	for (long i = 0; i < count; i++) {
		fputs(i ? ", " : "", text);
		if (with_keys)
			fprintf(text, "\"%lx\": ", random() % 4096);
		write_value(text, depth + 1);
	}
	fputc(with_keys ? '}' : ']', text);
}

static void write_value(FILE *text, int depth)
{
	static const char *const words[] = {"true", "false", "null", "\"a\\n\\u00e9\"",
					    "\"\xc3\xa9t\""};
	long choice = random() % (depth < MOST_DEPTH ? 6 : 4);

	if (choice == 0)
		fprintf(text, "%ld", (random() >> random() % 31) - 100);
	else if (choice == 1)
		fprintf(text, "%g", (double)random() / (double)(random() + 1));
	else if (choice == 2)
		fprintf(text, "\"%.*s\"", (int)(random() % 16), "a few more words");
	else if (choice == 3)
		fputs(words[random() % 5], text);
	else
		write_members(text, depth, random() % 3, choice == 4);
}

static char *make_input(void)
{
	char *input;
	size_t size;
	FILE *text = open_memstream(&input, &size);

	if (!text)
		err(1, "open_memstream");
	write_members(text, 0, 2 + random() % 10, random() % 2);
	fclose(text);
	if (random() % 2) /* a mutation, late enough to leave some work */
		input[size / 2 + random() % (size / 2)] = (char)(1 + random() % 255);
	return input;
}

static void parse(void *input)
{
	json_decref(json_loads(input, 0, NULL));
}

int main(int argc, char **argv)
{
	LIST(struct cstrace_trace *) traces = {0};
	chunk_list chunks = {0};
	struct cstrace *tracer;

	if (argc != 3)
		errx(2, "usage: record-small-traces FILE COUNT");
	check(cstrace_open(&tracer, NULL));
	check(cstrace_filter_module(tracer, "libjansson"));
	for (int region = 1; region <= strtol(argv[2], NULL, 10); region++) {
		char *input = make_input();
		size_t first = chunks.count;

		MUST_APPEND(traces, NULL);
		check(cstrace_call(tracer, parse, input, &LAST(traces)));
		copy_chunks(&chunks, LAST(traces));
		for (size_t i = first; i < chunks.count; i++)
			chunks.items[i].runner.tid = region;
		free(input);
	}
	if (!chunks.count)
		errx(1, "nothing was traced");
	MUST_APPEND(traces, trace_of_chunks(chunks.items, chunks.count,
					    chunks.items->runner.program, (struct markers){0}));
	check(cstrace_save(LAST(traces), argv[1]));
	for (size_t i = 0; i < traces.count; i++)
		cstrace_trace_free(traces.items[i]);
	free(traces.items);
	free_chunks(&chunks);
	cstrace_close(tracer);
	return 0;
}
