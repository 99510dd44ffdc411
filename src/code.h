/* A tracer's view of the process's code, and its filters over it. */
#ifndef CODE_H
#define CODE_H

#include "capture/filters.h"
#include "decode/program.h"
#include "image/lookup.h"

#include <stdatomic.h>

#pragma GCC visibility push(hidden)

typedef int name_finder(const struct space *space, const char *name, range_list *list);

struct code_filter {
	name_finder *find; /* NULL for a range that was given by address */
	char *name;
	range_list found;
};

/* Starts zeroed. Any thread may call the functions below. */
struct code {
	unsigned comparator_pairs;
	LIST(struct code_filter) filters;

	uint64_t generation;	 /* of the loader, when `loaded` was made */
	struct space *loaded;	 /* the loader's objects */
	struct space *generated; /* what the caller added */
	struct space *space;	 /* the second over the first */
	bool space_is_current;
	atomic_uint additions;

	struct program *program; /* NULL when out of date */
	struct hardware_filter hardware_filter;
};

/* What a region begins with. The caller releases the program. */
struct code_view {
	struct program *program;
	struct hardware_filter hardware_filter;
	uint64_t generation;
	unsigned additions;
};

int code_start(struct code *code, unsigned comparator_pairs);
void code_destroy(struct code *code);

int code_view(struct code *code, struct code_view *view);

/* Gives the loader's objects, for the caller to release. */
int code_loaded(struct code *code, struct space **loaded);

int code_filter_name(struct code *code, name_finder *find, const char *name);
int code_filter_range(struct code *code, struct address_range range);
void code_clear_filters(struct code *code);

int code_add(struct code *code, struct mapping mapping);

/* Gives a copy of all that code_add() has added, for the caller to release. */
int code_generated(struct code *code, struct space **generated);

#pragma GCC visibility pop

#endif
