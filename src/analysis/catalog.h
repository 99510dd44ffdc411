/* The modules and functions that traces have met, in terms that do not depend on where, or in which
 * process, they were loaded. */
#ifndef ANALYSIS_CATALOG_H
#define ANALYSIS_CATALOG_H

#include "base/list.h"
#include "base/table.h"
#include "image/symbols.h"

struct module {
	uint64_t key;	     /* its image's fingerprint */
	struct image *image; /* NULL for code that no mapping holds, whose offsets are addresses */
	bool is_system;
	size_t number;			     /* in order of appearance */
	LIST(const struct symbol *) by_name; /* filled when a cold part is first met */
};

struct place {
	struct module *module;
	uint64_t offset;
};

struct cost {
	uint64_t instructions, cycles;
};

/* Code that has no symbol counts as one function for each module, and one more for its PLT. */
struct function {
	struct place key;	     /* of its entry */
	const struct symbol *symbol; /* NULL for those two */
	char *name;
	bool is_named; /* by a symbol, not by its address */
	enum code_role role;
	bool is_setjmp, is_longjmp;

	/* For a PLT entry: the function that its name stands for, once it has been looked for. */
	struct function *plt_target;
	bool sought_plt_target;

	uint64_t calls;
	struct cost exclusive, inclusive;
};

struct catalog {
	struct table modules, functions;
	struct module *last_module; /* these two are the likeliest to be asked for next */
	struct function *last_function;
};

void catalog_init(struct catalog *catalog);
void catalog_deinit(struct catalog *catalog);

/* These give NULL, or a NULL module, if memory ran out. A cold part counts as its function. */
struct module *catalog_module(struct catalog *catalog, struct image *image);
struct place catalog_place(struct catalog *catalog, const struct space *space, uint64_t address);
struct function *catalog_function(struct catalog *catalog, struct place place);
struct function *catalog_function_at(struct catalog *catalog, const struct space *space,
				     uint64_t address);

/* The first offset after `place`, and before `end`, at which another symbol starts; else `end`. */
uint64_t next_symbol_start(struct place place, uint64_t end);

/* Names a function that has no name after the PLT entry that led to it. */
void adopt_name(struct function *function, const struct function *plt_entry);

/* Its linkage name, or else its name. */
const char *linkage_name(const struct function *function);

bool place_line(struct place place, struct cstrace_line *line);
uint64_t place_link_address(struct place place);

static inline bool same_place(struct place a, struct place b)
{
	return a.module->key == b.module->key && a.offset == b.offset;
}

static inline bool is_entry(const struct function *function, struct place place)
{
	return function->symbol && same_place(function->key, place);
}

#endif
