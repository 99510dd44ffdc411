/* A library with faults for a fuzzer to find. It is built with no instrumentation. */
#ifndef PLANTED_H
#define PLANTED_H

#include <stddef.h>
#include <stdint.h>

/* Crashes on input that starts with "NULL" or "STOP". */
void planted_parse_shallow(const uint8_t *data, size_t size);

/* Crashes on input that starts with "DeepBug!". */
void planted_parse_deep(const uint8_t *data, size_t size);

#endif
