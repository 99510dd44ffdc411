/* An address space: which image lies where. Spaces are counted references. One thread builds a
 * space; once it is complete, any number may read it. */
#ifndef IMAGE_SPACE_H
#define IMAGE_SPACE_H

#include "base/util.h"
#include "image/image.h"

#include <cstrace/stream.h>

struct space;

struct mapping {
	struct address_range range;
	struct image *image;
	uint64_t offset; /* in the image, of range.start */
};

/* Starts empty, or as a copy of `original` if that is not NULL. */
int space_new(struct space **space, const struct space *original);
struct space *space_hold(struct space *space);
void space_release(struct space *space); /* accepts NULL */

/* Holds the image, and replaces whatever the range overlaps, as mmap does. */
int space_map(struct space *space, struct mapping mapping);

/* Maps an ELF image's executable segments `bias` above their link addresses. */
int space_map_elf(struct space *space, struct image *image, uint64_t bias);

/* `read` is asked for code that no mapping holds. */
void space_set_reader(struct space *space, cstrace_code_reader *read, void *context);
bool space_has_reader(const struct space *space);

/* Gives the function that the IFUNC resolver at `address` chooses, or 0. Only the running process
 * can say, so other spaces have none. */
typedef uint64_t ifunc_runner(const struct space *space, uint64_t address);
void space_set_ifunc_runner(struct space *space, ifunc_runner *run);
uint64_t space_ifunc_target(const struct space *space, uint64_t resolver);

/* In order of address. */
const struct mapping *space_mappings(const struct space *space, size_t *count);
const struct mapping *space_find(const struct space *space, uint64_t address);

/* The lowest mapping that overlaps the range, or NULL. */
const struct mapping *space_first_in(const struct space *space, struct address_range range);

/* Copies up to `size` bytes from one mapping, and returns how many. */
size_t space_read(const struct space *space, uint64_t address, void *buffer, size_t size);

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->range.start + mapping->offset;
}

static inline uint64_t mapping_address(const struct mapping *mapping, uint64_t offset)
{
	return offset - mapping->offset + mapping->range.start;
}

/* A well-mixed number for the code at `address`, which is the same wherever and in whichever
 * process its image is loaded. */
uint64_t space_identity(const struct space *space, uint64_t address);

enum code_role space_role(const struct space *space, uint64_t address);

#endif
