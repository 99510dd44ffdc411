/* The .ini files of a snapshot. Section names and keys match in any letter case. */
#ifndef FILES_SETTINGS_H
#define FILES_SETTINGS_H

#include "base/list.h"

enum {
	MOST_INI_BYTES = 16 << 20
};

struct setting {
	char *section;
	char *key; /* without the attributes that may follow it in brackets */
	char *value;
	int line;
	int section_line; /* tells apart sections of the same name */
};

struct settings {
	char *path;
	LIST(struct setting) all; /* in the file's order */
};

/* Free the settings even if this fails. `*budget` is how many more bytes of .ini may be read. */
int settings_read(struct settings *settings, const char *path, size_t *budget);
void settings_free(struct settings *settings);

/* The first that matches and follows `previous`, which may be NULL. A NULL key matches any. */
const struct setting *settings_next(const struct settings *settings, const struct setting *previous,
				    const char *section, const char *key);

/* NULL if there is none. */
const char *settings_value(const struct settings *settings, const char *section, const char *key);

int settings_require(const struct settings *settings, const char *section, const char *key,
		     const char **value);
int settings_number(const struct settings *settings, const struct setting *setting,
		    uint64_t *number);

/* Copies the next item of a comma-separated list and moves past it; false at the end. */
bool next_item(const char **list, char *item, size_t size);

#endif
