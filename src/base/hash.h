/* Hashes that are the same in every process. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* The top bits of a product with this make a quick hash. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* The finaliser of SplitMix64: each bit of the result depends on every bit of the value. */
static inline uint64_t hash_number(uint64_t value)
{
	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
	value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
	return value ^ (value >> 31);
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = size;

	for (size_t i = 0; i < size; i++)
		hash = hash_number(hash + ((const uint8_t *)bytes)[i]);
	return hash;
}

#endif
