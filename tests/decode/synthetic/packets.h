/* Writes the packets of all four protocols. */
#ifndef SYNTHETIC_PACKETS_H
#define SYNTHETIC_PACKETS_H

#include "sample.h"

enum {
	FIRST_ATOM_HEADER = 0x80,
	ATOM_HEADERS = 0x80,
	LONGEST_ATOM_PACKET = 24,
	ADDRESS_HISTORY = 3,
};

/* Packets go to the end of `out`. With dice, they are not always the shortest that would do. */
struct packet_writer {
	byte_list *out;
	struct features features;
	struct dice *dice;

	struct spot history[ADDRESS_HISTORY]; /* newest first; ETMv3 and PTM keep only one */
	bool needs_full_address;	      /* ETMv3 and PTM */
	uint64_t time;
	unsigned cycle_threshold;
	char atoms_of_header[ATOM_HEADERS][LONGEST_ATOM_PACKET + 1];
};

struct core_state {
	unsigned exception_level;
	bool aarch32;
	uint32_t context_id, vmid; /* sent if the unit traces them */
};

void packet_writer_start(struct packet_writer *writer, byte_list *out,
			 const struct features *features, struct dice *dice);

void put_alignment_sync(struct packet_writer *writer);

/* `atoms` is oldest first: E executed, N not executed, and W a cycle in ETMv3. */
void put_atoms(struct packet_writer *writer, const char *atoms);

void put_time(struct packet_writer *writer, uint64_t time);

/* ETMv4 and ETE */

enum {
	ETM4_TRACE_ON = 0x04,
	ETM4_EXCEPTION_RETURN = 0x07,
	ETE_TRANSACTION_START = 0x0a,
	ETE_TRANSACTION_COMMIT = 0x0b,
	ETM4_IGNORE = 0x70,
	ETM4_EVENT = 0x71,
	ETM4_SAME_CONTEXT = 0x80,
	ETE_TIMESTAMP_MARKER = 0x88,
};

enum etm4_exception {
	ETM4_CALL = 0x02,
	ETM4_TRAP = 0x03,
	ETM4_INSTRUCTION_FAULT = 0x0b,
	ETM4_DATA_FAULT = 0x0c,
	ETM4_IRQ = 0x0e,
};

void etm4_atoms_of_header(uint8_t header, char *atoms);
void etm4_put_trace_info(struct packet_writer *writer, unsigned uncommitted);
void etm4_put_address(struct packet_writer *writer, struct spot spot);
void etm4_put_context(struct packet_writer *writer, const struct core_state *state);
void etm4_put_address_with_context(struct packet_writer *writer, struct spot spot,
				   const struct core_state *state);
void etm4_put_source_address(struct packet_writer *writer, struct spot spot);

/* `also_target`: the return address is also where the last branch went. */
void etm4_put_exception(struct packet_writer *writer, unsigned type, struct spot return_to,
			bool also_target);

/* `count` instructions ran, if it is not 0, and `next` follows them, if it is not NULL. */
void etm4_put_q(struct packet_writer *writer, unsigned count, const struct spot *next);

void etm4_put_commit(struct packet_writer *writer, unsigned count);

/* Sends `atoms`, cancels `count` elements, and then reverses the newest atom if `mispredict`. */
void etm4_put_cancel(struct packet_writer *writer, const char *atoms, unsigned count,
		     bool mispredict);

/* `cycles` is at least the threshold. */
void etm4_put_cycles(struct packet_writer *writer, unsigned cycles, unsigned commits);
void ete_put_transaction_failure(struct packet_writer *writer);
void etm4_put_discard(struct packet_writer *writer);
void etm4_put_overflow(struct packet_writer *writer);

/* ETMv3 and PTM. `cycles` is sent only by a cycle-accurate PTM. */

enum {
	ETM3_TRIGGER = 0x0c,
	ETM3_IGNORE = 0x66,
	ETM3_EXCEPTION_RETURN = 0x76,
};

enum etm3_exception {
	ETM3_SVC = 10,
	ETM3_PREFETCH_ABORT = 11,
	ETM3_DATA_ABORT = 12,
	ETM3_IRQ = 14,
};

enum etm3_sync_reason {
	ETM3_PERIODIC,
	ETM3_TRACE_ON,
	ETM3_AFTER_OVERFLOW,
};

struct etm3_branch {
	struct spot target;
	unsigned exception;
	bool cancels; /* ETMv3: the last instruction did not complete */
	unsigned cycles;
};

void etm3_atoms_of_header(uint8_t header, bool cycle_accurate, char *atoms);
void ptm_atoms_of_header(uint8_t header, char *atoms);
void etm3_put_instruction_sync(struct packet_writer *writer, struct spot spot,
			       enum etm3_sync_reason reason, uint32_t context_id);
void etm3_put_branch(struct packet_writer *writer, struct etm3_branch branch);
void etm3_put_context(struct packet_writer *writer, const struct core_state *state);
void ptm_put_timed_atom(struct packet_writer *writer, bool executed, unsigned cycles);
void ptm_put_waypoint_update(struct packet_writer *writer, struct spot last_executed);

#endif
