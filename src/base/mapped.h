/* Whole files, mapped privately for reading. An empty file gives no bytes and no mapping. */
#ifndef BASE_MAPPED_H
#define BASE_MAPPED_H

#include <stddef.h>
#include <stdint.h>

struct bytes {
	const uint8_t *data;
	size_t size;
};

/* Merely opening a device can act on it, so check a path that came from a file first. */
int require_regular_file(const char *path);

/* Maps a regular file, and refuses any other kind. */
int bytes_map_file(struct bytes *bytes, const char *path);

int bytes_map_descriptor(struct bytes *bytes, int descriptor, const char *name);
void bytes_unmap(struct bytes bytes);

#endif
