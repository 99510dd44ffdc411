/* Nearly all ETMv4 trace is atoms, the addresses that follow them, commits, cycle counts, and a
 * Trace On and context at each return into a filter. This loop takes those with the queue's state
 * in registers, and leaves any other packet to etm4.c. The zero after the last byte ends it. */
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

/* The end of the queue, in a form that the compiler can keep in registers. */
struct tail {
	struct element *element;
	uint64_t atoms; /* loose */
	unsigned count; /* of those */
	uint64_t addresses[KEPT_ADDRESSES];
	uint64_t queued; /* yet to be added to the queue's */
};

static ALWAYS_INLINE void push(struct tail *tail, enum element_kind kind, uint64_t value)
{
	*tail->element++ = (struct element){
		.atoms = tail->atoms | 1ULL << tail->count, .value = value, .kind = kind};
	tail->queued += tail->count;
	tail->atoms = tail->count = 0;
}

static ALWAYS_INLINE void push_address(struct tail *tail, const struct address_format *format,
				       const uint8_t *payload)
{
	uint64_t address = expand_address(format, false, payload, tail->addresses);

	remember_address(tail->addresses, address);
	push(tail, ELEMENT_ADDRESS, address);
}

/* Returns the header that follows them. */
static ALWAYS_INLINE size_t gather_atoms(struct tail *tail, const uint8_t **at)
{
	size_t header;

	for (; (header = **at) >= FIRST_ATOM_HEADER; ++*at) {
		if (UNLIKELY(tail->count + atom_count_of(atom_formats[header]) > MOST_ATOMS))
			push(tail, ELEMENT_ATOMS, 0);
		tail->atoms |= (uint64_t)atoms_in(atom_formats[header]) << tail->count;
		tail->count += atom_count_of(atom_formats[header]);
	}
	return header;
}

static ALWAYS_INLINE bool fits(size_t size, const uint8_t *at, const uint8_t *end)
{
	return size && at + size <= end;
}

/* These two parse any other packet that they know, and return its size or else 0. */
static ALWAYS_INLINE size_t parse_commit(struct queue *queue, struct tail *tail, size_t header,
					 const uint8_t *at, const uint8_t *end)
{
	if (header != COMMIT || at[1] >= 0x80 || !fits(2, at, end))
		return 0;
	queue->queued += tail->queued;
	queue->loose_count = tail->count;
	tail->queued = 0;
	return queue_commit(queue, at[1]) ? 2 : 0;
}

static ALWAYS_INLINE size_t parse_aside(struct packet_history *history, struct tail *tail,
					size_t header, const uint8_t *at, const uint8_t *end)
{
	size_t size;

	if (header == TRACE_ON) {
		push(tail, ELEMENT_TRACE_ON, 0);
		return 1;
	}
	if (header == ADDRESS_32_WITH_CONTEXT || header == ADDRESS_64_WITH_CONTEXT) {
		const struct address_format *format =
			address_format(form_with_context(header), at + 1);

		size = size_with_same_context(history, at, format->packet_size);
		if (!fits(size, at, end))
			return 0;
		push_address(tail, format, at + 1);
		return size;
	}
	if (is_short_cycle_count(header)) {
		size = short_cycle_count_size(header);
		if (!fits(size, at, end))
			return 0;
		push(tail, ELEMENT_CYCLES, short_cycle_count(at) + history->cycle_threshold);
		return size;
	}
	size = header == CONTEXT ? size_with_same_context(history, at, 1) : 0;
	return fits(size, at, end) ? size : 0;
}

/* Unless `is_settled`, what a packet means depends on those before it. */
static ALWAYS_INLINE const uint8_t *parse_as(bool is_settled, struct parser *parser,
					     const uint8_t *at, const uint8_t *end)
{
	struct packet_history *history = &parser->history;
	struct queue *queue = &parser->queue;
	struct tail tail = {
		.element = queue->end,
		.atoms = queue->loose_atoms,
		.count = queue->loose_count,
		.addresses = {history->addresses[0], history->addresses[1], history->addresses[2]},
	};

	for (size_t size;; at += size) {
		size_t header = gather_atoms(&tail, &at);

		size = common_address_sizes[header][(size_t)at[1] >> 7];
		if (LIKELY(fits(size, at, end) && (is_settled || tail.count))) {
			push_address(&tail, address_format(header - FIRST_ADDRESS_HEADER, at + 1),
				     at + 1);
		} else if (!(size = is_settled ? parse_aside(history, &tail, header, at, end)
					       : parse_commit(queue, &tail, header, at, end))) {
			break;
		}
	}
	for (int i = 0; i < KEPT_ADDRESSES; i++)
		history->addresses[i] = tail.addresses[i];
	queue->end = tail.element;
	queue->queued += tail.queued;
	queue->loose_atoms = tail.atoms;
	queue->loose_count = tail.count;
	if (tail.count > MOST_LOOSE_ATOMS)
		queue_gather_atoms(queue);
	return at;
}

const uint8_t *etm4_parse_common(struct parser *parser, const uint8_t *at, const uint8_t *end)
{
	const struct packet_history *history = &parser->history;

	if (!history->started || history->awaiting_address.kind != ELEMENT_ATOMS)
		return at;
	if (parser->queue.most_speculative || history->sync_position >= 0)
		return parse_as(false, parser, at, end);
	return parse_as(true, parser, at, end);
}
