/* Small things that every layer uses. */
#ifndef BASE_UTIL_H
#define BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define ORDER(left, right) (((left) > (right)) - ((left) < (right))) /* for qsort() */
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))

struct address_range {
	uint64_t start;
	uint64_t end; /* exclusive */
};

static inline bool range_holds(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/* Bits `high` down to `low` of a word, as Arm's manuals number them. */
static inline uint32_t bits(uint32_t word, unsigned high, unsigned low)
{
	return (word >> low) & (UINT32_MAX >> (31 - high + low));
}

static inline bool bit(uint32_t word, unsigned position)
{
	return (word >> position) & 1;
}

int reserve_items(void *array_pointer, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for `wanted` items in a malloc'ed array, growing it geometrically. 0 or -ENOMEM. */
#define RESERVE(array, capacity, wanted)                                                           \
	reserve_items(&(array), &(capacity), wanted, sizeof(__typeof__((array)[0])))

/* Copies a caller's size-prefixed struct, which may be NULL or come from an older or newer header,
 * over `known`. Fields that it lacks become zero; fields that we lack must be zero. */
int copy_options(void *known, size_t known_size, const void *given, const char *struct_name);

#endif
