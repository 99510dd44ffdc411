/* Small text files, as sysfs and procfs hold them. */
#ifndef CAPTURE_SYSFS_H
#define CAPTURE_SYSFS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A path that lasts until the end of the statement. One that is too long becomes empty. */
#define PATH_OF(...) format_path((char[PATH_MAX]){0}, __VA_ARGS__)

__attribute__((format(printf, 2, 3))) char *format_path(char path[PATH_MAX], const char *format,
							...);

/* Reads a file's first line, without its newline. */
bool read_line(const char *path, char *line, size_t size);

/* Reads a file that holds one number, written as in C. */
bool read_number(const char *path, int64_t *number);

#endif
