/* The packet formats of the ETMv4 architecture (Arm IHI 0064, chapter 6), for A64. */
#include "packets.h"

#include <string.h>

enum header {
	EXTENSION = 0x00,
	TRACE_INFO = 0x01,
	TIMESTAMP = 0x02,
	TIMESTAMP_WITH_CYCLES = 0x03,
	TRACE_ON = 0x04,
	EXCEPTION = 0x06,
	CYCLE_COUNT_2 = 0x0d,
	CYCLE_COUNT_1 = 0x0e,
	CYCLE_COUNT_3 = 0x10,
	CONTEXT = 0x81,
	ADDRESS_64_WITH_CONTEXT = 0x85,
	ADDRESS_MATCH = 0x90,
	ADDRESS_SHORT = 0x95,
	ADDRESS_32 = 0x9a,
	ADDRESS_64 = 0x9d,
	ATOMS_RUN_THEN_TAKEN = 0xc0,
	ATOMS_RUN_THEN_NOT_TAKEN = 0xe0,
	ATOMS_1 = 0xf6,
	ATOMS_2 = 0xd8,
	ATOMS_3 = 0xf8,
};

enum {
	CONTINUES = 0x80,
	ASYNC_ZEROS = 11,
	ASYNC_END = 0x80,
	EXTENSION_OVERFLOW = 0x05,
	INFO_PRESENT = 0x01,
	THRESHOLD_PRESENT = 0x08,
	INFO_CYCLE_COUNTING = 0x01,
	CONTEXT_AARCH64_NONSECURE = 0x30,
	CONTEXT_HAS_VMID = 0x40,
	CONTEXT_HAS_ID = 0x80,
	EXCEPTION_OWN_ADDRESS = 0x01,
	EXCEPTION_SHARED_ADDRESS = 0x40,
	NO_COMMITS = 0xf0,
	SHORTEST_RUN = 3,
	TIMESTAMP_GROUPS = 8,
};

static void send_queue(struct packets *packets)
{
	if (packets->sink && packets->queued)
		tmc_receive(packets->sink, packets->trace_id, packets->queue, packets->queued);
	packets->queued = 0;
}

static void put(struct packets *packets, uint8_t byte)
{
	packets->bytes_since_sync++;
	packets->queue[packets->queued++] = byte;
	if (packets->queued == PACKET_QUEUE_SIZE)
		send_queue(packets);
}

static void put_bytes(struct packets *packets, uint64_t value, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		put(packets, value >> 8 * i);
}

static void put_number(struct packets *packets, uint32_t value)
{
	for (; value >> 7; value >>= 7)
		put(packets, value | CONTINUES);
	put(packets, value);
}

static void put_atoms(struct packets *packets, uint8_t header, unsigned count)
{
	put(packets, header);
	packets->atoms >>= count;
	packets->atom_count -= count;
}

void packets_pack_atoms(struct packets *packets)
{
	static const uint8_t headers_of_five[32] = {
		[0x00] = 0xd5, [0x0a] = 0xd6, [0x15] = 0xd7, [0x1e] = 0xf5};
	static const uint8_t headers_of_four[16] = {
		[0xe] = 0xdc, [0x0] = 0xdd, [0xa] = 0xde, [0x5] = 0xdf};
	uint32_t atoms = packets->atoms;
	unsigned count = packets->atom_count;
	unsigned run = __builtin_ctz(~atoms);

	if (run == count && run > SHORTEST_RUN)
		put_atoms(packets, ATOMS_RUN_THEN_TAKEN | (run - 1 - SHORTEST_RUN), run);
	else if (run < count && run >= SHORTEST_RUN)
		put_atoms(packets, ATOMS_RUN_THEN_NOT_TAKEN | (run - SHORTEST_RUN), run + 1);
	else if (count >= 5 && headers_of_five[atoms & 31])
		put_atoms(packets, headers_of_five[atoms & 31], 5);
	else if (count >= 4 && headers_of_four[atoms & 15])
		put_atoms(packets, headers_of_four[atoms & 15], 4);
	else if (count >= 3)
		put_atoms(packets, ATOMS_3 | (atoms & 7), 3);
	else
		put_atoms(packets, (count == 2 ? ATOMS_2 : ATOMS_1) | atoms, count);
}

static void pack_all_atoms(struct packets *packets)
{
	while (packets->atom_count)
		packets_pack_atoms(packets);
}

static void start_packet(struct packets *packets, uint8_t header)
{
	pack_all_atoms(packets);
	put(packets, header);
}

void packets_drain(struct packets *packets)
{
	pack_all_atoms(packets);
	send_queue(packets);
}

void packets_sync(struct packets *packets)
{
	for (int i = 0; i < ASYNC_ZEROS; i++)
		start_packet(packets, EXTENSION);
	put(packets, ASYNC_END);

	put(packets, TRACE_INFO);
	if (packets->cycle_threshold) {
		put(packets, INFO_PRESENT | THRESHOLD_PRESENT);
		put(packets, INFO_CYCLE_COUNTING);
		put_number(packets, packets->cycle_threshold);
	} else {
		put(packets, INFO_PRESENT);
		put(packets, 0);
	}
	memset(packets->addresses, 0, sizeof(packets->addresses));
	packets->context_sent = false;
	packets->timestamp = 0;
	packets->bytes_since_sync = 0;
}

void packets_trace_on(struct packets *packets)
{
	start_packet(packets, TRACE_ON);
}

void packets_overflow(struct packets *packets)
{
	start_packet(packets, EXTENSION);
	put(packets, EXTENSION_OVERFLOW);
}

static void remember_address(struct packets *packets, uint64_t address)
{
	packets->addresses[2] = packets->addresses[1];
	packets->addresses[1] = packets->addresses[0];
	packets->addresses[0] = address;
}

static void put_long_address(struct packets *packets, uint8_t header, uint64_t address)
{
	start_packet(packets, header);
	put(packets, address >> 2 & 0x7f);
	put(packets, address >> 9 & 0x7f);
	put_bytes(packets, address >> 16, header == ADDRESS_32 ? 2 : 6);
}

static void put_compressed_address(struct packets *packets, uint64_t address)
{
	uint64_t changed = address ^ packets->addresses[0];

	for (unsigned age = 0; age < ADDRESS_HISTORY; age++) {
		if (address == packets->addresses[age]) {
			start_packet(packets, ADDRESS_MATCH | age);
			return;
		}
	}
	if (changed >> 17) {
		put_long_address(packets, changed >> 32 ? ADDRESS_64 : ADDRESS_32, address);
	} else if (changed >> 9) {
		start_packet(packets, ADDRESS_SHORT);
		put(packets, address >> 2 | CONTINUES);
		put(packets, address >> 9);
	} else {
		start_packet(packets, ADDRESS_SHORT);
		put(packets, address >> 2 & 0x7f);
	}
}

void packets_address(struct packets *packets, uint64_t address, bool compress)
{
	if (compress && packets->context_sent)
		put_compressed_address(packets, address);
	else
		put_long_address(packets, ADDRESS_64, address);
	remember_address(packets, address);
}

static void put_context(struct packets *packets, const struct context *context)
{
	put(packets, context->level | CONTEXT_AARCH64_NONSECURE |
			     (context->vmid_size ? CONTEXT_HAS_VMID : 0) |
			     (context->context_id_size ? CONTEXT_HAS_ID : 0));
	put_bytes(packets, context->vmid, context->vmid_size);
	put_bytes(packets, context->context_id, context->context_id_size);
	packets->context_sent = true;
}

void packets_context(struct packets *packets, const struct context *context)
{
	start_packet(packets, CONTEXT);
	put_context(packets, context);
}

void packets_address_with_context(struct packets *packets, uint64_t address,
				  const struct context *context)
{
	put_long_address(packets, ADDRESS_64_WITH_CONTEXT, address);
	put_context(packets, context);
	remember_address(packets, address);
}

void packets_exception(struct packets *packets, enum exception type, bool also_target)
{
	start_packet(packets, EXCEPTION);
	put(packets, type << 1 | (also_target ? EXCEPTION_SHARED_ADDRESS : EXCEPTION_OWN_ADDRESS));
}

/* Only the low groups of 7 bits that changed are sent. A ninth byte would hold the top 8 bits. */
static void put_time(struct packets *packets, uint64_t time)
{
	uint64_t changed = packets->timestamp ? time ^ packets->timestamp : UINT64_MAX;

	packets->timestamp = time;
	for (int group = 0; group < TIMESTAMP_GROUPS; group++, time >>= 7) {
		changed >>= 7;
		put(packets, (time & 0x7f) | (changed ? CONTINUES : 0));
		if (!changed)
			return;
	}
	put(packets, time);
}

void packets_timestamp(struct packets *packets, uint64_t time, uint32_t cycles)
{
	start_packet(packets, packets->cycle_threshold ? TIMESTAMP_WITH_CYCLES : TIMESTAMP);
	put_time(packets, time);
	if (packets->cycle_threshold)
		put_number(packets, cycles);
}

/* The tracers have TRCIDR0.COMMOPT set, so these packets commit nothing. */
void packets_cycle_count(struct packets *packets, uint32_t cycles)
{
	uint32_t excess = cycles - packets->cycle_threshold;

	if (excess < 4) {
		start_packet(packets, CYCLE_COUNT_3 | excess);
	} else if (excess < 16) {
		start_packet(packets, CYCLE_COUNT_2);
		put(packets, NO_COMMITS | excess);
	} else {
		start_packet(packets, CYCLE_COUNT_1);
		put_number(packets, excess);
	}
}
