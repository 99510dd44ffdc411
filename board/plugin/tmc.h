/* The Trace Memory Controller, built as an ETR (writes to RAM) or an ETF (has its own memory). */
#ifndef BOARD_TMC_H
#define BOARD_TMC_H

#include <pthread.h>
#include <stdatomic.h>

#include "component.h"
#include "formatter.h"

#define TMC_BURST_SIZE 128
#define ETF_SIZE 0x10000

enum tmc_state {
	TMC_DISABLED,
	TMC_RUNNING,
	TMC_STOPPED,
};

struct tmc {
	pthread_mutex_t lock;
	struct component component;
	enum device kind;
	unsigned index;
	struct tmc *next; /* what an ETF feeds when it acts as a link */

	struct formatter formatter;
	uint8_t burst[TMC_BURST_SIZE]; /* frames that have yet to reach the buffer */
	unsigned burst_size;
	enum tmc_state state;

	uint8_t *buffer;
	uint32_t base; /* what the pointer registers hold at the buffer's start */
	uint32_t size;
	uint32_t unread;
	uint8_t etf_memory[ETF_SIZE];
};

/* The next ETR that writes to memory gets an error, and stops. */
extern atomic_bool etr_write_must_fail;

void tmc_init(struct tmc *tmc, const struct hardware *hardware, enum device kind, unsigned index);
void tmc_receive(struct tmc *tmc, uint8_t id, const uint8_t *bytes, size_t count);
void tmc_written(struct tmc *tmc, unsigned offset, unsigned size);
void tmc_was_read(struct tmc *tmc, unsigned offset);

#endif
