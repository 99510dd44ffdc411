/* An input of fuzz_packets: this header, the bytes of each code segment, and then the trace. */
#ifndef TESTS_FUZZ_PACKETS_INPUT_H
#define TESTS_FUZZ_PACKETS_INPUT_H

#include "base/util.h"

#include <cstrace/stream.h>

enum {
	INPUT_SEGMENTS = 4
};

enum input_flag {
	INPUT_FORMATTED = 1 << 0,
	INPUT_LOSS_AT_RESTART = 1 << 1,
	INPUT_REGION = 1 << 2, /* decode as a live region is: with the filter and the markers */
	INPUT_LANES = 1 << 3,  /* in a region, the bytes after the restart are another lane */
};

struct packets_input {
	struct cstrace_unit unit;
	struct {
		uint64_t address, size;
	} segments[INPUT_SEGMENTS];
	struct address_range filter, stubs;
	uint64_t start_marker, end_marker;
	uint16_t restart_offset; /* 0 for none */
	uint8_t flags, show, piece_size, batch_size;
};

#endif
