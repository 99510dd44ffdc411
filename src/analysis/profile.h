/* What a profile holds, for the files that write it out. */
#ifndef ANALYSIS_PROFILE_H
#define ANALYSIS_PROFILE_H

#include "analysis/flow.h"
#include "analysis/graph.h"

#include <cstrace/profile.h>

/* A distinct call stack. */
struct call_node {
	struct {
		struct call_node *caller; /* NULL at the bottom */
		struct function *function;
	} key;
	struct call_node *stands_for; /* itself, or its caller where recursion is folded */
	struct cost own, with_callees;
	uint32_t depth;
	bool is_recursive; /* the function is further down too */
};

/* Code that some filter admitted, whether it ran or not. */
struct admitted_code {
	struct {
		struct place start;
		uint64_t end;
	} key;
};

enum {
	RECENT_CALL_BITS = 13
};

struct recent_call {
	const struct cost *caller;
	const struct function *function;
	struct cost *callee;
};

struct cstrace_profile {
	struct flow flow;
	struct table call_nodes, admitted;
	struct recent_call recent_calls[1 << RECENT_CALL_BITS]; /* a cache of `call_nodes` */
	const struct cstrace_trace *unfinished;			/* a stream that ran dry */
	uint64_t regions;
	char *first_gap;

	/* Derived from the above when it is asked for. */
	bool has_graph, has_counts;
	struct graph graph;
	struct cstrace_counts counts;
};

/* Works out the blocks, and the costs of functions. NULL if memory ran out. */
const struct graph *profile_graph(struct cstrace_profile *profile);

void free_counts(struct cstrace_counts *counts);

#endif
