/* From the names that users give to addresses. */
#ifndef IMAGE_LOOKUP_H
#define IMAGE_LOOKUP_H

#include "base/ranges.h"
#include "image/space.h"

/* Appends the code of a function: its clones, its aliases and an IFUNC's target. The name is a
 * symbol or a C++ name, with or without scopes and parameters, after any of `MODULE:`,
 * `FILE.c:` (a static function) and `extern:`. -ENOENT: there is none. -ENOTUNIQ: there are
 * several. A failure appends nothing. */
int find_function(const struct space *space, const char *name, range_list *list);

/* Whether the image is one of the system's libraries or libcstrace. Their functions give way to
 * the program's own of the same name. */
bool is_system_library(const struct image *image);

/* Appends the code of a module, given its path, its file name, or that name less its endings
 * (`libz` or `libz.so` for libz.so.1.2.13). Fails like find_function(). */
int find_module(const struct space *space, const char *name, range_list *list);
bool names_module(const char *name, const struct image *image);

#endif
