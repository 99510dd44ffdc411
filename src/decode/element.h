/* Elements: what every protocol's packets come down to. Each is a run of atoms, then one event. */
#ifndef DECODE_ELEMENT_H
#define DECODE_ELEMENT_H

#include "decode/source.h"

/* An address in an element has its low bit set if it is T32 code. */
enum element_kind {
	ELEMENT_ATOMS,	  /* nothing follows the atoms */
	ELEMENT_ADDRESS,  /* execution goes on at `value` */
	ELEMENT_TRACE_ON, /* `detail`: it is part of a sync, so the flow may be unbroken */
	ELEMENT_TIME,
	ELEMENT_CYCLES,
	ELEMENT_CONTEXT,
	ELEMENT_TRANSACTION, /* `detail` is an enum cstrace_transaction */
	ELEMENT_STOP,	     /* the unit stopped; `count`: the lane has no more from it */
	ELEMENT_GAP,	     /* `detail` is the cause, and `value` its value */

	ELEMENT_EXCEPTION,	/* of type `detail`, with return address `value` */
	ELEMENT_EXCEPTION_HERE, /* of type `detail`, before any further instruction */
	ELEMENT_SOURCE_ADDRESS, /* the next branch that was taken is the one at `value` */
	ELEMENT_COUNTED,	/* `count` instructions ran (0: unknown); the next is at `value` */
	ELEMENT_RAN_THROUGH,	/* plain instructions ran, up to and including that at `value` */
	ELEMENT_STEPS, /* `count` instructions ran; `detail`: they passed their conditions */
};

/* Atoms are packed oldest first from bit 0, with 1 for taken, and a 1 above the last. */
enum {
	NO_ATOMS = 1,
	ONE_TAKEN_ATOM = 3,
	MOST_ATOMS = 56
};

struct element {
	uint64_t atoms;
	uint64_t value;
	uint8_t kind;
	bool speculative; /* the event counts, as an atom does, in commits and cancels */
	uint16_t detail;
	uint32_t count;
};

static inline unsigned count_atoms(uint64_t atoms)
{
	return 63 - __builtin_clzll(atoms);
}

enum {
	CONTEXT_LEVEL = 3,
	CONTEXT_SECURE = 1 << 2,
	CONTEXT_AARCH64 = 1 << 3,
	CONTEXT_HAS_ID = 1 << 4,
	CONTEXT_HAS_VMID = 1 << 5,
};

/* A context element has the flags above in `detail`, the ID in `value` and the VMID in `count`. */
static inline struct context element_context(const struct element *element)
{
	return (struct context){
		.context_id = element->value,
		.vmid = element->count,
		.has_context_id = element->detail & CONTEXT_HAS_ID,
		.has_vmid = element->detail & CONTEXT_HAS_VMID,
		.secure = element->detail & CONTEXT_SECURE,
		.exception_level = element->detail & CONTEXT_LEVEL,
	};
}

#endif
