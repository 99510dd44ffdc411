/* Swaps the driver of the board's ETRs. Needs root, and the module's path in CSTRACE_MODULE. */
#ifndef TESTS_MODULE_DRIVERS_H
#define TESTS_MODULE_DRIVERS_H

#include <stdbool.h>
#include <stdint.h>

#define CORESIGHT "/sys/bus/coresight/devices/"

/* So slow a timer that only a stop drains the ETR. */
#define NO_TIMER " drain_us=60000000"

/* Each returns 0 or an errno. */
int load_module(const char *parameters);
int unload(const char *name);

/* "devices=" and the names of all the ETRs. */
const char *all_etrs(void);

/* Unloads both drivers, waiting for the kernel to let go of closed events. */
void use_no_driver(void);
void use_stock_driver(void);
void use_module(const char *parameters);

int64_t number_in(const char *path);

/* The sum of one sysfs counter over all sinks. */
int64_t sink_count_of(const char *name);

#endif
