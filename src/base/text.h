/* Reads numbers, and writes text that came from a file, such as a name, so that it stays text. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Whether all of `text` is one number, in decimal or with 0x. */
bool text_to_number(const char *text, uint64_t *number);

/* Writes control characters, bytes that are not UTF-8, and `reserved` characters as \xNN. */
void write_text(FILE *file, const char *text, const char *reserved);

/* The same for the inside of a quoted string of JSON or Graphviz. */
void write_quoted(FILE *file, const char *text, const char *reserved);

/* A JSON string, with its quotes, that reads back as `text`. What is not UTF-8 becomes U+FFFD. */
void write_json_string(FILE *file, const char *text);

#endif
