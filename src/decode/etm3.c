/* The packets of ETMv3 (Arm IHI 0014) and PTM (Arm IHI 0035), which share most layouts. ETMv3 has
 * an atom for every instruction. PTM has one for each branch, and an address stands for one too. */
#include "decode/parser.h"

enum {
	T32_BIT = 1,
	CYCLE_COUNT_BYTES = 5
};
enum sync_reason {
	SYNC_PERIODIC,
	SYNC_TRACE_ON,
	SYNC_OVERFLOW,
	SYNC_DEBUG_EXIT
};

struct branch_address {
	uint64_t address;
	bool is_jazelle;
	bool has_more;	   /* exception bytes follow */
	int old_exception; /* the type that early units put in the fifth byte, or -1 */
	bool cancels;
};

static bool is_ptm(const struct parser *parser)
{
	return parser->unit->protocol == CSTRACE_PTM;
}

static bool counts_cycles(const struct parser *parser)
{
	return bit(parser->unit->etmcr, 12);
}

static void note_cycles(struct parser *parser, uint64_t cycles)
{
	if (cycles)
		parser_note(parser, ELEMENT_CYCLES, cycles);
}

static uint64_t finish_ptm_cycles(struct cursor *cursor, uint8_t first)
{
	uint64_t upper = bit(first, 6) ? read_continued(cursor, CYCLE_COUNT_BYTES - 1, 0) : 0;

	return upper << 4 | bits(first, 5, 2);
}

/* With cycle counting on, a PTM appends a count to most packets. */
static uint64_t read_ptm_cycles(const struct parser *parser, struct cursor *cursor)
{
	return is_ptm(parser) && counts_cycles(parser)
		       ? finish_ptm_cycles(cursor, read_byte(cursor))
		       : 0;
}

static void read_context_id(const struct parser *parser, struct cursor *cursor,
			    struct element *context)
{
	unsigned size = 1U << bits(parser->unit->etmcr, 15, 14) >> 1;

	if (!size)
		return;
	context->value = read_little_endian(cursor, size);
	context->detail |= CONTEXT_HAS_ID;
}

/* These protocols do not tell a kernel from a user program, only a hypervisor from both. */
static void set_mode(struct element *context, bool non_secure, bool hypervisor)
{
	context->detail &= CONTEXT_HAS_ID | CONTEXT_HAS_VMID;
	context->detail |= (non_secure ? 0 : CONTEXT_SECURE) | (hypervisor ? 2 : 0);
}

/* Up to five bytes replace the low bits of the last address. Only a fifth changes the ISA. */
static struct branch_address read_branch_address(const struct parser *parser, struct cursor *cursor,
						 uint8_t byte, uint64_t previous)
{
	bool ends_with_flag = is_ptm(parser) || bit(parser->unit->etmidr, 20);
	struct branch_address branch = {.old_exception = -1};
	uint64_t value = bits(byte, 6, 1);
	unsigned width = 6;
	bool t32 = previous & T32_BIT;

	for (unsigned size = 2; size <= 4 && bit(byte, 7); size++) {
		byte = read_byte(cursor);

		unsigned byte_width = !bit(byte, 7) && ends_with_flag ? 6 : 7;

		branch.has_more = byte_width == 6 && bit(byte, 6);
		value |= (uint64_t)bits(byte, byte_width - 1, 0) << width;
		width += byte_width;
	}
	if (bit(byte, 7)) {
		byte = read_byte(cursor);
		if (bit(byte, 7)) {
			branch.old_exception = bits(byte, 5, 3);
			branch.cancels = bit(byte, 6);
			t32 = false;
		} else {
			branch.has_more = bit(byte, 6);
			branch.is_jazelle = bit(byte, 5);
			t32 = bit(byte, 4);
		}
		value |= (uint64_t)byte << width;
		width = 32;
	}

	unsigned alignment = t32 ? 1 : 2;

	branch.address =
		(uint32_t)(value << alignment | (previous & UINT64_MAX << (width + alignment)));
	branch.address |= t32;
	return branch;
}

/* Returns the exception's type, or 0 if the bytes only change the mode. */
static unsigned read_exception(const struct parser *parser, struct cursor *cursor,
			       struct branch_address *branch, struct element *context)
{
	uint8_t first = read_byte(cursor), byte = first;
	unsigned type = bits(first, 4, 1);
	bool hypervisor = false;

	for (int more = is_ptm(parser) ? 1 : 2; more && bit(byte, 7); more--) {
		byte = read_byte(cursor);
		if (!bit(byte, 6)) {
			type |= bits(byte, 4, 0) << 4;
			hypervisor = bit(byte, 5);
		}
	}
	branch->cancels = !is_ptm(parser) && bit(first, 5);
	set_mode(context, bit(first, 0), hypervisor);
	return type;
}

static void go_to(struct parser *parser, uint64_t address)
{
	parser->history.addresses[0] = address;
	parser_note(parser, ELEMENT_ADDRESS, address);
}

static bool parse_branch(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	struct queue *queue = &parser->queue;
	struct element context = parser->history.context;
	struct branch_address branch =
		read_branch_address(parser, cursor, header, parser->history.addresses[0]);
	unsigned type = branch.has_more ? read_exception(parser, cursor, &branch, &context) : 0;
	uint64_t cycles = read_ptm_cycles(parser, cursor);

	if (!is_whole(cursor) || branch.is_jazelle)
		return false;
	if (!parser->history.started)
		return true;
	if (branch.cancels)
		queue_cancel(queue, queue_uncommitted(queue));
	if (type || branch.old_exception >= 0) {
		queue_push(queue,
			   (struct element){.kind = ELEMENT_EXCEPTION_HERE,
					    .detail = type ? (int)type : branch.old_exception});
		/* With no commits, only the first exception after an instruction cancels it. */
		queue_set_uncommitted(queue, 0);
	} else if (is_ptm(parser)) {
		queue_atoms(queue, 1, 1);
	}
	go_to(parser, branch.address);
	if (branch.has_more)
		parser_set_context(parser, context);
	note_cycles(parser, cycles);
	return true;
}

static void synchronise(struct parser *parser, uint8_t flags, uint32_t address,
			struct element context, uint64_t cycles)
{
	enum sync_reason reason = bits(flags, 6, 5);

	queue_set_uncommitted(&parser->queue, 0);
	if (reason == SYNC_OVERFLOW)
		queue_break(&parser->queue, (struct element){.kind = ELEMENT_GAP,
							     .detail = CSTRACE_GAP_FIFO_OVERFLOW});
	else if (reason != SYNC_PERIODIC)
		queue_push(&parser->queue, (struct element){.kind = ELEMENT_TRACE_ON});
	parser->history.started = true;
	set_mode(&context, bit(flags, 3), bit(flags, 1));
	go_to(parser, address);
	parser_set_context(parser, context);
	note_cycles(parser, cycles);
}

static bool parse_etm3_sync(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	struct element context = parser->history.context;
	uint64_t cycles = header == 0x70 ? read_continued(cursor, CYCLE_COUNT_BYTES, 0) : 0;

	read_context_id(parser, cursor, &context);

	uint8_t flags = read_byte(cursor);
	uint32_t address = read_little_endian(cursor, 4);

	/* Trace began during a load or store: the address above is its, and the flow's follows. */
	if (bit(flags, 7))
		address = read_branch_address(parser, cursor, read_byte(cursor), address).address;
	if (!is_whole(cursor) || bit(flags, 4)) /* Jazelle */
		return false;
	synchronise(parser, flags, address, context, cycles);
	return true;
}

static bool parse_ptm_sync(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)header;
	struct element context = parser->history.context;
	uint32_t address = read_little_endian(cursor, 4);
	uint8_t flags = read_byte(cursor);
	uint64_t cycles = bits(flags, 6, 5) == SYNC_PERIODIC ? 0 : read_ptm_cycles(parser, cursor);

	read_context_id(parser, cursor, &context);
	if (is_whole(cursor))
		synchronise(parser, flags, address, context, cycles);
	return true;
}

static bool parse_waypoint_update(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)header;
	struct branch_address branch = read_branch_address(parser, cursor, read_byte(cursor),
							   parser->history.addresses[0]);

	if (branch.has_more)
		read_byte(cursor);
	if (!is_whole(cursor))
		return false;
	parser->history.addresses[0] = branch.address;
	if (parser->history.started)
		parser_note(parser, ELEMENT_RAN_THROUGH, branch.address);
	return true;
}

/* One element stands for all the instructions of a header but the last, which may be cancelled. */
static void step(struct parser *parser, unsigned count, bool first_passed, bool last_passed)
{
	if (!parser->history.started || !count)
		return;
	if (count > 1)
		queue_push(&parser->queue, (struct element){.kind = ELEMENT_STEPS,
							    .count = count - 1,
							    .detail = first_passed});
	queue_push(&parser->queue, (struct element){.kind = ELEMENT_STEPS,
						    .count = 1,
						    .detail = last_passed,
						    .speculative = true});
}

static bool parse_etm3_atoms(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)cursor;
	bool with_cycles = counts_cycles(parser);
	unsigned cycles;

	if ((header & 0xf3) == 0x82) {
		step(parser, 2, !bit(header, 3), !bit(header, 2));
		cycles = 1;
	} else if (with_cycles && (header & 0xfb) == 0x92) {
		step(parser, 1, true, !bit(header, 2));
		cycles = 0;
	} else if (bit(header, 1)) {
		return false;
	} else if (with_cycles && bit(header, 5)) {
		step(parser, bit(header, 6), true, true);
		cycles = bits(header, 4, 2) + 1;
	} else {
		unsigned count = bits(header, 5, 2) + bit(header, 6);

		step(parser, count, true, !bit(header, 6));
		cycles = MAX(count, 1);
	}
	note_cycles(parser, with_cycles ? cycles : 0);
	return true;
}

/* Up to five atoms follow a leading 1, oldest first, with 0 for taken. */
static bool parse_ptm_atoms(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	unsigned count = counts_cycles(parser) ? 1 : count_atoms(bits(header, 6, 1) | 2);
	uint64_t cycles = counts_cycles(parser) ? finish_ptm_cycles(cursor, header) : 0;

	if (!is_whole(cursor) || !parser->history.started)
		return true;
	for (; count; count--)
		queue_atoms(&parser->queue, !bit(header, count), 1);
	note_cycles(parser, cycles);
	return true;
}

static bool parse_cycle_count(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)header;
	uint64_t cycles = read_continued(cursor, CYCLE_COUNT_BYTES, 0);

	if (is_whole(cursor))
		note_cycles(parser, cycles);
	return true;
}

static bool parse_timestamp(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)header;
	bool is_binary = bit(parser->unit->etmccer, 28), is_wide = bit(parser->unit->etmccer, 29);
	uint64_t time = read_continued(cursor, is_wide ? 9 : 7, parser->history.timestamp);
	uint64_t cycles = read_ptm_cycles(parser, cursor);

	if (!is_whole(cursor))
		return false;
	parser->history.timestamp = time;
	for (unsigned shift = 1; !is_binary && shift < 64; shift *= 2) /* from Gray code */
		time ^= time >> shift;
	parser_note(parser, ELEMENT_TIME, time);
	note_cycles(parser, cycles);
	return true;
}

static bool parse_identifier(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	struct element context = parser->history.context;

	if (header == 0x3c) {
		context.count = read_byte(cursor);
		context.detail |= CONTEXT_HAS_VMID;
	} else {
		read_context_id(parser, cursor, &context);
	}
	if (is_whole(cursor))
		parser_set_context(parser, context);
	return true;
}

static bool parse_alignment(struct parser *parser, struct cursor *cursor, uint8_t header)
{
	(void)cursor, (void)header;
	parser_expect_sync(parser, 1);
	return true;
}

static const struct packet_type branch_type = {"branch address", parse_branch};

static const struct packet_type shared_types[0x80] = {
	[0x00] = {"alignment sync", parse_alignment}, [0x0c] = {"trigger", NULL},
	[0x3c] = {"VMID", parse_identifier},	      [0x42] = {"timestamp", parse_timestamp},
	[0x46] = {"timestamp", parse_timestamp},      [0x66] = {"ignore", NULL},
	[0x6e] = {"context ID", parse_identifier},    [0x76] = {"exception return", NULL},
};

static const struct packet_type etm3_types[256] = {
	[0x04] = {"cycle count", parse_cycle_count},
	[0x08] = {"instruction sync", parse_etm3_sync},
	[0x70] = {"instruction sync", parse_etm3_sync},
	[0x7e] = {"exception entry", NULL},
	[0x80 ... 0xff] = {"atoms", parse_etm3_atoms},
};

static const struct packet_type ptm_types[256] = {
	[0x08] = {"instruction sync", parse_ptm_sync},
	[0x72] = {"waypoint update", parse_waypoint_update},
	[0x80 ... 0xff] = {"atoms", parse_ptm_atoms},
};

static const struct packet_type *find_type(const struct packet_type *own_types, uint8_t header)
{
	if (bit(header, 0))
		return &branch_type;
	if (own_types[header].name)
		return &own_types[header];
	return shared_types[header].name ? &shared_types[header] : NULL;
}

static const struct packet_type *etm3_packet_type(const uint8_t *packet)
{
	return find_type(etm3_types, *packet);
}

static const struct packet_type *ptm_packet_type(const uint8_t *packet)
{
	return find_type(ptm_types, *packet);
}

const struct protocol etm3_protocol = {
	.sync_zeros = 5, .most_elements_per_byte = 3, .packet_type = etm3_packet_type};
const struct protocol ptm_protocol = {
	.sync_zeros = 5, .most_elements_per_byte = 3, .packet_type = ptm_packet_type};
