/* How compilers spell the names of functions. */
#ifndef IMAGE_NAMES_H
#define IMAGE_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* The length of a linkage name without its version and the suffixes of clones. */
size_t stem_length(const char *name);
bool same_stem(const char *a, const char *b);
bool is_clone(const char *name);
bool is_mangled(const char *name);

/* Whether the name is that of code split off a function, which callers do not enter. */
bool is_fragment(const char *name);

/* The first `length` bytes of a linkage name, demangled if they can be. Free it. */
char *demangle(const char *name, size_t length);

enum name_match {
	NAME_DIFFERS,
	NAME_LOOSE, /* scopes or qualifiers were left out */
	NAME_EXACT,
};

/* How well what a user wrote names the function with this linkage name. */
enum name_match match_name(const char *written, const char *linkage_name);

#endif
