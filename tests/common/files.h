/* Scratch folders and whole files. A failure aborts. */
#ifndef TESTS_COMMON_FILES_H
#define TESTS_COMMON_FILES_H

#include <limits.h>
#include <stddef.h>

/* Makes a new folder under $TMPDIR, and gives its path. */
void make_scratch_folder(char path[PATH_MAX]);
void remove_folder(const char *path);

/* Makes the folders on the way to a path. */
void make_parents(const char *path);

/* Each makes the parents too. A file that exists is overwritten in place, as cp does. */
void write_file(const char *path, const void *bytes, size_t size);
void write_string(const char *path, const char *text);

/* The caller frees the bytes. They have no room to spare, so that ASan sees a read past them. */
void *read_file(const char *path, size_t *size);

#endif
