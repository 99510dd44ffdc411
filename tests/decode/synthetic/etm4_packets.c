/* The packets of ETMv4 and ETE. */
#include "packets.h"

#include <string.h>

enum address_size {
	ONE_BYTE,
	TWO_BYTES,
	FOUR_BYTES,
	EIGHT_BYTES,
};

/* The headers of a family of packets that carry an address. Thumb's are one higher. */
struct address_headers {
	uint8_t match, short_form, four_bytes, eight_bytes;
};

static const struct address_headers target_headers = {0x90, 0x95, 0x9a, 0x9d};
static const struct address_headers source_headers = {0xb0, 0xb4, 0xb6, 0xb8};
static const struct address_headers q_headers = {0xa0, 0xa5, 0xaa, 0};

static void spell_low_bits(char *atoms, uint8_t header, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		atoms[i] = bit(header, i) ? 'E' : 'N';
}

void etm4_atoms_of_header(uint8_t header, char *atoms)
{
	static const char *const fixed[256] = {
		[0xdc] = "NEEE",  [0xdd] = "NNNN",  [0xde] = "NENE",  [0xdf] = "ENEN",
		[0xd5] = "NNNNN", [0xd6] = "NENEN", [0xd7] = "ENENE", [0xf5] = "NEEEE",
	};

	if (fixed[header]) {
		memcpy(atoms, fixed[header], strlen(fixed[header]));
	} else if (header >= 0xf8) {
		spell_low_bits(atoms, header, 3);
	} else if (header >= 0xf6) {
		spell_low_bits(atoms, header, 1);
	} else if (header >= 0xd8 && header <= 0xdb) {
		spell_low_bits(atoms, header, 2);
	} else if (header >= 0xc0) {
		unsigned run = bits(header, 4, 0) + 3;

		memset(atoms, 'E', run);
		atoms[run] = bit(header, 5) ? 'N' : 'E';
	}
}

void etm4_put_trace_info(struct packet_writer *writer, unsigned uncommitted)
{
	bool cycles = writer->features.cycles;
	bool has_info = cycles || !once_in(writer->dice, 4);
	bool has_key = once_in(writer->dice, 4);

	put_byte(writer->out, 0x01);
	put_byte(writer->out, has_info | has_key << 1 | (uncommitted > 0) << 2 | cycles << 3);
	if (has_info)
		put_byte(writer->out, cycles);
	if (has_key)
		put_byte(writer->out, 0);
	if (uncommitted)
		put_varint(writer->out, uncommitted);
	if (cycles)
		put_varint(writer->out, writer->cycle_threshold);

	memset(writer->history, 0, sizeof(writer->history));
	writer->time = 0;
}

static void remember(struct packet_writer *writer, struct spot spot)
{
	memmove(writer->history + 1, writer->history, (ADDRESS_HISTORY - 1) * sizeof(spot));
	writer->history[0] = spot;
}

static enum address_size size_needed(const struct packet_writer *writer, struct spot spot)
{
	uint64_t changed = spot.address ^ writer->history[0].address;
	unsigned alignment_bits = spot.thumb ? 1 : 2;

	if (changed >> 32)
		return EIGHT_BYTES;
	if (changed >> (alignment_bits + 15))
		return FOUR_BYTES;
	return changed >> (alignment_bits + 7) ? TWO_BYTES : ONE_BYTE;
}

static void put_address_bytes(struct packet_writer *writer, struct spot spot,
			      enum address_size size)
{
	uint64_t instruction = spot.address >> (spot.thumb ? 1 : 2);

	put_byte(writer->out, (instruction & 0x7f) | (size == TWO_BYTES) << 7);
	if (size == TWO_BYTES) {
		put_byte(writer->out, instruction >> 7);
	} else if (size != ONE_BYTE) {
		put_byte(writer->out, (instruction >> 7) & (spot.thumb ? 0xff : 0x7f));
		put_little_endian(writer->out, spot.address >> 16, size == FOUR_BYTES ? 2 : 6);
	}
	remember(writer, spot);
}

static void put_any_address(struct packet_writer *writer, struct spot spot,
			    const struct address_headers *headers)
{
	for (unsigned age = 0; age < ADDRESS_HISTORY; age++) {
		if (same_spot(writer->history[age], spot) && !once_in(writer->dice, 4)) {
			put_byte(writer->out, headers->match + age);
			remember(writer, spot);
			return;
		}
	}

	enum address_size size = size_needed(writer, spot);

	while (size < EIGHT_BYTES && once_in(writer->dice, 6))
		size++;

	uint8_t header = size == EIGHT_BYTES  ? headers->eight_bytes
			 : size == FOUR_BYTES ? headers->four_bytes
					      : headers->short_form;

	put_byte(writer->out, header + spot.thumb);
	put_address_bytes(writer, spot, size);
}

void etm4_put_address(struct packet_writer *writer, struct spot spot)
{
	put_any_address(writer, spot, &target_headers);
}

void etm4_put_source_address(struct packet_writer *writer, struct spot spot)
{
	put_any_address(writer, spot, &source_headers);
}

static void put_context_bytes(struct packet_writer *writer, const struct core_state *state)
{
	const struct features *features = &writer->features;
	const uint8_t non_secure = 1 << 5;

	put_byte(writer->out, state->exception_level | !state->aarch32 << 4 | non_secure |
				      features->vmids << 6 | features->context_ids << 7);
	if (features->vmids)
		put_little_endian(writer->out, state->vmid, 4);
	if (features->context_ids)
		put_little_endian(writer->out, state->context_id, 4);
}

void etm4_put_context(struct packet_writer *writer, const struct core_state *state)
{
	put_byte(writer->out, 0x81);
	put_context_bytes(writer, state);
}

void etm4_put_address_with_context(struct packet_writer *writer, struct spot spot,
				   const struct core_state *state)
{
	bool eight_bytes = size_needed(writer, spot) == EIGHT_BYTES || once_in(writer->dice, 4);

	put_byte(writer->out, (eight_bytes ? 0x85 : 0x82) + spot.thumb);
	put_address_bytes(writer, spot, eight_bytes ? EIGHT_BYTES : FOUR_BYTES);
	put_context_bytes(writer, state);
}

void etm4_put_exception(struct packet_writer *writer, unsigned type, struct spot return_to,
			bool also_target)
{
	bool long_type = type > 0x1f;

	put_byte(writer->out, 0x06);
	put_byte(writer->out, long_type << 7 | bits(type, 4, 0) << 1 | (also_target ? 0x40 : 0x01));
	if (long_type)
		put_byte(writer->out, type >> 5);
	etm4_put_address(writer, return_to);
}

/* An exception whose address is unknown, which the history remembers as 0. */
void ete_put_transaction_failure(struct packet_writer *writer)
{
	put_byte(writer->out, 0x06);
	put_byte(writer->out, 0x18 << 1 | 0x01);
	put_byte(writer->out, ETM4_IGNORE);
	remember(writer, (struct spot){0});
}

void etm4_put_q(struct packet_writer *writer, unsigned count, const struct spot *next)
{
	if (next)
		put_any_address(writer, *next, &q_headers);
	else
		put_byte(writer->out, count ? 0xac : 0xaf);
	if (count)
		put_varint(writer->out, count);
}

void etm4_put_commit(struct packet_writer *writer, unsigned count)
{
	put_byte(writer->out, 0x2d);
	put_varint(writer->out, count);
}

/* The one-byte packets that end in a mispredict, or 0 if none fits. */
static uint8_t short_cancel_header(const char *atoms, unsigned count)
{
	static const char *const carried[] = {"", "E", "EE", "N"};

	for (unsigned code = 0; code < COUNT_OF(carried); code++) {
		if (strcmp(atoms, carried[code]) != 0)
			continue;
		if (count <= 1)
			return 0x30 | count << 2 | code;
		if (count <= 5 && code <= 1)
			return 0x38 | (count - 2) << 1 | code;
	}
	return 0;
}

void etm4_put_cancel(struct packet_writer *writer, const char *atoms, unsigned count,
		     bool mispredict)
{
	uint8_t header = mispredict ? short_cancel_header(atoms, count) : 0;

	if (header && !once_in(writer->dice, 4)) {
		put_byte(writer->out, header);
		return;
	}
	put_atoms(writer, atoms);
	if (count) {
		put_byte(writer->out, 0x2e | mispredict);
		put_varint(writer->out, count);
	} else if (mispredict) {
		put_byte(writer->out, 0x30);
	}
}

void etm4_put_cycles(struct packet_writer *writer, unsigned cycles, unsigned commits)
{
	bool has_commits = writer->features.commits_in_cycles;
	unsigned extra = cycles - writer->cycle_threshold;
	unsigned short_of_full = writer->features.speculation - commits;
	bool fits_nibble = extra < 16 && !once_in(writer->dice, 4);

	if (fits_nibble && extra < 4 && (!has_commits || commits - 1 < 4)) {
		put_byte(writer->out, 0x10 | (has_commits ? commits - 1 : 0) << 2 | extra);
	} else if (fits_nibble && !has_commits) {
		put_byte(writer->out, 0x0d);
		put_byte(writer->out, 0xf0 | extra);
	} else if (fits_nibble && commits - 1 < 16 && !once_in(writer->dice, 2)) {
		put_byte(writer->out, 0x0c);
		put_byte(writer->out, (commits - 1) << 4 | extra);
	} else if (fits_nibble && short_of_full < 16) {
		put_byte(writer->out, 0x0d);
		put_byte(writer->out, (15 - short_of_full) << 4 | extra);
	} else {
		put_byte(writer->out, 0x0e);
		if (has_commits)
			put_varint(writer->out, commits);
		put_varint(writer->out, extra);
	}
}

void etm4_put_discard(struct packet_writer *writer)
{
	put_byte(writer->out, 0x00);
	put_byte(writer->out, 0x03);
}

void etm4_put_overflow(struct packet_writer *writer)
{
	put_byte(writer->out, 0x00);
	put_byte(writer->out, 0x05);
}
