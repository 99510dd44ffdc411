/* The packets of ETMv3 and PTM. */
#include "packets.h"

#include <string.h>

enum {
	FULL_ADDRESS_SIZE = 5,
	MORE_FOLLOWS = 0x80,
	EXCEPTION_FOLLOWS = 0x40,
};

static char atom_of(uint8_t header, unsigned position)
{
	return bit(header, position) ? 'N' : 'E';
}

static char *repeat(char *atoms, const char *text, unsigned times)
{
	while (times--)
		atoms = stpcpy(atoms, text);
	return atoms;
}

void etm3_atoms_of_header(uint8_t header, bool cycle_accurate, char *atoms)
{
	if ((header & 0xf3) == 0x82) {
		atoms = repeat(atoms, "W", cycle_accurate);
		atoms[0] = atom_of(header, 3);
		atoms[1] = atom_of(header, 2);
	} else if (cycle_accurate && (header & 0xfb) == 0x92) {
		atoms[0] = atom_of(header, 2);
	} else if (header & 0x03) {
		return;
	} else if (!cycle_accurate) {
		repeat(repeat(atoms, "E", bits(header, 5, 2)), "N", bit(header, 6));
	} else if (bit(header, 5)) {
		repeat(repeat(atoms, "W", bits(header, 4, 2) + 1), "E", bit(header, 6));
	} else {
		repeat(repeat(atoms, "WE", bits(header, 4, 2)), "WN", bit(header, 6));
	}
}

/* The highest bit that is set below bit 7 marks the start of the atoms. */
void ptm_atoms_of_header(uint8_t header, char *atoms)
{
	unsigned marker = 6;

	if (header & 1)
		return;
	while (marker > 1 && !bit(header, marker))
		marker--;
	while (--marker)
		*atoms++ = atom_of(header, marker);
}

static bool is_ptm(const struct packet_writer *writer)
{
	return writer->features.protocol == CSTRACE_PTM;
}

static void put_ptm_cycles(struct packet_writer *writer, uint8_t other_bits, unsigned cycles)
{
	if (!is_ptm(writer) || !writer->features.cycles)
		return;
	put_byte(writer->out, other_bits | (cycles > 15) << 6 | bits(cycles, 3, 0) << 2);
	if (cycles > 15)
		put_varint(writer->out, cycles >> 4);
}

void ptm_put_timed_atom(struct packet_writer *writer, bool executed, unsigned cycles)
{
	put_ptm_cycles(writer, 0x80 | !executed << 1, cycles);
}

void etm3_put_instruction_sync(struct packet_writer *writer, struct spot spot,
			       enum etm3_sync_reason reason, uint32_t context_id)
{
	const uint8_t non_secure = 1 << 3;
	uint8_t information = reason << 5 | non_secure | 1;
	unsigned context_id_size = writer->features.context_ids ? 4 : 0;

	put_byte(writer->out, 0x08);
	if (is_ptm(writer)) {
		put_little_endian(writer->out, spot.address | spot.thumb, 4);
		put_byte(writer->out, information);
		if (reason != ETM3_PERIODIC)
			put_ptm_cycles(writer, 0, 0);
		put_little_endian(writer->out, context_id, context_id_size);
	} else {
		put_little_endian(writer->out, context_id, context_id_size);
		put_byte(writer->out, information);
		put_little_endian(writer->out, spot.address | spot.thumb, 4);
	}
	writer->history[0] = spot;
	writer->needs_full_address = false;
}

static bool has_alternative_addresses(const struct packet_writer *writer)
{
	return is_ptm(writer) || writer->features.alternative_addresses;
}

/* The first byte holds six bits and the next three hold seven, except that the alternative encoding
 * gives up a bit of the last byte to say whether an exception follows. Only the fifth byte can
 * change the instruction set. */
static unsigned address_size(const struct packet_writer *writer, struct spot spot, bool exception)
{
	bool alternative = has_alternative_addresses(writer);
	unsigned alignment_bits = spot.thumb ? 1 : 2;
	uint64_t changed = (spot.address ^ writer->history[0].address) >> alignment_bits;

	/* OpenCSD takes a lone 0x01 in ETMv3 for the end of unformatted trace. */
	bool would_be_one = !is_ptm(writer) && !bits(spot.address >> alignment_bits, 5, 0);
	unsigned size = exception || would_be_one ? 2 : 1;

	if (writer->needs_full_address || spot.thumb != writer->history[0].thumb ||
	    (exception && !alternative))
		return FULL_ADDRESS_SIZE;
	while (size < FULL_ADDRESS_SIZE &&
	       (changed >> (7 * size - 1 - (alternative && size > 1)) || once_in(writer->dice, 6)))
		size++;
	return size;
}

static void put_address(struct packet_writer *writer, struct spot spot, bool exception)
{
	unsigned size = address_size(writer, spot, exception);
	uint64_t rest = spot.address >> (spot.thumb ? 1 : 2) << 1 | 1;
	uint8_t last_bits = size > 1 && has_alternative_addresses(writer) ? 0x3f : 0x7f;

	for (unsigned i = 1; i < size; i++, rest >>= 7)
		put_byte(writer->out, rest | MORE_FOLLOWS);
	if (size == FULL_ADDRESS_SIZE)
		rest |= spot.thumb ? 0x10 : 0x08;
	put_byte(writer->out, (rest & last_bits) | (exception ? EXCEPTION_FOLLOWS : 0));
	writer->history[0] = spot;
	writer->needs_full_address = false;
}

void etm3_put_branch(struct packet_writer *writer, struct etm3_branch branch)
{
	const uint8_t non_secure = 1;
	bool two_bytes = branch.exception > 15 || once_in(writer->dice, 4);

	put_address(writer, branch.target, branch.exception);
	if (branch.exception) {
		put_byte(writer->out, two_bytes << 7 | branch.cancels << 5 |
					      bits(branch.exception, 3, 0) << 1 | non_secure);
		if (two_bytes)
			put_byte(writer->out, branch.exception >> 4);
	}
	put_ptm_cycles(writer, 0, branch.cycles);
}

void ptm_put_waypoint_update(struct packet_writer *writer, struct spot last_executed)
{
	put_byte(writer->out, 0x72);
	put_address(writer, last_executed, false);
}

void etm3_put_context(struct packet_writer *writer, const struct core_state *state)
{
	if (writer->features.context_ids) {
		put_byte(writer->out, 0x6e);
		put_little_endian(writer->out, state->context_id, 4);
	}
	if (writer->features.vmids) {
		put_byte(writer->out, 0x3c);
		put_byte(writer->out, state->vmid);
	}
}
