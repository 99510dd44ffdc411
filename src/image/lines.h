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

size_t image_unit_count(struct image *image);

/* Gives every row of one compilation unit, and returns how many. Free `*rows`. */
ssize_t image_unit_rows(struct image *image, size_t unit, struct line_row **rows);

/* A function as the source has it. */
struct source_function {
	const char *name; /* its linkage name, if it has one */
	uint32_t first_line;
	bool is_artificial; /* stands for its caller's code, as an intrinsic does */
	/* Where its caller calls it, if it is inlined. */
	uint32_t call_line, call_discriminator;
};

enum {
	DEEPEST_INLINING = 64
};

/* Gives the function at `offset` and then those inlined into it there, and returns how many: 0
 * without debug information. */
size_t image_functions_at(struct image *image, uint64_t offset,
			  struct source_function functions[DEEPEST_INLINING]);

/* Whether a name from DWARF is that of the function with this linkage name. */
bool is_source_of(const char *source_name, const char *linkage_name);

/* Whether a function with this linkage name is inlined anywhere in the function at `offset`. */
bool image_inlines(struct image *image, uint64_t offset, const char *name);

#endif
