/* Encodes ETMv4 instruction trace packets, and passes them to a sink in batches. */
#ifndef BOARD_PACKETS_H
#define BOARD_PACKETS_H

#include "tmc.h"

#define PACKET_QUEUE_SIZE 96
#define ADDRESS_HISTORY 3

enum exception {
	EXCEPTION_CALL = 0x2,
	EXCEPTION_TRAP = 0x3,
	EXCEPTION_SYSTEM_ERROR = 0x4,
	EXCEPTION_INSTRUCTION_DEBUG = 0x6,
	EXCEPTION_INSTRUCTION_FAULT = 0xb,
	EXCEPTION_DATA_FAULT = 0xc,
	EXCEPTION_IRQ = 0xe,
	EXCEPTION_FIQ = 0xf,
};

struct context {
	unsigned level;
	unsigned vmid_size; /* in bytes; 0 leaves the field out */
	unsigned context_id_size;
	uint32_t vmid;
	uint32_t context_id;
};

struct packets {
	struct tmc *sink; /* NULL if the tracer is connected to nothing */
	uint8_t trace_id;
	uint32_t cycle_threshold; /* 0 without cycle counts */
	unsigned atom_batch;

	uint32_t atoms; /* the oldest in bit 0 */
	unsigned atom_count;
	uint64_t addresses[ADDRESS_HISTORY];
	bool context_sent; /* since the last sync; until then, addresses are given in full */
	uint64_t timestamp;
	uint64_t bytes_since_sync;

	uint8_t queue[PACKET_QUEUE_SIZE];
	unsigned queued;
};

/* Makes one packet of the oldest atoms. */
void packets_pack_atoms(struct packets *packets);

static inline void packets_atom(struct packets *packets, bool taken)
{
	packets->atoms |= (uint32_t)taken << packets->atom_count;
	if (++packets->atom_count >= packets->atom_batch)
		packets_pack_atoms(packets);
}

/* A-Sync and Trace Info. */
void packets_sync(struct packets *packets);
void packets_trace_on(struct packets *packets);
void packets_overflow(struct packets *packets);
void packets_address(struct packets *packets, uint64_t address, bool compress);
void packets_context(struct packets *packets, const struct context *context);
void packets_address_with_context(struct packets *packets, uint64_t address,
				  const struct context *context);
/* Its return address must follow, which may also stand for the last branch's target. */
void packets_exception(struct packets *packets, enum exception type, bool also_target);
void packets_timestamp(struct packets *packets, uint64_t time, uint32_t cycles);
void packets_cycle_count(struct packets *packets, uint32_t cycles);
void packets_drain(struct packets *packets);

#endif
