/* The functions of an image. They are read when first needed, by any thread, and last as long as
 * the image. */
#ifndef IMAGE_SYMBOLS_H
#define IMAGE_SYMBOLS_H

#include "image/space.h"

#include <cstrace/symbols.h>

#define UNKNOWN_NAME "[unknown]"

enum symbol_binding {
	SYMBOL_LOCAL,
	SYMBOL_WEAK,
	SYMBOL_GLOBAL,
};

enum symbol_type {
	SYMBOL_LABEL, /* assembly that does not say that it is a function */
	SYMBOL_FUNCTION,
	SYMBOL_IFUNC, /* the resolver, which chooses the function */
	SYMBOL_PLT,   /* `name` is the function that the entry leads to */
};

struct symbol {
	uint64_t offset; /* in the image */
	uint64_t size;
	const char *name; /* as the linker spells it; NULL if only unwind tables tell of it */
	const char *file; /* the source file of a static function, or NULL */
	uint8_t binding;  /* enum symbol_binding */
	uint8_t type;	  /* enum symbol_type */
	bool open_ended;  /* its size was not given, so it reaches to the next symbol */
	char *_Atomic readable_name;
};

/* Names the code at `offset`, as a line of kallsyms does. With a size of 0 it reaches to the next
 * symbol. Copies the name. Add symbols before the image is shared or any is looked up. */
int image_add_symbol(struct image *image, uint64_t offset, uint64_t size, const char *name);

/* In order of offset. Of aliases, the best name comes first. */
int image_symbols(struct image *image, const struct symbol **symbols, size_t *count);

/* Those of them that start within a mapping. */
int mapping_symbols(const struct mapping *mapping, const struct symbol **symbols, size_t *count);

/* The function that holds `offset`, or NULL. */
const struct symbol *image_symbol_at(struct image *image, uint64_t offset);

/* Whether static functions have names. */
bool image_has_symbol_table(struct image *image);

/* Demangled, and `name@plt` for a PLT entry. NULL if the symbol has no name. */
const char *symbol_name(const struct symbol *symbol);

/* cstrace_symbolise() for an address in `mapping`, which may be NULL. */
bool mapping_symbolise(const struct mapping *mapping, uint64_t address,
		       struct cstrace_symbol *described);

#endif
