/* The packets of ETMv4 (Arm IHI 0064) and ETE (Arm ARM, "ETE Protocol Description"). */
#include "decode/etm4_formats.h"
#include "decode/parser.h"

enum {
	COUNT_BYTES = 5,
	CYCLE_COUNT_BYTES = 3,
	TIMESTAMP_BYTES = 9
};
enum {
	EXCEPTION_TRANSACTION_FAILED = 0x18
};

/* A Cortex-M gives this return address when one handler follows another at once. */
#define TAIL_CHAIN_ADDRESS 0xeffffffe

static bool is_ete(const struct parser *parser)
{
	return parser->unit->protocol == CSTRACE_ETE;
}

static uint64_t read_count(struct cursor *cursor)
{
	return read_continued(cursor, COUNT_BYTES, 0);
}

/* `form` is the low half of the header that a target address packet of this layout has. */
static bool read_address(const struct parser *parser, struct cursor *cursor, unsigned form,
			 uint64_t *address)
{
	const struct address_format *format = address_format(form, cursor->at);

	if (!format->packet_size)
		return false;
	*address = expand_address(format, format->t32, cursor->at, parser->history.addresses);
	cursor->at += format->packet_size - 1;
	return true;
}

static bool follows_trace_info(const struct parser *parser)
{
	return parser->history.sync_position == queue_total(&parser->queue);
}

/* An address completes the exception or Q packet before it, or else stands alone. */
static void use_address(struct parser *parser, uint64_t address)
{
	struct packet_history *history = &parser->history;
	struct element event = history->awaiting_address;
	/* It says where the core is now, which is no correction of a committed branch's target. */
	bool is_only_for_sync = follows_trace_info(parser) && !queue_uncommitted(&parser->queue);

	remember_address(history->addresses, address);
	history->awaiting_address.kind = ELEMENT_ATOMS;
	history->sync_position = -1;
	if (!history->started)
		return;
	if (event.kind == ELEMENT_ATOMS && is_only_for_sync)
		parser_note(parser, ELEMENT_ADDRESS, address);
	else if (event.kind == ELEMENT_ATOMS || history->address_is_target_too)
		queue_address(&parser->queue, address);
	if (event.kind == ELEMENT_EXCEPTION && parser->unit->m_profile &&
	    (uint32_t)(address | 3) == (TAIL_CHAIN_ADDRESS | 3))
		event.kind = ELEMENT_EXCEPTION_HERE;
	event.value = address;
	if (event.kind != ELEMENT_ATOMS)
		queue_push(&parser->queue, event);
}

static void await_address(struct parser *parser, struct element event, bool is_target_too)
{
	event.speculative = true;
	parser->history.awaiting_address = event;
	parser->history.address_is_target_too = is_target_too;
}

static bool is_awaiting_address(const struct parser *parser)
{
	return parser->history.awaiting_address.kind != ELEMENT_ATOMS;
}

static bool parse_address(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	uint64_t address;

	if (!read_address(parser, cursor, bits(header, 3, 0), &address) || !is_whole(cursor))
		return false;
	use_address(parser, address);
	return true;
}

static struct element read_context(struct parser *parser, struct cursor *cursor)
{
	struct element context = parser->history.context;
	const uint8_t *payload = cursor->at;
	uint8_t flags = read_byte(cursor);

	context.detail = (context.detail & (CONTEXT_HAS_ID | CONTEXT_HAS_VMID)) |
			 bits(flags, 1, 0) | (bit(flags, 4) ? CONTEXT_AARCH64 : 0) |
			 (bit(flags, 5) ? 0 : CONTEXT_SECURE);
	if (bit(flags, 6)) {
		context.detail |= CONTEXT_HAS_VMID;
		context.count = read_little_endian(cursor, bits(parser->unit->trcidr2, 14, 10));
	}
	if (bit(flags, 7)) {
		context.detail |= CONTEXT_HAS_ID;
		context.value = read_little_endian(cursor, bits(parser->unit->trcidr2, 9, 5));
	}
	if (is_whole(cursor)) {
		parser->history.context_size = cursor->at - payload;
		memcpy(parser->history.context_bytes, payload,
		       sizeof parser->history.context_bytes);
	}
	return context;
}

static bool parse_context(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	struct element context =
		bit(header, 0) ? read_context(parser, cursor) : parser->history.context;

	if (is_whole(cursor) && (bit(header, 0) || context.kind == ELEMENT_CONTEXT))
		parser_set_context(parser, context);
	return true;
}

static bool parse_address_with_context(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	uint64_t address = 0;

	read_address(parser, cursor, form_with_context(header), &address);

	struct element context = read_context(parser, cursor);

	if (!is_whole(cursor))
		return false;
	/* An exception strikes in the new context. A branch into it is part of the old one. */
	if (is_awaiting_address(parser) && !parser->history.address_is_target_too) {
		parser_set_context(parser, context);
		use_address(parser, address);
	} else {
		use_address(parser, address);
		parser_set_context(parser, context);
	}
	return true;
}

static bool parse_source_address(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	static const uint8_t forms[] = {0x0, 0x1, 0x2, 0x3, 0x5, 0x6, 0xa, 0xb, 0xd, 0xe};
	uint64_t address;

	if (!is_ete(parser) || !read_address(parser, cursor, forms[bits(header, 3, 0)], &address) ||
	    !is_whole(cursor))
		return false;
	await_address(parser, (struct element){.kind = ELEMENT_SOURCE_ADDRESS}, false);
	use_address(parser, address);
	return true;
}

static bool parse_q(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	enum {
		COUNT_ONLY = 0xc,
		NO_PAYLOAD = 0xf
	};
	unsigned form = bits(header, 3, 0);
	uint64_t address = 0;

	if (form < COUNT_ONLY ? !read_address(parser, cursor, form, &address)
			      : form != COUNT_ONLY && form != NO_PAYLOAD)
		return false;

	uint32_t count = form == NO_PAYLOAD ? 0 : read_count(cursor);

	if (!is_whole(cursor) || is_awaiting_address(parser))
		return false;
	await_address(parser, (struct element){.kind = ELEMENT_COUNTED, .count = count}, false);
	if (form < COUNT_ONLY)
		use_address(parser, address);
	return true;
}

static bool parse_exception(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)header;
	uint8_t first = read_byte(cursor), second = bit(first, 7) ? read_byte(cursor) : 0;
	struct element exception = {.kind = ELEMENT_EXCEPTION,
				    .detail = bits(second, 4, 0) << 5 | bits(first, 5, 1)};

	if (!is_whole(cursor) || is_awaiting_address(parser))
		return false;
	await_address(parser, exception, bit(first, 6));
	return true;
}

/* After an exception packet, this header says that the exception has no known address. */
static bool parse_ignore(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)cursor, (void)header;
	struct element *event = &parser->history.awaiting_address;

	if (event->kind != ELEMENT_EXCEPTION || !is_ete(parser))
		return true;
	event->kind = ELEMENT_EXCEPTION_HERE;
	parser->history.address_is_target_too = false;
	if (event->detail == EXCEPTION_TRANSACTION_FAILED) {
		event->kind = ELEMENT_TRANSACTION;
		event->detail = CSTRACE_TRANSACTION_FAIL;
	}
	use_address(parser, 0);
	return true;
}

/* These three have a header of 0, and a second byte that tells them apart. */
static bool parse_alignment(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)header;
	read_byte(cursor);
	if (is_whole(cursor))
		parser_expect_sync(parser, 2);
	return true;
}

static bool parse_overflow(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)header;
	read_byte(cursor);
	queue_break(&parser->queue,
		    (struct element){.kind = ELEMENT_GAP, .detail = CSTRACE_GAP_FIFO_OVERFLOW});
	parser->history.awaiting_address.kind = ELEMENT_ATOMS;
	return true;
}

static bool parse_discard(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)header;
	/* What was never resolved may well have run. */
	enum element_kind kind = queue_uncommitted(&parser->queue) ? ELEMENT_GAP : ELEMENT_STOP;

	read_byte(cursor);
	queue_break(&parser->queue,
		    (struct element){.kind = kind, .detail = CSTRACE_GAP_CUT_SHORT});
	return true;
}

static bool parse_trace_info(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)header;
	enum {
		INFO,
		KEY,
		SPECULATION,
		CYCLE_THRESHOLD,
		COMMIT_WINDOW,
		SECTIONS
	};
	struct packet_history *history = &parser->history;
	uint32_t present = read_count(cursor), sections[SECTIONS] = {0};

	for (unsigned i = 0; i < SECTIONS; i++)
		if (bit(present, i))
			sections[i] = read_count(cursor);
	if (!is_whole(cursor) || present >> SECTIONS)
		return false;
	if (!history->started)
		queue_set_uncommitted(&parser->queue, sections[SPECULATION]);
	memset(history->addresses, 0, sizeof history->addresses);
	history->timestamp = 0;
	history->cycle_threshold = sections[CYCLE_THRESHOLD];
	history->sync_position = queue_total(&parser->queue);
	history->started = true;
	return true;
}

static bool parse_trace_on(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)cursor, (void)header;
	bool in_sync = follows_trace_info(parser);

	queue_push(&parser->queue, (struct element){.kind = ELEMENT_TRACE_ON, .detail = in_sync});
	return !is_awaiting_address(parser);
}

static bool parse_timestamp(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	uint64_t timestamp = read_continued(cursor, TIMESTAMP_BYTES, parser->history.timestamp);

	if (bit(header, 0)) /* these cycles are counted again by the next cycle count packet */
		read_continued(cursor, CYCLE_COUNT_BYTES, 0);
	if (!is_whole(cursor))
		return false;
	parser->history.timestamp = timestamp;
	if (parser->history.started)
		parser_note(parser, ELEMENT_TIME, timestamp);
	return true;
}

static bool commit(struct parser *parser, uint64_t count)
{
	return !parser->history.started || queue_commit(&parser->queue, count);
}

static bool parse_cycle_count(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	bool has_commit = !bit(parser->unit->trcidr0, 29), is_known = true; /* COMMOPT */
	int64_t depth = parser->queue.most_speculative, commits;
	uint64_t cycles;

	if (is_short_cycle_count(header)) {
		cycles = short_cycle_count(cursor->at - 1);
		if (bit(header, 4))
			commits = bits(header, 3, 2) + 1;
		else
			commits = bits(read_byte(cursor), 7, 4) + (bit(header, 0) ? depth - 15 : 1);
	} else {
		commits = has_commit ? (int64_t)read_count(cursor) : 0;
		is_known = !bit(header, 0);
		cycles = is_known ? read_continued(cursor, CYCLE_COUNT_BYTES, 0) : 0;
	}
	if (!is_whole(cursor) || (has_commit && depth && commits > 0 && !commit(parser, commits)))
		return false;
	if (is_known)
		parser_note(parser, ELEMENT_CYCLES, cycles + parser->history.cycle_threshold);
	return true;
}

static bool parse_commit(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)header;
	uint64_t count = read_count(cursor);

	return is_whole(cursor) && commit(parser, count);
}

/* These packets give some atoms, then cancel some elements, then may flip the newest atom. */
static bool parse_cancel(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	static const atom_format leading_atoms[] = {ATOMS(0, 0), ATOMS(1, 1), ATOMS(3, 2),
						    ATOMS(0, 1)};
	atom_format leading = leading_atoms[0];
	bool mispredicts = true;
	uint64_t count;

	if (header >= 0x38) {
		leading = leading_atoms[bit(header, 0)];
		count = bits(header, 2, 1) + 2;
	} else if (header >= 0x30) {
		leading = leading_atoms[bits(header, 1, 0)];
		count = bit(header, 2);
	} else {
		mispredicts = bit(header, 0);
		count = read_count(cursor);
	}
	if (!is_whole(cursor) || !parser->queue.most_speculative)
		return false;
	if (!parser->history.started)
		return true;
	queue_atoms(&parser->queue, atoms_in(leading), atom_count_of(leading));
	if (!queue_cancel(&parser->queue, count))
		return false;
	if (mispredicts)
		queue_mispredict(&parser->queue);
	return true;
}

static bool parse_transaction(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)cursor;
	bool starts = !bit(header, 0);

	if (!is_ete(parser))
		return false;
	queue_push(
		&parser->queue,
		(struct element){
			.kind = ELEMENT_TRANSACTION,
			.detail = starts ? CSTRACE_TRANSACTION_START : CSTRACE_TRANSACTION_COMMIT,
			.speculative = starts && !bit(parser->unit->trcidr0, 30), /* COMMTRANS */
		});
	return true;
}

/* The branch itself has an atom. On a Cortex-M the packet counts in commits as well. */
static bool parse_return(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)cursor, (void)header;
	if (parser->unit->m_profile && parser->queue.most_speculative)
		queue_push(&parser->queue,
			   (struct element){.kind = ELEMENT_ATOMS, .speculative = true});
	return true;
}

static bool skip_instrumentation(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)header;
	cursor->at += 1 + sizeof(uint64_t);
	return is_ete(parser);
}

/* The results of conditional instructions that are not branches do not change the flow. */
static bool skip_conditional(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	if (!bits(parser->unit->trcconfigr, 10, 8))
		return false;
	if ((header >= 0x50 && header <= 0x5f) || header == 0x6d)
		read_byte(cursor);
	else if (header >= 0x68)
		read_continued(cursor, COUNT_BYTES + 1, 0);
	if (header >= 0x68 && header <= 0x6b)
		read_continued(cursor, COUNT_BYTES + 1, 0);
	return true;
}

static bool parse_atoms(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)cursor;
	if (is_awaiting_address(parser))
		return false;
	queue_atoms(&parser->queue, atoms_in(atom_formats[header]),
		    atom_count_of(atom_formats[header]));
	return true;
}

static const struct packet_type packet_types[256] = {

	[0x01] = {"trace info", parse_trace_info},
	[0x02 ... 0x03] = {"timestamp", parse_timestamp},
	[0x04] = {"trace on", parse_trace_on},
	[0x05] = {"function return", parse_return},
	[0x06] = {"exception", parse_exception},
	[0x07] = {"exception return", parse_return},
	[0x09] = {"instrumentation", skip_instrumentation},
	[0x0a ... 0x0b] = {"transaction", parse_transaction},
	[0x0c ... 0x1f] = {"cycle count", parse_cycle_count},
	[0x2d] = {"commit", parse_commit},
	[0x2e ... 0x2f] = {"cancel", parse_cancel},
	[0x30 ... 0x33] = {"mispredict", parse_cancel},
	[0x34 ... 0x3f] = {"cancel", parse_cancel},
	[0x40 ... 0x5f] = {"conditional", skip_conditional},
	[0x68 ... 0x6f] = {"conditional", skip_conditional},
	[0x70] = {"ignore", parse_ignore},
	[0x71 ... 0x7f] = {"event", NULL},
	[0x80 ... 0x81] = {"context", parse_context},
	[0x82 ... 0x83] = {"address with context", parse_address_with_context},
	[0x85 ... 0x86] = {"address with context", parse_address_with_context},
	[0x88] = {"timestamp marker", NULL},
	[0x90 ... 0x9f] = {"address", parse_address},
	[0xa0 ... 0xaf] = {"Q", parse_q},
	[0xb0 ... 0xb9] = {"source address", parse_source_address},
	[0xc0 ... 0xff] = {"atoms", parse_atoms},
};

static const struct packet_type extension_types[256] = {
	[0x00] = {"alignment sync", parse_alignment},
	[0x03] = {"discard", parse_discard},
	[0x05] = {"overflow", parse_overflow},
};

static const struct packet_type *packet_type(const uint8_t *packet)
{
	const struct packet_type *type =
		*packet ? &packet_types[*packet] : &extension_types[packet[1]];

	return type->name ? type : NULL;
}

const struct protocol etm4_protocol = {
	.sync_zeros = 11,
	.most_elements_per_byte = 1,
	.packet_type = packet_type,
	.parse_common = etm4_parse_common,
};
