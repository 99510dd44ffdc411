/* Sets of trace IDs. */
#ifndef DECODE_ID_SET_H
#define DECODE_ID_SET_H

#include <stdint.h>

enum {
	TRACE_IDS = 128,
	FIRST_RESERVED_ID = 0x70, /* 0 is padding */
};

typedef unsigned __int128 id_set;

static inline id_set only_id(unsigned id)
{
	return (id_set)1 << id % TRACE_IDS;
}

/* Leaves out padding and the reserved IDs. */
static inline id_set sources_in(id_set ids)
{
	return ids & (only_id(FIRST_RESERVED_ID) - only_id(1));
}

static inline unsigned count_ids(id_set ids)
{
	return __builtin_popcountll(ids) + __builtin_popcountll(ids >> 64);
}

/* The set must not be empty. */
static inline unsigned take_lowest_id(id_set *ids)
{
	unsigned id = (uint64_t)*ids ? __builtin_ctzll(*ids) : 64 + __builtin_ctzll(*ids >> 64);

	*ids &= *ids - 1;
	return id;
}

#endif
