/* Standard output for millions of short lines, which printf would slow down several times over. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
	OUTPUT_SIZE = 1 << 16,
	LONGEST_NUMBER = 20,
};

struct output {
	size_t size;
	char bytes[OUTPUT_SIZE];
};

static inline void output_flush(struct output *output)
{
	fwrite(output->bytes, 1, output->size, stdout);
	output->size = 0;
}

static inline void output_bytes(struct output *output, const char *bytes, size_t size)
{
	if (size > OUTPUT_SIZE - output->size) {
		output_flush(output);
		fwrite(bytes, 1, size, stdout);
		return;
	}
	memcpy(output->bytes + output->size, bytes, size);
	output->size += size;
}

static inline void output_string(struct output *output, const char *text)
{
	output_bytes(output, text, strlen(text));
}

static inline void output_number(struct output *output, uint64_t number, unsigned base)
{
	char digits[LONGEST_NUMBER], *first = digits + sizeof digits;

	do
		*--first = "0123456789abcdef"[number % base];
	while (number /= base);
	output_bytes(output, first, digits + sizeof digits - first);
}

#endif
