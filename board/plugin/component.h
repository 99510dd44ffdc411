/*
 * What all CoreSight components share. Their registers are guest RAM: the driver reads them
 * unaided, and the model learns of a write after it has happened.
 */
#ifndef BOARD_COMPONENT_H
#define BOARD_COMPONENT_H

#include <stdbool.h>
#include <stdint.h>

#include "hardware.h"

enum {
	CLAIMSET = 0xfa0,
	CLAIMCLR = 0xfa4,
	LAR = 0xfb0,
	LSR = 0xfb4,
	AUTHSTATUS = 0xfb8,
	DEVARCH = 0xfbc,
	DEVID = 0xfc8,
	DEVTYPE = 0xfcc,
	PIDR0 = 0xfe0,
	CIDR0 = 0xff0,
};

struct component {
	uint32_t *visible;
	uint32_t values[DEVICE_SIZE / sizeof(uint32_t)];
};

static inline uint32_t get_register(const struct component *component, unsigned offset)
{
	return component->values[offset / sizeof(uint32_t)];
}

static inline void set_register(struct component *component, unsigned offset, uint32_t value)
{
	component->values[offset / sizeof(uint32_t)] = value;
	__atomic_store_n(&component->visible[offset / sizeof(uint32_t)], value, __ATOMIC_RELEASE);
}

void component_init(struct component *component, void *registers, uint32_t part, uint32_t type);
/* Returns what the driver has just written to a register, and puts the register's value back. */
uint32_t component_take_write(struct component *component, unsigned offset);
/* Acts on a write to the lock or the claim tags. Returns false for any other register. */
bool component_manage(struct component *component, unsigned offset, uint32_t value);
bool component_is_locked(const struct component *component);
bool component_is_claimed(const struct component *component);

#endif
