/* Lists, bytes and seeded chance, for making traces. Running out of memory aborts. */
#ifndef SYNTHETIC_SUPPORT_H
#define SYNTHETIC_SUPPORT_H

#include "base/ranges.h"

#include <stdlib.h>

#define MUST_APPEND(list, ...) (APPEND(list, __VA_ARGS__) < 0 ? abort() : (void)0)

typedef LIST(uint8_t) byte_list;

void put_byte(byte_list *bytes, uint8_t value);
void put_little_endian(byte_list *bytes, uint64_t value, unsigned size);

/* Seven bits a byte, lowest first, with the top bit set where more follow. */
void put_varint(byte_list *bytes, uint64_t value);

/* The low bits in which a timestamp differs from the last, as all four protocols send them. */
void put_timestamp(byte_list *bytes, uint64_t time, uint64_t last);

/* Seeded chance. Null dice always roll 0, which callers make the plainest choice. */
struct dice {
	uint64_t state;
};

uint64_t roll(struct dice *dice, uint64_t sides);

/* True once in `times`; never for null dice or 0 times. */
bool once_in(struct dice *dice, unsigned times);

#endif
