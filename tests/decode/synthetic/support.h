/* Lists, bytes and seeded chance, for making traces. Running out of memory aborts. */
#ifndef SYNTHETIC_SUPPORT_H
#define SYNTHETIC_SUPPORT_H

#include "base/util.h"

#include <stdlib.h>

#define LIST_OF(type)                                                                              \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

#define APPEND(list, ...)                                                                          \
	do {                                                                                       \
		if (RESERVE((list).items, (list).capacity, (list).count + 1))                      \
			abort();                                                                   \
		(list).items[(list).count++] = (__VA_ARGS__);                                      \
	} while (0)

#define LAST(list) ((list).items[(list).count - 1])

typedef LIST_OF(uint8_t) byte_list;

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
