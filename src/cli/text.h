/* Writes text that came from a file, such as a symbol's name, so that it stays text. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <stdio.h>

/* For a terminal: control characters and bytes that are not UTF-8 become \xNN. */
void put_text(FILE *out, const char *text);

/* With its quotes. Bytes that are not UTF-8 become U+FFFD. */
void put_json_string(FILE *out, const char *text);

#endif
