/* Generates legal trace of a random program's run, in any protocol:
 *
 *	struct toy toy;
 *	struct generated trace;
 *
 *	toy_make(&toy, &(struct toy_options){.seed = 1, .functions = 500, .instructions = 1e6});
 *	generate(&trace, &toy, &(struct encoding){.features.protocol = CSTRACE_ETMV4});
 *
 * trace.sample then holds the unit, the code and, without `restarts`, one recording. */
#ifndef SYNTHETIC_GENERATOR_H
#define SYNTHETIC_GENERATOR_H

#include "toy.h"

/* Where a hardware filter starts to trace. It stops only after an instruction with an atom. */
enum filter_edges {
	EDGES_EXACT,
	EDGES_WHOLE_BLOCK,   /* a block is traced if any of it is in range */
	EDGES_FIRST_ADDRESS, /* a block is traced if its first instruction is in range */
};

/* None of this changes the records. */
struct encoding {
	uint64_t seed;
	struct features features;
	bool formatted;

	unsigned sync_period;	   /* in bytes; 0 for none but the first */
	unsigned interrupt_period; /* mean instructions between untraced interrupts; 0 for none */
	bool restarts;		   /* the unit is sometimes stopped during one */
	unsigned lanes; /* if set, each restart moves to one of them, and gives a timestamp */
	bool skips;	/* A64 instructions are emulated, and ETMv3 ones cancelled */
	bool source_addresses; /* ETE */
	bool varied;	       /* longer packets than needed, idle ones, and other IDs */
	bool quirks;	       /* the odd orders of packets that silicon has */

	range_list hardware_filter; /* empty for none */
	enum filter_edges edges;
};

struct generated {
	struct sample sample;
	LIST(uint64_t) timestamps;
	uint64_t cycles;
};

void generate(struct generated *trace, const struct toy *toy, const struct encoding *encoding);
void generated_free(struct generated *trace);

#endif
