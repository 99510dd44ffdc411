/* The bytes of one piece of code: an ELF file, or a copy of memory. Images are counted
 * references, and threads may share them. */
#ifndef IMAGE_IMAGE_H
#define IMAGE_IMAGE_H

#include "base/util.h"

struct image;

enum {
	BUILD_ID_SIZE = 20
};

struct build_id {
	uint8_t bytes[BUILD_ID_SIZE];
	uint8_t size; /* 0 if there is none */
};

/* Maps a file, ELF or not. Offsets in the image are offsets in the file. `name` is what users
 * know the file by, which differs from `path` under a --symfs root; separate debug files are
 * looked for under that root too. */
int image_open(struct image **image, const char *path, const char *name);

/* Copies bytes. If they are a whole ELF file, as the vDSO is, it has symbols too. */
int image_copy(struct image **image, const void *bytes, size_t size, const char *name);

/* An image with no bytes, which stands for a file that is missing or is not the one that ran.
 * `problem` is a sentence that says which. */
int image_unusable(struct image **image, const char *name, const char *problem);

struct image *image_hold(struct image *image);
void image_release(struct image *image); /* accepts NULL */

const char *image_name(const struct image *image);
const char *image_problem(const struct image *image); /* NULL for a usable image */
const uint8_t *image_bytes(const struct image *image, size_t *size);
struct build_id image_build_id(const struct image *image);

/* Keeps as many of the bytes as fit. */
struct build_id build_id_of(const uint8_t *bytes, size_t size);
bool build_ids_equal(struct build_id a, struct build_id b);

/* Hexadecimal, or "none". A result lasts to the end of the expression that makes it. */
struct build_id_text {
	char text[2 * BUILD_ID_SIZE + 1];
};

struct build_id_text build_id_text(struct build_id id);

/* Looks for the build ID among ELF notes that are padded to `alignment`. */
struct build_id build_id_in_notes(const uint8_t *notes, size_t size, size_t alignment);

/* A number that images of the same file share. Without a build ID, the first call reads it. */
uint64_t image_fingerprint(struct image *image);

/* The last part of the image's name. */
const char *image_short_name(const struct image *image);

enum code_role {
	CODE_ORDINARY,
	CODE_PLT,
	CODE_LOADER, /* the dynamic loader */
};

enum code_role image_role(const struct image *image, uint64_t offset);

/* Whether an exported IFUNC resolver holds `offset`. */
bool image_has_resolver_at(struct image *image, uint64_t offset);

/* The part of an ELF file that one program header loads. */
struct segment {
	uint64_t link_address;
	uint64_t offset;
	uint64_t size;
	bool executable;
};

const struct segment *image_segments(const struct image *image, size_t *count);

/* The address that the linker gave the byte at `offset`, or `offset` if no segment holds it. */
uint64_t image_link_address(const struct image *image, uint64_t offset);
bool image_offset_of(const struct image *image, uint64_t link_address, uint64_t *offset);

#endif
