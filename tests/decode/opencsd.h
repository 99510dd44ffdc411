/* OpenCSD, Arm's reference decoder: a second opinion for the tests and a peer for benchmarks. */
#ifndef TESTS_DECODE_OPENCSD_H
#define TESTS_DECODE_OPENCSD_H

#include <cstrace/stream.h>

/* Instructions that ran one after another. Ranges of ETMv3 trace hold a single instruction. */
struct opencsd_range {
	uint64_t start;
	uint64_t end; /* exclusive */
	uint32_t instructions;
	bool ends_in_branch;
	bool taken;
};

typedef void opencsd_range_callback(void *context, const struct opencsd_range *range);

struct opencsd_options {
	const struct cstrace_unit *unit;
	bool formatted; /* whole 16-byte frames, as a sink writes them to memory */
	cstrace_code_reader *read_code;
	void *code_context;
	opencsd_range_callback *on_range;
	void *range_context;
};

struct opencsd;

/* NULL if OpenCSD refuses the unit. */
struct opencsd *opencsd_open(const struct opencsd_options *options);

/* Decodes the bytes as one whole trace, and may be called again for another. False if OpenCSD
 * gave up part of the way. */
bool opencsd_decode(struct opencsd *decoder, const uint8_t *bytes, size_t size);

void opencsd_close(struct opencsd *decoder);

#endif
