/* The freedoms that the ETMv4 architecture leaves to a tracer, and how a seed uses them. */
#ifndef BOARD_STYLE_H
#define BOARD_STYLE_H

#include "truth.h"

#define MAX_ATOMS_IN_PACKET 24

/* What the user has asked for. */
struct variation {
	uint32_t seed;
	uint32_t seedings; /* setting the same seed again starts its choices afresh */
	enum board_edges edges;
	uint32_t overflow_interval;
};

struct style {
	bool whole_block_edges;
	unsigned atom_batch;	     /* atoms held before a packet is made */
	unsigned sync_shift;	     /* halves the programmed period this often, as sinks may ask */
	unsigned timestamp_interval; /* in branches */
	/* Chances, in percent. */
	unsigned uncompressed_address;
	unsigned separate_context;
	unsigned repeated_context;
	unsigned address_on_enable;
	unsigned packet_after_exception;
	unsigned shared_exception_address;
	unsigned exception_at_entry;
	unsigned trace_on_in_sync;
	unsigned atom_in_sync;
};

struct style choose_style(const struct variation *variation);

#endif
