/* Sources of chunks: where a live region, a file and a caller's stream meet the decoder. */
#ifndef DECODE_SOURCE_H
#define DECODE_SOURCE_H

#include "decode/program.h"

#include <cstrace/stream.h>

/* Who was running, and in which code. */
struct runner {
	struct program *program;
	int pid, tid; /* 0 if unknown */
};

/* What the trace itself says about that. */
struct context {
	uint32_t context_id;
	uint32_t vmid;
	bool has_context_id, has_vmid;
	bool secure;
	uint8_t exception_level;
};

/* One unit's output from one start to the next stop. The bytes must last until the lane's next
 * chunk is asked for; the unit and the program, until the trace is freed. A chunk may be empty,
 * to carry only a loss, and then needs no unit. */
struct chunk {
	const uint8_t *bytes;
	size_t size;
	const struct cstrace_unit *unit;
	struct runner runner;
	int cpu; /* -1 if unknown */

	/* The bytes are frames, of which only the unit's trace ID is decoded. A buffer that holds
	 * several units is given once for each. */
	bool formatted;
	/* The bytes carry on from the lane's last chunk, perhaps in the middle of a packet. */
	bool continues;
	/* The buffer wrapped by design, so bytes before the first sync are no gap. */
	bool wrapped;

	/* An enum cstrace_gap, or 0, for trace lost before and after the bytes. */
	uint8_t lost_before, lost_after;
	uint64_t loss_value; /* the gap's `to` */
};

struct cstrace_trace;

struct source {
	/* 1 and the lane's next chunk, 0 at its end, or a negative errno, after which the reader
	 * may ask again (-EAGAIN: nothing yet). */
	int (*next_chunk)(struct cstrace_trace *trace, size_t lane, struct chunk *chunk);

	/* Goes back to the first chunk of every lane. */
	int (*rewind)(struct cstrace_trace *trace);

	/* Optional. Updates `runner` when the trace gives a new context within `chunk`. `time` is
	 * the lane's nearest hardware timestamp, or 0. */
	void (*identify)(struct cstrace_trace *trace, const struct chunk *chunk,
			 const struct context *context, uint64_t time, struct runner *runner);

	/* Optional. A sentence that says more about a gap than its cause does, or NULL. */
	const char *(*explain)(const struct cstrace_trace *trace, const struct cstrace_branch *gap);

	/* Frees the struct that embeds the trace. */
	void (*free)(struct cstrace_trace *trace);
};

/* Which of the filter's markers a whole trace passes. A missing one is a gap. */
struct markers {
	bool start, end;
	int tid; /* the thread that passes them; 0 if the trace has only one */
};

/* A source embeds this, zeroed, and fills in all but `reader`. */
struct cstrace_trace {
	const struct source *source;

	/* Chunks of one lane are decoded in the order given. Lanes are merged by their timestamps,
	 * and otherwise follow one another. A thread's flow carries on from chunk to chunk. */
	size_t lanes;

	unsigned show; /* enum cstrace_show */
	struct markers markers;
	struct reader *reader;
};

/* 0, or why the unit's trace cannot be decoded. Sources call it when they are opened. */
int unit_check(const struct cstrace_unit *unit);

/* The program of the records last read; before the first read, that of the first chunk. NULL if
 * there is none. */
struct program *trace_program(struct cstrace_trace *trace);

#endif
