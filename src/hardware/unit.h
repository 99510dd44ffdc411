/* A trace unit's ID registers, read from its folder in sysfs or from a copy of that. */
#ifndef HARDWARE_UNIT_H
#define HARDWARE_UNIT_H

#include <cstrace/stream.h>

/* CSTRACE_ETMV3 or CSTRACE_PTM. */
enum cstrace_protocol protocol_of_etmidr(uint32_t etmidr);

/* `folder` is the like of /sys/bus/coresight/devices/etm0. Fills in the protocol and the ID
 * registers. The trace ID and TRCCONFIGR or ETMCR belong to a session, and are left zero. */
int unit_read(struct cstrace_unit *unit, const char *folder);

/* Reads one register, such as "trcidr/trcidr4" or "mgmt/trcconfig". */
int unit_read_register(uint32_t *value, const char *folder, const char *name);

#endif
