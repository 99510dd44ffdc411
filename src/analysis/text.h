/* What reports, exports and error messages share. */
#ifndef ANALYSIS_TEXT_H
#define ANALYSIS_TEXT_H

#include "analysis/catalog.h"
#include "base/text.h"

/* Flushes the file, and gives 0 or why writing to it failed. */
int finish_writing(FILE *file);

/* A phrase that lasts to the end of the expression that makes it. */
struct phrase {
	char text[240];
};

/* "parse+0x1c (parser.c:42)", or "parse+0x1c" if the line is not known. */
struct phrase describe_place(const struct function *function, struct place place);

#endif
