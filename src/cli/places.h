/* Remembers how each address is written, since a trace visits the same few again and again. */
#ifndef CLI_PLACES_H
#define CLI_PLACES_H

#include "base/hash.h"

#include <cstrace.h>

enum {
	PLACE_BITS = 16
};

struct place_style {
	bool json, lines, mangled;
	const char *const *functions; /* those that the user chose */
	size_t function_count;
};

struct place {
	uint64_t address;
	uint64_t batch; /* in which it was last known to be right */
	const char *module;
	uint64_t link_address;
	char *text;
	size_t length;
	bool chosen;
};

struct places {
	struct cstrace_trace *trace;
	struct place_style style;
	uint64_t batch; /* count it up after each read, which may change the address space */
	struct place cache[1 << PLACE_BITS];
};

void place_refresh(struct places *places, struct place *place, uint64_t address);
void places_clear(struct places *places);

/* Valid until the next call. */
static inline const struct place *place_at(struct places *places, uint64_t address)
{
	struct place *place = &places->cache[address * GOLDEN_RATIO >> (64 - PLACE_BITS)];

	if (place->address != address || place->batch != places->batch)
		place_refresh(places, place, address);
	return place;
}

#endif
