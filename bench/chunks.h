/* Takes traces apart into chunks, and makes new traces of them. */
#ifndef BENCH_CHUNKS_H
#define BENCH_CHUNKS_H

#include "decode/source.h"
#include "decode/synthetic/support.h"
#include "reading.h"

/* Cleared memory. Exits if there is none. */
void *allocate(size_t size);

typedef LIST(struct chunk) chunk_list;

/* Appends the trace's chunks with copies of their bytes. Units and programs stay the trace's. */
void copy_chunks(chunk_list *chunks, struct cstrace_trace *trace);
void free_chunks(chunk_list *chunks);

/* A trace of `count` chunks, decoded against `program`. It owns neither. */
struct cstrace_trace *trace_of_chunks(const struct chunk *chunks, size_t count,
				      struct program *program, struct markers markers);

#endif
