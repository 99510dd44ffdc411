/* What the board is made of. The device tree and the emulator's plugin both follow this. */
#ifndef BOARD_HARDWARE_H
#define BOARD_HARDWARE_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_CPUS 8
#define MAX_COMPARATOR_PAIRS 8
#define MEGABYTE (UINT64_C(1) << 20)
#define RAM_BASE UINT64_C(0x40000000)
#define MIN_MEGABYTES 512
#define MAX_MEGABYTES 3072 /* keeps every physical address within 32 bits */

/* The devices' registers are the top of RAM, which Linux is told not to use. */
#define DEVICE_MEGABYTES 16
#define DEVICE_SPACING 0x10000
#define DEVICE_SIZE 0x1000

enum device {
	DEVICE_ETM,
	DEVICE_ETF,
	DEVICE_ETR,
	DEVICE_KINDS,
};

struct hardware {
	uint32_t cpus;
	uint32_t megabytes;
	uint32_t comparator_pairs;
	/* Sets of CPUs, a bit for each. */
	uint32_t without_tracer;
	uint32_t without_path;
	uint32_t little;
	bool sink_per_cpu;
	bool has_etf;
	bool has_etr;
	bool kernel_at_el2;
};

static inline bool has_cpu(uint32_t set, unsigned cpu)
{
	return set >> cpu & 1;
}

/* A path is an ETF, an ETR, or an ETF that feeds an ETR. */
static inline unsigned path_count(const struct hardware *hardware)
{
	return hardware->sink_per_cpu ? hardware->cpus : 1;
}

static inline uint64_t devices_base(const struct hardware *hardware)
{
	return RAM_BASE + (hardware->megabytes - DEVICE_MEGABYTES) * MEGABYTE;
}

static inline uint64_t device_address(const struct hardware *hardware, enum device kind,
				      unsigned index)
{
	return devices_base(hardware) + (uint64_t)(kind * MAX_CPUS + index) * DEVICE_SPACING;
}

#endif
