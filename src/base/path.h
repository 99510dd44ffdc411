/* Paths made in passing. */
#ifndef BASE_PATH_H
#define BASE_PATH_H

#include <limits.h>

/* A path that lasts until the end of the statement. One that is too long becomes empty. */
#define PATH_OF(...) format_path((char[PATH_MAX]){0}, __VA_ARGS__)

__attribute__((format(printf, 2, 3))) char *format_path(char path[PATH_MAX], const char *format,
							...);

#endif
