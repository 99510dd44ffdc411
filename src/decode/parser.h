/* Turns one unit's bytes into elements: finds a sync, then has the protocol parse each packet. */
#ifndef DECODE_PARSER_H
#define DECODE_PARSER_H

#include "decode/queue.h"

#include <string.h>

/* No packet is longer. This many zeros follow the bytes given to the parser, so a packet is read
 * first and found to be whole afterwards. */
enum {
	LONGEST_PACKET = 48
};

struct cursor {
	const uint8_t *at, *end;
};

static inline uint8_t read_byte(struct cursor *cursor)
{
	return *cursor->at++;
}

/* A protocol changes no state for a packet that is not whole; it sees the packet again later. */
static inline bool is_whole(const struct cursor *cursor)
{
	return cursor->at <= cursor->end;
}

static inline uint32_t read_little_endian(struct cursor *cursor, unsigned size)
{
	uint32_t value = 0;

	for (unsigned i = 0; i < size; i++)
		value |= (uint32_t)read_byte(cursor) << 8 * i;
	return value;
}

/* Seven bits a byte while the top bit is set; the last byte possible gives all eight. The bits
 * read replace the low bits of `previous`. */
static inline uint64_t read_continued(struct cursor *cursor, unsigned most_bytes, uint64_t previous)
{
	uint32_t word;

	memcpy(&word, cursor->at, sizeof word);

	unsigned size = __builtin_ctzll(~(uint64_t)word & 0x8080808080) / 8 + 1;
	uint64_t value = 0, above = UINT64_MAX << 7 * size;

	/* Most are this short, and no CPU could predict where the loop would end. */
	if (size <= MIN(sizeof word, most_bytes)) {
		word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
		word = (word & 0x00003fff) | (word & 0x3fff0000) >> 2;
		cursor->at += size;
		return (word & ~above) | (previous & above);
	}
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = read_byte(cursor);

		if (--most_bytes == 0)
			return value | (uint64_t)byte << shift;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value | (previous & UINT64_MAX << (shift + 7));
	}
}

struct parser;

struct packet_type {
	const char *name;
	/* False if the packet is malformed. NULL for one that is only a header and means nothing
	 * to the flow. */
	bool (*parse)(struct parser *parser, struct cursor *cursor, uint8_t header);
};

struct protocol {
	unsigned sync_zeros;		 /* before the 0x80 that ends an alignment sync */
	unsigned most_elements_per_byte; /* over any run of packets */
	/* NULL for a reserved header. */
	const struct packet_type *(*packet_type)(const uint8_t *packet);
	/* Optional. Parses a run of the commonest packets, and returns where it stopped. */
	const uint8_t *(*parse_common)(struct parser *parser, const uint8_t *at,
				       const uint8_t *end);
};

extern const struct protocol etm4_protocol, etm3_protocol, ptm_protocol;

const uint8_t *etm4_parse_common(struct parser *parser, const uint8_t *at, const uint8_t *end);

enum {
	KEPT_ADDRESSES = 3
};

/* What a packet is compressed against, and what it left for the next to complete. */
struct packet_history {
	uint64_t addresses[KEPT_ADDRESSES]; /* newest first; only ETMv4 keeps several */
	uint64_t timestamp;
	struct element context;
	uint8_t context_bytes[9], context_size; /* its payload, to tell a repeat at a glance */
	struct element awaiting_address;	/* of kind ATOMS if there is none */
	bool address_is_target_too;
	bool started;	       /* a Trace Info or I-Sync has set the history */
	int64_t sync_position; /* queue_total() at a Trace Info that awaits an address, or -1 */
	uint32_t cycle_threshold;
};

struct packet {
	uint64_t offset;
	const uint8_t *bytes; /* NULL for a sync, and for bytes skipped before one */
	size_t size;
	const char *name;
	const struct element *elements, *elements_end; /* those that it added */
};

struct parser {
	const struct protocol *protocol;
	const struct cstrace_unit *unit;
	struct packet_history history;

	uint64_t offset; /* of the next byte, in the unit's output */
	bool in_sync, ever_in_sync;
	bool skip_is_excused; /* by a gap already given, or a buffer that wraps */
	uint64_t zeros, skipped;

	/* Optional: is shown each packet, for a listing. */
	void (*observe)(void *observer, const struct packet *packet);
	void *observer;

	struct queue queue;
};

void parser_init(struct parser *parser);
void parser_start(struct parser *parser, const struct cstrace_unit *unit, bool skip_is_excused);

/* The most bytes whose elements are sure to fit the queue. */
static inline size_t parser_round_size(const struct parser *parser)
{
	return ELEMENTS_PER_ROUND / parser->protocol->most_elements_per_byte;
}

/* Parses at most a round's bytes, and returns how many: all but a last, partial packet. */
size_t parser_run(struct parser *parser, const uint8_t *bytes, size_t size);

/* Gives a gap, and looks for the next sync. */
void parser_lose(struct parser *parser, enum cstrace_gap cause, uint64_t value);

/* Ends the unit's output, of which the last packet may have been cut. */
void parser_stop(struct parser *parser, bool cut, bool is_last);

/* For the protocols. */
void parser_expect_sync(struct parser *parser, unsigned zeros_read);
void parser_set_context(struct parser *parser, struct element context);

static inline void parser_note(struct parser *parser, enum element_kind kind, uint64_t value)
{
	queue_push(&parser->queue, (struct element){.kind = kind, .value = value});
}

#endif
