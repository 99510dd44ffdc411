/* Everything that a decoder is given: a unit's registers, code and trace bytes. */
#ifndef SYNTHETIC_SAMPLE_H
#define SYNTHETIC_SAMPLE_H

#include "support.h"

#include <cstrace/stream.h>

enum {
	SAMPLE_TRACE_ID = 0x12
};

/* What a trace unit implements and has been asked to do. */
struct features {
	enum cstrace_protocol protocol;
	bool return_stack;
	bool broadcast; /* direct branches give their targets too */
	bool timestamps;
	bool cycles;
	bool context_ids;
	bool vmids;
	bool m_profile;

	/* ETMv4 and ETE */
	unsigned speculation;	/* how many elements may be uncommitted */
	bool commits_in_cycles; /* cycle-count packets commit elements */
	bool wait_atoms;	/* WFI, WFE and their timed forms have atoms */
	bool q_elements;
	bool conditions; /* conditional instructions other than branches are traced */

	bool alternative_addresses; /* ETMv3 encodes branches as PTM does */
	bool barrier_atoms;	    /* PTM gives DMB and DSB atoms */
};

struct cstrace_unit unit_with(const struct features *features);

static inline bool has_etm4_packets(const struct features *features)
{
	return features->protocol == CSTRACE_ETMV4 || features->protocol == CSTRACE_ETE;
}

/* An instruction's address and set. Whether the other set is A64 or A32 is a matter of context. */
struct spot {
	uint64_t address;
	bool thumb;
};

static inline bool same_spot(struct spot a, struct spot b)
{
	return a.address == b.address && a.thumb == b.thumb;
}

struct code_segment {
	uint64_t address;
	byte_list bytes;
};

/* The unit's output from one start to the next stop. */
struct recording {
	byte_list bytes;
	size_t lane;
	int cpu;
	bool wrapped;
	enum cstrace_gap lost_before, lost_after;
};

struct sample {
	struct cstrace_unit unit;
	bool formatted;
	LIST(struct code_segment) code;
	LIST(struct recording) recordings;
};

/* Where to put the code at an address: the last segment if it ends there, or else a new one. */
byte_list *sample_code_at(struct sample *sample, uint64_t address);

/* Starts a recording, in the same lane and on the same CPU as the last. */
struct recording *sample_add_recording(struct sample *sample);

/* A cstrace_code_reader, whose context is the sample. */
size_t sample_read_code(void *sample, uint64_t address, void *buffer, size_t size);

void sample_free(struct sample *sample);

#endif
