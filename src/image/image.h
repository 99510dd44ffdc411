/* The bytes of one piece of code: an ELF file, or a copy of memory. Images are counted
 * references, and threads may share them. */
#ifndef IMAGE_IMAGE_H
#define IMAGE_IMAGE_H

#include <stddef.h>
#include <stdint.h>

struct image;

struct build_id {
	uint8_t bytes[20];
	uint8_t size; /* 0 if there is none */
};

/* Maps a file, ELF or not. Offsets in the image are offsets in the file. `name` is what users
 * know the file by, which differs from `path` under a --symfs root. */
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

#endif
