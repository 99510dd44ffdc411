/* An input to the benchmark: the same bytes and code, ready for us and for OpenCSD. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "chunks.h"
#include "decode/synthetic/generator.h"

struct workload {
	struct cstrace_trace *trace;
	chunk_list chunks;
};

void workload_from_trace(struct workload *workload, struct cstrace_trace *trace);

/* A random program's run, as a unit with these features would trace it. */
void workload_generate(struct workload *workload, const struct features *features);

void workload_free(struct workload *workload);

/* OpenCSD, set up once, so that only its decoding is timed. */
struct peer;

struct peer *peer_open(void);

/* Returns the number of instructions. */
uint64_t peer_decode(struct peer *peer, const struct chunk *chunks, size_t count);

void peer_close(struct peer *peer);

#endif
