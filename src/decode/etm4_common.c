/* Nearly all ETMv4 trace is atoms, the addresses that follow them, commits, cycle counts, and a
 * Trace On at each return into a filter. This loop takes those with the queue's state in registers,
 * and leaves any other packet to etm4.c. The zero after the last byte ends it. */
#include "decode/etm4_formats.h"
#include "decode/parser.h"

enum {
	TRACE_ON = 0x04,
	COMMIT = 0x2d,
	ADDRESS_32_WITH_CONTEXT = 0x82,
	ADDRESS_64_WITH_CONTEXT = 0x85
};

/* The size of an address packet whose context repeats the last one, or 0. */
static ALWAYS_INLINE size_t size_with_same_context(const struct packet_history *history,
						   const uint8_t *packet)
{
	if (*packet != ADDRESS_32_WITH_CONTEXT && *packet != ADDRESS_64_WITH_CONTEXT)
		return 0;

	size_t size = address_format(form_with_context(*packet), packet + 1)->packet_size;

	for (size_t i = 0; i < history->context_size; i++)
		if (packet[size + i] != history->context_bytes[i])
			return 0;
	return history->context_size ? size + history->context_size : 0;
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

	if (!history->started || history->awaiting_address.kind != ELEMENT_ATOMS)
		return at;
	for (;;) {
		size_t header = *at, size;

		for (;; header = *++at) {
			/* The loop's end is hard to predict. Work that is done ahead of it is not
			 * thrown away. */
			size = common_address_sizes[header][at[1] >> 7];
			__asm__ volatile("" : "+r"(size));
			if (header < FIRST_ATOM_HEADER || UNLIKELY(count > MOST_LOOSE_ATOMS))
				break;
			atoms |= (uint64_t)atom_formats[header].atoms << count;
			count += atom_formats[header].count;
		}

		if (LIKELY(size && at + size <= end && (LIKELY(count) || is_settled))) {
			element->value = take_address(history, &newest,
						      header - FIRST_ADDRESS_HEADER, at + 1);
			element->kind = ELEMENT_ADDRESS;
			at += size;
		} else if (count > MOST_LOOSE_ATOMS) {
			element->kind = ELEMENT_ATOMS;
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
			element->value = short_cycle_count(at) + history->cycle_threshold;
			element->kind = ELEMENT_CYCLES;
			at += short_cycle_count_size(header);
		} else if (is_settled && header == TRACE_ON) {
			element->kind = ELEMENT_TRACE_ON;
			element->detail = false;
			at++;
		} else if (is_settled && (size = size_with_same_context(history, at)) &&
			   at + size <= end) {
			element->value =
				take_address(history, &newest, form_with_context(header), at + 1);
			element->kind = ELEMENT_ADDRESS;
			at += size;
		} else {
			break;
		}
		element->speculative = false;
		element++->atoms = atoms | 1ULL << count;
		queued += count;
		atoms = count = 0;
	}
	history->newest_address = newest;
	queue->end = element;
	queue->queued += queued;
	queue->loose_atoms = atoms;
	queue->loose_count = count;
	return at;
}
