/* An input to the benchmark: the same bytes and code, ready for us and for OpenCSD. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "decode/source.h"
#include "decode/synthetic/generator.h"

struct workload {
	struct cstrace_trace *trace;
	LIST_OF(struct chunk) chunks; /* the trace's, with bytes of their own */
};

/* Exits with the library's sentence if `result` is an error. */
void check(long result);

/* `symfs` may be NULL. */
struct cstrace_trace *load_trace(const char *path, const char *symfs);

void workload_from_trace(struct workload *workload, struct cstrace_trace *trace);

/* A random program's run, as a unit with these features would trace it. */
void workload_generate(struct workload *workload, const struct features *features);

void workload_free(struct workload *workload);

/* A trace of `count` chunks, decoded against `program`. It owns neither. */
struct cstrace_trace *trace_of_chunks(const struct chunk *chunks, size_t count,
				      struct program *program, struct markers markers);

/* OpenCSD, set up once, so that only its decoding is timed. */
struct peer;

struct peer *peer_open(void);

/* Returns the number of instructions. */
uint64_t peer_decode(struct peer *peer, const struct workload *workload);

void peer_close(struct peer *peer);

#endif
