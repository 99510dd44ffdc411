/* A trace, however it was made, and the records that it decodes to. */
#ifndef CSTRACE_TRACE_H
#define CSTRACE_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define CSTRACE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may use a trace; different traces are independent. */
struct cstrace_trace;

enum cstrace_kind {
	/* Branches. `from` is the instruction, `to` is where execution went on (0 if the hardware
	 * did not say), and `detail` is the instruction's size in bytes. */
	CSTRACE_CONDITIONAL,
	CSTRACE_JUMP,
	CSTRACE_CALL,
	CSTRACE_INDIRECT_JUMP,
	CSTRACE_INDIRECT_CALL,
	CSTRACE_RETURN,
	CSTRACE_EXCEPTION_RETURN,

	/* Breaks in the flow. `from` is the first instruction that was not counted. */
	CSTRACE_ENTER = 16, /* traced code starts at `to` */
	CSTRACE_LEAVE,	    /* traced code stops at `from` */
	CSTRACE_EXCEPTION,  /* control moved to `to` (0 if untraced); `detail` is the type */
	CSTRACE_GAP,	    /* trace is missing; `detail` is an enum cstrace_gap */

	/* Notes, which appear when cstrace_show() asks for them, and count no instructions. */
	CSTRACE_TIME = 32,   /* `to` is the hardware timestamp */
	CSTRACE_CYCLES,	     /* `to` cycles passed since the last such record */
	CSTRACE_CPU,	     /* CPU `to`, trace ID `detail`, goes on from address `from` */
	CSTRACE_THREAD,	     /* what follows ran in thread `to` of process `from` */
	CSTRACE_TRANSACTION, /* `detail` is an enum cstrace_transaction */
};

/* Why trace is missing. Some causes give a value in the record's `to`. */
enum cstrace_gap {
	CSTRACE_GAP_BUFFER_FULL = 1, /* the sink or the ring filled before it was emptied */
	CSTRACE_GAP_FIFO_OVERFLOW,   /* the core made trace faster than its tracer could send it */
	CSTRACE_GAP_SINK_BUSY,	     /* someone else held the sink */
	CSTRACE_GAP_UNTRACED_CPU,    /* the thread ran where there is no tracer or no sink */
	CSTRACE_GAP_RECORDS_LOST,    /* the kernel dropped the records that describe the trace */
	CSTRACE_GAP_CUT_SHORT,	     /* the trace does not reach the start or the end it should */
	CSTRACE_GAP_NO_CODE,	     /* there is no image of the code at address `to` */
	CSTRACE_GAP_WRONG_CODE,	     /* the image at address `to` is not the code that ran */
	CSTRACE_GAP_NO_SYNC,	     /* `to` bytes held no point from which to decode */
	CSTRACE_GAP_BAD_PACKET,	     /* the packet at offset `to` of its source is malformed */
	CSTRACE_GAP_UNKNOWN_ID,	     /* bytes came from trace ID `to`, of which nothing is known */
	CSTRACE_GAP_PATH_UNKNOWN,    /* the tracer counted `to` instructions but gave no path */
	CSTRACE_GAP_DAMAGED_FILE,    /* the file cannot be read past offset `to` */
};

enum cstrace_transaction {
	CSTRACE_TRANSACTION_START,
	CSTRACE_TRANSACTION_COMMIT,
	CSTRACE_TRANSACTION_FAIL,
};

/* The layout of a record is fixed for good. */
struct cstrace_branch {
	uint64_t from;
	uint64_t to;
	uint32_t instructions; /* executed since the thread's last record, a branch included */
	uint8_t kind;	       /* enum cstrace_kind */
	uint8_t taken;
	uint16_t detail;
};

static inline bool cstrace_is_branch(const struct cstrace_branch *record)
{
	return record->kind < CSTRACE_ENTER;
}

/* Decodes up to `capacity` records, and returns how many: 0 at the end. A batch never spans two
 * address spaces.
 * -ENODATA: the region was traced whole, but never entered its filters.
 * -EAGAIN: a stream needs more bytes. */
CSTRACE_API ssize_t cstrace_read(struct cstrace_trace *trace, struct cstrace_branch *records,
				 size_t capacity);

/* Makes the next read start from the first record. -ESPIPE if the bytes were not kept. */
CSTRACE_API int cstrace_rewind(struct cstrace_trace *trace);

enum cstrace_show {
	/* Every exception, with its vector, including those that return to where they struck. */
	CSTRACE_SHOW_EXCEPTIONS = 1 << 0,
	CSTRACE_SHOW_TIME = 1 << 1,
	CSTRACE_SHOW_CYCLES = 1 << 2,
	CSTRACE_SHOW_CPU = 1 << 3,
	CSTRACE_SHOW_THREAD = 1 << 4,
	CSTRACE_SHOW_TRANSACTIONS = 1 << 5,
};

/* Chooses what later reads show beside the path, and returns the choice that it replaces. */
CSTRACE_API unsigned cstrace_show(struct cstrace_trace *trace, unsigned flags);

/* Accepts NULL. */
CSTRACE_API void cstrace_trace_free(struct cstrace_trace *trace);

/* "call", "gap" and so on. */
CSTRACE_API const char *cstrace_kind_name(enum cstrace_kind kind);

/* A sentence with a gap's cause and remedy, valid until the thread next calls this function. */
CSTRACE_API const char *cstrace_explain_gap(struct cstrace_trace *trace,
					    const struct cstrace_branch *gap);

/* A sentence with the cause and remedy of the calling thread's last failure. */
CSTRACE_API const char *cstrace_error(void);

#ifdef __cplusplus
}
#endif

#endif
