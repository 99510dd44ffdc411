/* Small text files, as sysfs and procfs hold them. */
#ifndef HARDWARE_SYSFS_H
#define HARDWARE_SYSFS_H

#include "base/path.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads a file's first line, without its newline. */
bool read_line(const char *path, char *line, size_t size);

/* Reads a file that holds one number, written as in C. */
bool read_number(const char *path, int64_t *number);

#endif
