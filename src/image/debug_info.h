/* An image's DWARF. libdw is not thread-safe, so all of this is used under lazy_lock(). */
#ifndef IMAGE_DEBUG_INFO_H
#define IMAGE_DEBUG_INFO_H

#include "base/list.h"
#include "image/private.h"

#include <elfutils/libdw.h>

struct indexed_die {
	struct address_range range;
	Dwarf_Die die;
	size_t unit; /* in an index of units, its number */
};

/* Finds entries by the link address of their code. */
typedef LIST(struct indexed_die) die_index;

struct unit {
	Dwarf_Die die;
	die_index functions; /* filled when first needed */
};

struct debug_info {
	struct image *file;
	Elf *elf;
	Dwarf *dwarf; /* NULL if the image has none */
	LIST(struct unit) units;
	die_index unit_index;
	void *paths; /* a tree of the source paths that had to be made absolute */
};

struct debug_info *debug_info_of(struct image *image); /* NULL if memory ran out */

/* The compilation unit and the function that hold `offset`, or NULL. */
Dwarf_Die *unit_at(struct image *image, uint64_t offset);
Dwarf_Die *function_at(struct image *image, uint64_t offset);

/* An absolute path for one that the unit's line table gives. */
const char *source_path(struct image *image, Dwarf_Die *unit, const char *path);

#endif
