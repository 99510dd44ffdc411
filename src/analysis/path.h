/* Walks over a path: the part of a trace that a test asks about. */
#ifndef ANALYSIS_PATH_H
#define ANALYSIS_PATH_H

#include "analysis/flow.h"
#include "analysis/text.h"
#include "base/list.h"

#include <cstrace/expect.h>

/* What a name stands for: a function, with its clones. */
struct named {
	char *name;
	LIST(struct function *) functions;
	bool is_traced; /* every call of it shows */
};

/* Untraced code that the path went into. */
struct excursion {
	const struct function *key; /* NULL for the region's own code */
	const struct edge *site;    /* NULL if unknown */
};

/* An edge that a walk has been over. */
struct visited {
	const struct edge *key;
	bool is_examined, is_chosen; /* for the walker's use */
};

enum call_scope {
	BEFORE_CALL,
	IN_CALL,
	AFTER_CALL,
};

/* The state of one pass over the records. */
struct walk {
	struct cstrace_branch records[FLOW_BATCH];
	size_t count, next;
	struct edge_slot *slot;	 /* of the record that was begun */
	const struct edge *edge; /* the same slot's, or NULL once it has ended */

	enum call_scope scope;
	/* The called function's frame and return address; 0 if its caller is not traced. Only the
	 * address ends the call, since a switch of stacks loses the frame. */
	size_t call_depth;
	uint64_t call_return;

	bool may_be_outside; /* whether `outside` is an excursion is for the next record to say */
	struct excursion outside;
	uint64_t left_at;

	uint64_t instructions;
	void (*on_call)(struct cstrace_path *path, const struct frame *frame);
	void *context;
	int verdict; /* on_call() sets it to end the walk */
};

struct cstrace_path {
	struct flow flow;
	struct cstrace_trace *trace;
	uint64_t entry; /* of the function whose call is the path, or 0 */

	LIST(struct named) waivers;

	/* What the last walk met. */
	struct table programs, excursions, visited;
	size_t running_threads;

	struct walk walk;
};

struct seen_program {
	const struct program *key;
};

int walk_begin(struct cstrace_path *path,
	       void (*on_call)(struct cstrace_path *path, const struct frame *frame),
	       void *context);

/* Gives 1 and the next edge whose instructions the test is answerable for, or 0 at the end. They
 * exclude PLTs, lazy binding and what is waived. The stack is still the one that runs them. */
int walk_next(struct cstrace_path *path, struct visited **step);

/* Walks the whole path. */
int walk_all(struct cstrace_path *path,
	     void (*on_call)(struct cstrace_path *path, const struct frame *frame), void *context);

/* Adds the callers of the top frame to the error. */
void add_callers_to_error(const struct cstrace_path *path);

struct phrase describe_branch(const struct edge *edge);
struct phrase describe_start(const struct cstrace_path *path);

int require_one_thread(const struct cstrace_path *path);

/* Deinitialise `named` even after a failure. */
int named_init(struct named *named, struct cstrace_path *path, const char *name);
void named_deinit(struct named *named);

struct named_list {
	struct named *names;
	size_t count;
};

/* `may_be_inlined` accepts names that have no symbol. Deinitialise `list` even after a failure. */
int named_list_init(struct named_list *list, struct cstrace_path *path, const char *const names[],
		    bool may_be_inlined);
void named_list_deinit(struct named_list *list);

bool named_holds(const struct named *named, const struct function *function);

/* Whether the frame is that of the function, or of a PLT entry that bears its name. */
bool named_is_frame(const struct named *named, const struct frame *frame);

/* Whether debug information knows the function by this name. */
bool named_is_source(const struct named *named, const char *source_name);

bool is_waived_name(const struct cstrace_path *path, const char *name);
bool is_waived_source(const struct cstrace_path *path, const char *source_name);

/* After a whole walk, these fail with -ENODATA if it may have missed something: anything at all, or
 * calls of a function. `question` completes "cannot tell ...". */
int rule_out_excursions(const struct cstrace_path *path, const char *question);
int rule_out_unseen_calls(struct cstrace_path *path, const struct named *named);

/* Fails unless debug information says what was inlined into the function. */
int require_debug_info(const struct cstrace_path *path, const struct function *function,
		       const char *question);

#endif
