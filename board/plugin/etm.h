/* The registers of one CPU's ETMv4. Only that CPU enables and disables it, so it needs no lock. */
#ifndef BOARD_ETM_H
#define BOARD_ETM_H

#include "component.h"
#include "tracer.h"

struct etm {
	bool enabled;
	struct tracer tracer;
	unsigned cpu;
	uint32_t seedings;
	struct component component;
};

/* Takes effect in each ETM when it is next enabled. */
extern volatile struct variation requested_variation;

void etm_init(struct etm *etm, const struct hardware *hardware, unsigned cpu, struct tmc *sink);
void etm_written(struct etm *etm, unsigned offset, unsigned size, uint64_t kernel_address);
/* The kernel has written a thread's ID to its own level's CONTEXTIDR. */
void etm_set_context_id(struct etm *etm, uint32_t id);

#endif
