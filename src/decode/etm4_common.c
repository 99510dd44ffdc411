/* Nearly all ETMv4 trace is atoms, the addresses that follow them, commits, cycle counts, and a
 * Trace On at each return into a filter. This loop takes those with the queue's state in registers,
 * and leaves any other packet to etm4.c. The zero after the last byte ends it. */
#include "decode/etm4_formats.h"
#include "decode/parser.h"

enum {
	TRACE_ON = 0x04,
	COMMIT = 0x2d,
	CONTEXT = 0x81,
	ADDRESS_32_WITH_CONTEXT = 0x82,
	ADDRESS_64_WITH_CONTEXT = 0x85
};

/* The size of a packet whose context, at that offset, repeats the last one; or 0. */
static ALWAYS_INLINE size_t size_with_same_context(const struct packet_history *history,
						   const uint8_t *packet, size_t offset)
{
	for (size_t i = 0; i < history->context_size; i++)
		if (packet[offset + i] != history->context_bytes[i])
			return 0;
	return history->context_size ? offset + history->context_size : 0;
}

static ALWAYS_INLINE size_t size_of_address_with_same_context(const struct packet_history *history,
							      const uint8_t *packet)
{
	if (*packet != ADDRESS_32_WITH_CONTEXT && *packet != ADDRESS_64_WITH_CONTEXT)
		return 0;
	return size_with_same_context(
		history, packet,
		address_format(form_with_context(*packet), packet + 1)->packet_size);
}

static ALWAYS_INLINE uint64_t take_address(struct packet_history *history, size_t *newest,
					   size_t form, const uint8_t *payload)
{
	uint64_t address = expand_address(address_format(form, payload), false, payload,
					  history->addresses, *newest);

	remember_address(history->addresses, newest, address);
	return address;
}

const uint8_t *etm4_parse_common(struct parser *parser, const uint8_t *at, const uint8_t *end)
{
	struct packet_history *history = &parser->history;
	struct queue *queue = &parser->queue;
	struct element *element = queue->end;
	uint64_t atoms = queue->loose_atoms, count = queue->loose_count, queued = 0;
	size_t newest = history->newest_address;
	/* Otherwise, what a packet means depends on those before it. */
	bool is_settled = !queue->most_speculative && history->sync_position < 0;
	uint64_t least_atoms = !is_settled; /* before an address */

	if (!history->started || history->awaiting_address.kind != ELEMENT_ATOMS)
		return at;
	for (;;) {
		size_t header = *at;
		struct atom_format format = atom_formats[header];

		/* One test ends this at another kind of packet, or when the element is full. */
		while (count + format.count <= MOST_ATOMS) {
			atoms |= (uint64_t)format.atoms << count;
			count += format.count;
			header = *++at;
			format = atom_formats[header];
		}

		size_t size = common_address_sizes[header][(size_t)at[1] >> 7];

		if (LIKELY(size && at + size <= end && count >= least_atoms)) {
			*element = (struct element){
				.kind = ELEMENT_ADDRESS,
				.value = take_address(history, &newest,
						      header - FIRST_ADDRESS_HEADER, at + 1)};
			at += size;
		} else if (header >= FIRST_ATOM_HEADER) {
			*element = (struct element){.kind = ELEMENT_ATOMS};
		} else if (header == COMMIT && at[1] < 0x80 && at + 2 <= end) {
			queue->queued += queued;
			queue->loose_count = count;
			queued = 0;
			if (!queue_commit(queue, at[1]))
				break;
			at += 2;
			continue;
		} else if (is_settled && is_short_cycle_count(header) &&
			   at + short_cycle_count_size(header) <= end) {
			*element = (struct element){.kind = ELEMENT_CYCLES,
						    .value = short_cycle_count(at) +
							     history->cycle_threshold};
			at += short_cycle_count_size(header);
		} else if (is_settled && header == TRACE_ON) {
			*element = (struct element){.kind = ELEMENT_TRACE_ON};
			at++;
		} else if (is_settled && (size = size_of_address_with_same_context(history, at)) &&
			   at + size <= end) {
			*element = (struct element){.kind = ELEMENT_ADDRESS,
						    .value = take_address(history, &newest,
									  form_with_context(header),
									  at + 1)};
			at += size;
		} else if (is_settled && header == CONTEXT &&
			   (size = size_with_same_context(history, at, 1)) && at + size <= end) {
			at += size;
			continue;
		} else {
			break;
		}
		element++->atoms = atoms | 1ULL << count;
		queued += count;
		atoms = count = 0;
	}
	history->newest_address = newest;
	queue->end = element;
	queue->queued += queued;
	queue->loose_atoms = atoms;
	queue->loose_count = count;
	if (count > MOST_LOOSE_ATOMS)
		queue_gather_atoms(queue);
	return at;
}
