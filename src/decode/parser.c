#include "decode/parser.h"

#include "decode/unit.h"

#include <string.h>

enum {
	SYNC_END = 0x80,
	TRBE_PADDING = 0x70
};

void parser_init(struct parser *parser)
{
	memset(parser, 0, offsetof(struct parser, queue));
	queue_init(&parser->queue);
}

static void forget_history(struct parser *parser)
{
	parser->history = (struct packet_history){.sync_position = -1};
	parser_expect_sync(parser, 0);
}

void parser_start(struct parser *parser, const struct cstrace_unit *unit, bool skip_is_excused)
{
	parser->protocol = unit->protocol == CSTRACE_ETMV3 ? &etm3_protocol
			   : unit->protocol == CSTRACE_PTM ? &ptm_protocol
							   : &etm4_protocol;
	parser->unit = unit;
	parser->offset = 0;
	parser->ever_in_sync = false;
	parser->skip_is_excused = skip_is_excused;
	parser->queue.most_speculative = unit_speculation_depth(unit);
	forget_history(parser);
}

void parser_expect_sync(struct parser *parser, unsigned zeros_read)
{
	parser->in_sync = false;
	parser->zeros = zeros_read;
	parser->skipped = 0;
}

void parser_lose(struct parser *parser, enum cstrace_gap cause, uint64_t value)
{
	queue_break(&parser->queue,
		    (struct element){.kind = ELEMENT_GAP, .detail = cause, .value = value});
	parser->skip_is_excused = true;
	forget_history(parser);
}

void parser_set_context(struct parser *parser, struct element context)
{
	const struct element *last = &parser->history.context;
	bool repeats = last->kind == ELEMENT_CONTEXT && last->detail == context.detail &&
		       last->value == context.value && last->count == context.count;

	context.kind = ELEMENT_CONTEXT;
	parser->history.context = context;
	/* Under speculation, the one that it repeats may have been cancelled. */
	if (!repeats || parser->queue.most_speculative || parser->observe)
		queue_push(&parser->queue, context);
}

static void observe_span(struct parser *parser, const char *name, uint64_t end, uint64_t size)
{
	if (parser->observe && size)
		parser->observe(parser->observer,
				&(struct packet){.offset = end - size, .size = size, .name = name});
}

static void regain_sync(struct parser *parser)
{
	uint64_t sync_size = parser->zeros + 1;

	observe_span(parser, "not in sync", parser->offset - sync_size, parser->skipped);
	observe_span(parser, "alignment sync", parser->offset, sync_size);
	if (parser->skipped && !parser->skip_is_excused)
		parser_lose(parser, CSTRACE_GAP_NO_SYNC, parser->skipped);
	parser->in_sync = parser->ever_in_sync = true;
	parser->skip_is_excused = false;
}

static const uint8_t *seek_sync(struct parser *parser, const uint8_t *at, const uint8_t *end)
{
	while (at < end && !parser->in_sync) {
		uint8_t byte = *at++;
		bool is_padding = byte == TRBE_PADDING && parser->unit->protocol == CSTRACE_ETE &&
				  !parser->zeros && !parser->skipped;

		parser->offset++;
		if (byte == 0) {
			parser->zeros++;
		} else if (byte == SYNC_END && parser->zeros >= parser->protocol->sync_zeros) {
			regain_sync(parser);
		} else if (!is_padding) {
			parser->skipped += parser->zeros + 1;
			parser->zeros = 0;
		}
	}
	return at;
}

static void observe_packet(struct parser *parser, struct packet packet)
{
	queue_gather_atoms(&parser->queue);
	parser->queue.ready = parser->queue.end; /* a listing shows elements as they came */
	packet.elements_end = parser->queue.end;
	if (parser->in_sync || packet.bytes[0])
		parser->observe(parser->observer, &packet);
}

/* Returns `at` itself if the packet is not whole. */
static const uint8_t *parse_packet(struct parser *parser, const uint8_t *at, const uint8_t *end)
{
	const struct packet_type *type = parser->protocol->packet_type(at);
	const struct element *first_new = parser->queue.end;
	struct cursor cursor = {at + 1, end};
	bool valid = type && (!type->parse || type->parse(parser, &cursor, *at));

	if (!is_whole(&cursor))
		return at;
	if (parser->observe)
		observe_packet(parser, (struct packet){.offset = parser->offset,
						       .bytes = at,
						       .size = cursor.at - at,
						       .name = valid ? type->name : "bad packet",
						       .elements = first_new});
	if (!valid) {
		parser_lose(parser, CSTRACE_GAP_BAD_PACKET, parser->offset);
		cursor.at = at + 1; /* a sync may start inside it */
	}
	parser->offset += cursor.at - at;
	return cursor.at;
}

size_t parser_run(struct parser *parser, const uint8_t *bytes, size_t size)
{
	const uint8_t *at = bytes, *end = bytes + size;
	bool has_shortcut = parser->protocol->parse_common && !parser->observe;

	while ((at = seek_sync(parser, at, end)) < end) {
		const uint8_t *next =
			has_shortcut ? parser->protocol->parse_common(parser, at, end) : at;

		parser->offset += next - at;
		at = next;
		if (at == end || (next = parse_packet(parser, at, end)) == at)
			break;
		at = next;
	}
	if (!queue_release(&parser->queue))
		parser_lose(parser, CSTRACE_GAP_BAD_PACKET, parser->offset);
	return at - bytes;
}

void parser_stop(struct parser *parser, bool cut, bool is_last)
{
	bool never_synced = !parser->ever_in_sync && (parser->skipped || parser->zeros);

	/* ETMv3 has no commits: an instruction stands unless the next packet cancels it. */
	if (parser->unit->protocol == CSTRACE_ETMV3)
		queue_set_uncommitted(&parser->queue, 0);
	if (!parser->in_sync)
		observe_span(parser, "not in sync", parser->offset,
			     parser->skipped + parser->zeros);

	if (never_synced || (!parser->in_sync && parser->skipped && !parser->skip_is_excused))
		parser_lose(parser, CSTRACE_GAP_NO_SYNC, parser->skipped + parser->zeros);
	else if (cut || queue_uncommitted(&parser->queue) || parser->history.awaiting_address.kind)
		parser_lose(parser, CSTRACE_GAP_CUT_SHORT, 0);
	queue_break(&parser->queue, (struct element){.kind = ELEMENT_STOP, .count = is_last});
}
