/* What DWARF says of an image's code. It is read when first needed, by any thread, and its strings
 * last as long as the image. */
#ifndef IMAGE_LINES_H
#define IMAGE_LINES_H

#include "image/image.h"

#include <cstrace/symbols.h>

bool image_line(struct image *image, uint64_t offset, struct cstrace_line *line);

/* Code that came from one line. */
struct line_row {
	struct address_range offsets; /* may be empty */
	struct cstrace_line line;
	uint32_t discriminator;
	bool is_statement;
};

/* Gives every row of the compilation unit that holds `offset`, and returns how many. Free
 * `*rows`. */
ssize_t image_unit_rows(struct image *image, uint64_t offset, struct line_row **rows);

/* A number for the compilation unit that holds `offset`, or 0 if none does. */
uint64_t image_unit_at(struct image *image, uint64_t offset);

/* A function as the source has it. */
struct source_function {
	const char *name; /* its linkage name, if it has one */
	uint32_t first_line;
	/* Where its caller calls it, if it is inlined. */
	uint32_t call_line, call_discriminator;
};

enum {
	DEEPEST_INLINING = 64
};

/* Gives the function at `offset` and then those inlined into it there, and returns how many. */
size_t image_functions_at(struct image *image, uint64_t offset,
			  struct source_function functions[DEEPEST_INLINING]);

/* Whether a function with this linkage name is inlined anywhere in the function at `offset`. */
bool image_inlines(struct image *image, uint64_t offset, const char *name);

#endif
