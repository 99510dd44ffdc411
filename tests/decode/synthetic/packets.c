/* The packets that the protocols have in common. */
#include "packets.h"

#include <stdlib.h>
#include <string.h>

void packet_writer_start(struct packet_writer *writer, byte_list *out,
			 const struct features *features, struct dice *dice)
{
	*writer = (struct packet_writer){.out = out, .features = *features, .dice = dice};
	for (unsigned i = 0; i < ATOM_HEADERS; i++) {
		uint8_t header = FIRST_ATOM_HEADER + i;
		char *atoms = writer->atoms_of_header[i];

		if (has_etm4_packets(features))
			etm4_atoms_of_header(header, atoms);
		else if (features->protocol == CSTRACE_PTM)
			ptm_atoms_of_header(header, atoms);
		else
			etm3_atoms_of_header(header, features->cycles, atoms);
	}
}

void put_alignment_sync(struct packet_writer *writer)
{
	for (int zeros = has_etm4_packets(&writer->features) ? 11 : 5; zeros; zeros--)
		put_byte(writer->out, 0);
	put_byte(writer->out, 0x80);
}

/* Writes one packet, and returns how many of the atoms it holds. */
static size_t put_atom_packet(struct packet_writer *writer, const char *atoms)
{
	bool any_will_do = once_in(writer->dice, 2);
	size_t chosen = 0, chosen_length = 0, candidates = 0;

	for (size_t i = 0; i < ATOM_HEADERS; i++) {
		const char *pattern = writer->atoms_of_header[i];

		if (pattern[0] != atoms[0])
			continue;

		size_t length = strlen(pattern);

		if (strncmp(pattern, atoms, length) != 0)
			continue;
		if (any_will_do ? once_in(writer->dice, ++candidates) : length > chosen_length) {
			chosen = i;
			chosen_length = length;
		}
	}
	if (!chosen_length)
		abort(); /* a letter that the protocol lacks */
	put_byte(writer->out, FIRST_ATOM_HEADER + chosen);
	return chosen_length;
}

void put_atoms(struct packet_writer *writer, const char *atoms)
{
	while (*atoms)
		atoms += put_atom_packet(writer, atoms);
}

void put_time(struct packet_writer *writer, uint64_t time)
{
	const struct features *features = &writer->features;
	bool etm4 = has_etm4_packets(features);
	bool with_cycles = features->cycles &&
			   (etm4 ? once_in(writer->dice, 2) : features->protocol == CSTRACE_PTM);

	put_byte(writer->out, etm4 ? 0x02 | with_cycles : 0x42);
	put_timestamp(writer->out, time, once_in(writer->dice, 8) ? ~time : writer->time);
	if (with_cycles)
		put_byte(writer->out, 0);
	writer->time = time;
}
