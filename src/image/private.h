/* What the files of this folder know about an image. */
#ifndef IMAGE_PRIVATE_H
#define IMAGE_PRIVATE_H

#include "base/list.h"
#include "image/symbols.h"

#include <gelf.h>
#include <stdatomic.h>

enum {
	MOST_PLT_SECTIONS = 4
};

typedef LIST(struct symbol) symbol_list;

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
	LIST(struct segment) segments;
	struct address_range plts[MOST_PLT_SECTIONS]; /* as offsets */
	size_t plt_count;
	symbol_list added; /* owns its names */

	/* Read when first needed. */
	_Atomic uint64_t fingerprint;
	struct symbol_table *_Atomic symbols;
	struct debug_info *debug_info; /* under lazy_lock() */
	atomic_bool knows_resolvers;
	symbol_list resolvers;
};

/* A handle of the caller's own, for elf_end(). NULL unless the image is an ELF file. */
Elf *image_elf(const struct image *image);

/* Replaces the mapping of a file with a copy, if there is memory for one. Only for an image that is
 * new. */
void image_detach(struct image *image);

/* The file that holds the symbols and DWARF stripped from `image`, or NULL. */
struct image *open_debug_file(const struct image *image);

/* Where a section's bytes are, or NULL if the file does not hold them all. */
const uint8_t *section_bytes(const struct image *image, const GElf_Shdr *header);

/* An ELF symbol table with its strings. */
struct elf_symbols {
	Elf_Data *entries; /* NULL if there is no such table */
	const char *strings;
	size_t strings_size;
};

struct elf_symbols elf_symbols_of(const struct image *file, Elf *elf, Elf_Scn *section);
const char *elf_symbol_name(const struct elf_symbols *table, const GElf_Sym *entry);

/* Each appends the functions of `image` that one kind of table tells of. `file` is the image
 * itself or its debug file. read_symbol_table() returns whether there is one. */
int read_symbol_table(const struct image *image, const struct image *file, symbol_list *list);
int read_dynamic_symbols(const struct image *image, symbol_list *list);
int read_unwind_table(const struct image *image, symbol_list *list);
int read_plt(const struct image *image, symbol_list *list);

/* Whether a dynamic tag gives the address of one of the tables that lie around the symbols. */
bool tag_locates_table(int64_t tag);

void free_symbols(struct image *image);
void free_debug_info(struct image *image);

/* Guards what shared objects build on first use. A child of fork finds it free. */
void lazy_lock(void);
void lazy_unlock(void);

#endif
