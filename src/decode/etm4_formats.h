/* The layouts of ETMv4's commonest packets: atoms, cycle counts and addresses. */
#ifndef DECODE_ETM4_FORMATS_H
#define DECODE_ETM4_FORMATS_H

#include "decode/parser.h"

#include <string.h>

#pragma GCC visibility push(hidden) /* so that the tables are reached without the GOT */

enum {
	FIRST_ATOM_HEADER = 0xc0,
	FIRST_ADDRESS_HEADER = 0x90,
	ADDRESS_HEADERS = 16
};

/* A packet's atoms, oldest first, above a byte that counts them. One load then gives both. */
typedef uint32_t atom_format;

#define ATOMS(atoms, count) ((atom_format)(atoms) << 8 | (count))

static inline uint32_t atoms_in(atom_format format)
{
	return format >> 8;
}

static inline uint8_t atom_count_of(atom_format format)
{
	return format;
}

extern const atom_format atom_formats[256];

/* Cycle count formats 3 and 2, which take one byte and two. No CPU can predict which comes, so
 * these do not branch on that. */
static inline bool is_short_cycle_count(uint8_t header)
{
	return header < 32 && bit(0xffff3000, header);
}

static inline size_t short_cycle_count_size(uint8_t header)
{
	return 2 - bit(header, 4);
}

static inline uint32_t short_cycle_count(const uint8_t *packet)
{
	size_t size = short_cycle_count_size(packet[0]);

	return bits(packet[size - 1], 2 * size - 1, 0);
}

/* An address is made of bits from the payload and bits from one of the last three addresses. */
struct address_format {
	uint64_t kept[KEPT_ADDRESSES]; /* of each earlier address */
	uint64_t given;		       /* of the payload */
	uint8_t packet_size;	       /* 0 for a reserved header */
	bool t32;
} __attribute__((aligned(64)));

/* By the low bits of a target address header, then by the top bit of the byte after it. */
extern const struct address_format address_formats[ADDRESS_HEADERS][2];

/* By header, then likewise: the size of a packet that holds only an A64 or A32 address, or 0. */
extern const uint8_t common_address_sizes[256][2];

static ALWAYS_INLINE const struct address_format *address_format(size_t form,
								 const uint8_t *payload)
{
	return &address_formats[form][(size_t)*payload >> 7];
}

/* The form of the address in a packet that has a context too. */
static inline size_t form_with_context(uint8_t header)
{
	return bits(header, 2, 0) + 8;
}

/* Reads eight bytes, whatever the packet's size. T32 addresses get their low bit set. */
static ALWAYS_INLINE uint64_t expand_address(const struct address_format *format, bool t32,
					     const uint8_t *payload,
					     const uint64_t addresses[KEPT_ADDRESSES])
{
	uint64_t word;

	memcpy(&word, payload, sizeof word);
	word &= format->given;
	/* Adding a byte to itself moves it up: the first by 2 bits and the second by 1, or in T32
	 * the first by 1. */
	word += t32 ? (word & 0xff) + 1 : (word & 0xffff) + 2 * (word & 0xff);
	return word | (addresses[0] & format->kept[0]) | (addresses[1] & format->kept[1]) |
	       (addresses[2] & format->kept[2]);
}

static ALWAYS_INLINE void remember_address(uint64_t addresses[KEPT_ADDRESSES], uint64_t address)
{
	addresses[2] = addresses[1];
	addresses[1] = addresses[0];
	addresses[0] = address;
}

#pragma GCC visibility pop

#endif
