#include "decode/etm4_formats.h"

/* clang-format off */

/* Format 6: 3 + n taken atoms, then one more that is taken (0xc0 + n) or not (0xe0 + n). */
#define RUN(n)	[0xc0 + (n)] = ATOMS((1U << ((n) + 4)) - 1, (n) + 4), \
		[0xe0 + (n)] = ATOMS((1U << ((n) + 3)) - 1, (n) + 4)

const atom_format atom_formats[256] = {
	[0xf6] = ATOMS(0, 1), ATOMS(1, 1),
	[0xd8] = ATOMS(0, 2), ATOMS(1, 2), ATOMS(2, 2), ATOMS(3, 2),
	[0xf8] = ATOMS(0, 3), ATOMS(1, 3), ATOMS(2, 3), ATOMS(3, 3),
		 ATOMS(4, 3), ATOMS(5, 3), ATOMS(6, 3), ATOMS(7, 3),
	[0xdc] = ATOMS(0xe, 4), ATOMS(0x0, 4), ATOMS(0xa, 4), ATOMS(0x5, 4),
	[0xd5] = ATOMS(0x00, 5), ATOMS(0x0a, 5), ATOMS(0x15, 5),
	[0xf5] = ATOMS(0x1e, 5),
	RUN(0), RUN(1), RUN(2), RUN(3), RUN(4), RUN(5), RUN(6), RUN(7), RUN(8), RUN(9), RUN(10),
	RUN(11), RUN(12), RUN(13), RUN(14), RUN(15), RUN(16), RUN(17), RUN(18), RUN(19), RUN(20),
};

#define EXACT(n) {.kept[n] = UINT64_MAX, .packet_size = 1}
#define SHORT(bytes, is_t32) { \
	.kept[0] = UINT64_MAX << (8 * (bytes) + 1 - (is_t32)), \
	.given = (bytes) == 2 ? 0xff7f : 0x7f, \
	.packet_size = 1 + (bytes), .t32 = (is_t32)}
#define LONG(bytes, is_t32) { \
	.kept[0] = ~(UINT64_MAX >> (64 - 8 * (bytes))), \
	.given = UINT64_MAX >> (64 - 8 * (bytes)) & ~((is_t32) ? 0x80ULL : 0x8080ULL), \
	.packet_size = 1 + (bytes), .t32 = (is_t32)}

const struct address_format address_formats[ADDRESS_HEADERS][2] = {
	[0x0] = {EXACT(0), EXACT(0)},
	[0x1] = {EXACT(1), EXACT(1)},
	[0x2] = {EXACT(2), EXACT(2)},
	[0x5] = {SHORT(1, false), SHORT(2, false)},
	[0x6] = {SHORT(1, true), SHORT(2, true)},
	[0xa] = {LONG(4, false), LONG(4, false)},
	[0xb] = {LONG(4, true), LONG(4, true)},
	[0xd] = {LONG(8, false), LONG(8, false)},
	[0xe] = {LONG(8, true), LONG(8, true)},
};

const uint8_t common_address_sizes[256][2] = {
	[0x90 ... 0x92] = {1, 1}, [0x95] = {2, 3}, [0x9a] = {5, 5}, [0x9d] = {9, 9},
};

/* clang-format on */
