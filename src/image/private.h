/* What the files of this folder know about an image. */
#ifndef IMAGE_PRIVATE_H
#define IMAGE_PRIVATE_H

#include "image/image.h"

#include <gelf.h>
#include <stdatomic.h>

enum {
	MOST_PLT_SECTIONS = 4
};

struct image {
	atomic_size_t references;
	char *name;
	char *path; /* NULL unless it came from a file */
	char *problem;
	uint8_t *bytes;
	size_t size;
	bool mapped; /* rather than allocated */

	struct build_id build_id;
	uint64_t identity;
	bool is_loader;
	struct segment *segments;
	size_t segment_count;
	struct address_range plts[MOST_PLT_SECTIONS]; /* as offsets */
	size_t plt_count;

	/* Read when first needed. */
	struct symbol_table *_Atomic symbols;
	struct debug_info *debug_info; /* under lazy_lock() */
};

/* A handle of the caller's own, for elf_end(). NULL unless the image is an ELF file. */
Elf *image_elf(const struct image *image);

/* The file that holds the symbols and DWARF stripped from `image`, or NULL. */
struct image *open_debug_file(const struct image *image);

void symbol_table_free(struct symbol_table *table);
void debug_info_free(struct debug_info *info);

/* Guards what shared objects build on first use. A child of fork finds it free. */
void lazy_lock(void);
void lazy_unlock(void);

#endif
