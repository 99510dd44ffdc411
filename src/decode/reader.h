/* Reads a trace's lanes in order of time, and gives each thread its flow and each program its
 * cache. */
#ifndef DECODE_READER_H
#define DECODE_READER_H

#include "decode/source.h"

/* As cstrace_read(). With `counters`, which holds `counter_count`, branches bump those instead,
 * and the records are only some of the trace's: every gap is among them. */
ssize_t reader_read(struct cstrace_trace *trace, struct cstrace_branch *records, size_t capacity,
		    uint8_t *counters, uint32_t counter_count);

/* Frees the trace's reader, if it has one, so that the next read starts afresh. */
void reader_free(struct cstrace_trace *trace);

#endif
