/* Bytes and seeded chance. */
#include "support.h"

#include "base/hash.h"

void put_byte(byte_list *bytes, uint8_t value)
{
	MUST_APPEND(*bytes, value);
}

void put_little_endian(byte_list *bytes, uint64_t value, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		put_byte(bytes, value >> (8 * i));
}

void put_varint(byte_list *bytes, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		put_byte(bytes, value | 0x80);
	put_byte(bytes, value);
}

void put_timestamp(byte_list *bytes, uint64_t time, uint64_t last)
{
	const unsigned last_byte_shift = 56; /* the ninth byte holds eight bits */
	unsigned shift = 0;

	for (; shift < last_byte_shift && (time ^ last) >> (shift + 7); shift += 7)
		put_byte(bytes, time >> shift | 0x80);
	put_byte(bytes, shift == last_byte_shift ? time >> shift : (time >> shift) & 0x7f);
}

/* SplitMix64, so that a seed gives the same trace with every libc. */
uint64_t roll(struct dice *dice, uint64_t sides)
{
	return dice ? hash_number(dice->state += GOLDEN_RATIO) % sides : 0;
}

bool once_in(struct dice *dice, unsigned times)
{
	return dice && times && roll(dice, times) == 0;
}
