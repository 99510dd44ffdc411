/* The contents of input files, which are mapped and so take no memory of their own. */
#ifndef FILES_BYTES_H
#define FILES_BYTES_H

#include "base/mapped.h"
#include "image/image.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

/* Like bytes_map_file(), but also takes a pipe, a device or "-" for standard input, which it reads
 * to the end, or until it is seen not to start with `magic`. */
int bytes_map_input(struct bytes *bytes, const char *path, const char *magic);

static inline bool bytes_hold(struct bytes bytes, uint64_t offset, uint64_t size)
{
	return offset <= bytes.size && size <= bytes.size - offset;
}

/* As much of the part as there is. */
static inline struct bytes bytes_part(struct bytes bytes, uint64_t offset, uint64_t size)
{
	offset = MIN(offset, bytes.size);
	return (struct bytes){offset ? bytes.data + offset : bytes.data,
			      MIN(size, bytes.size - offset)};
}

static inline struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
	return bytes_part(bytes, offset, UINT64_MAX);
}

/* Copies a struct from any alignment. What lies past the end reads as zero, and gives false. */
static inline bool bytes_read(struct bytes bytes, uint64_t offset, void *value, size_t size)
{
	struct bytes part = bytes_part(bytes, offset, size);

	memset(value, 0, size);
	if (part.size)
		memcpy(value, part.data, part.size);
	return part.size == size;
}

static inline uint64_t bytes_word(struct bytes bytes, uint64_t offset)
{
	uint64_t word;

	bytes_read(bytes, offset, &word, sizeof word);
	return word;
}

static inline bool bytes_start_with(struct bytes bytes, const char *prefix)
{
	return bytes.size >= strlen(prefix) && !memcmp(bytes.data, prefix, strlen(prefix));
}

/* NULL unless a terminated string starts at `offset`. */
static inline const char *bytes_string(struct bytes bytes, uint64_t offset)
{
	struct bytes rest = bytes_from(bytes, offset);

	return rest.size && memchr(rest.data, 0, rest.size) ? (const char *)rest.data : NULL;
}

/* False unless the image is an ELF file. Up to e_machine, a 64-bit header is the same. */
static inline bool read_elf_header(const struct image *image, Elf32_Ehdr *header)
{
	struct bytes bytes;

	bytes.data = image_bytes(image, &bytes.size);
	bytes_read(bytes, 0, header, sizeof *header);
	return bytes_start_with(bytes, ELFMAG);
}

#endif
