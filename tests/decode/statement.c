/* Takes the words of a statement apart. */
#include "statement.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void statement_split(struct statement *statement, char *text)
{
	statement->count = 0;
	for (char *word; (word = strsep(&text, " \t"));) {
		if (statement->count == COUNT_OF(statement->words))
			statement_reject(statement, "too many words at", word);
		if (*word)
			statement->words[statement->count++] = word;
	}
}

void statement_reject(const struct statement *statement, const char *problem, const char *word)
{
	fprintf(stderr, "%s:%u: %s \"%s\"\n", statement->file, statement->line, problem, word);
	_Exit(EXIT_FAILURE);
}

static char *take_at(struct statement *statement, size_t index)
{
	char **words = statement->words, *word = words[index];

	memmove(words + index, words + index + 1, (--statement->count - index) * sizeof(*words));
	return word;
}

static uint64_t parse_number(const struct statement *statement, const char *word, int base)
{
	char *end;
	uint64_t number = strtoull(word, &end, base);

	if (end == word || *end)
		statement_reject(statement, "not a number:", word);
	return number;
}

bool take_flag(struct statement *statement, const char *name)
{
	for (size_t i = 0; i < statement->count; i++)
		if (!strcmp(statement->words[i], name))
			return take_at(statement, i);
	return false;
}

uint64_t take_option(struct statement *statement, const char *name, int base)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < statement->count; i++)
		if (!strncmp(statement->words[i], name, length) &&
		    statement->words[i][length] == '=')
			return parse_number(statement, take_at(statement, i) + length + 1, base);
	return 0;
}

char *take_word(struct statement *statement)
{
	if (!statement->count)
		statement_reject(statement, "a word is missing before", ",");
	return take_at(statement, 0);
}

uint64_t take_number(struct statement *statement, int base)
{
	return parse_number(statement, take_word(statement), base);
}

struct spot take_spot(struct statement *statement)
{
	char *rest = take_word(statement);
	const char *digits = strsep(&rest, "t");

	return (struct spot){parse_number(statement, digits, 16), rest != NULL};
}

struct address_range take_range(struct statement *statement)
{
	char *end = take_word(statement);
	const char *start = strsep(&end, "-");

	return (struct address_range){parse_number(statement, start, 16),
				      parse_number(statement, end ? end : "", 16)};
}
