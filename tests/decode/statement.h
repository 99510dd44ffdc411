/* One statement of the notation: words, which are taken by name or in order. */
#ifndef TESTS_DECODE_STATEMENT_H
#define TESTS_DECODE_STATEMENT_H

#include "synthetic/sample.h"

struct statement {
	char *words[20];
	size_t count;
	const char *file;
	unsigned line;
};

/* Splits `text` in place. */
void statement_split(struct statement *statement, char *text);

/* Exits, since a mistake in a case is no result. */
__attribute__((noreturn)) void statement_reject(const struct statement *statement,
						const char *problem, const char *word);

bool take_flag(struct statement *statement, const char *name);

/* The value of a word such as name=12, or 0. */
uint64_t take_option(struct statement *statement, const char *name, int base);

char *take_word(struct statement *statement);
uint64_t take_number(struct statement *statement, int base);

/* A hex address, with a `t` after it for Thumb. */
struct spot take_spot(struct statement *statement);

/* Two hex addresses with a dash between them. */
struct address_range take_range(struct statement *statement);

#endif
