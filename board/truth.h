/*
 * For programs on cstrace-board: what the emulator really executed in the calling thread.
 *
 *	board_truth_start();
 *	work();
 *	board_truth_stop();
 *	size_t count = board_truth_read(branches, capacity);
 *
 * The record owes nothing to the tracers and their filters, and follows the thread across
 * preemption and migration. Each mark is one instruction, which is not counted. Off the board the
 * marks do nothing, the counts are zero and there is nothing to read.
 */
#ifndef CSTRACE_BOARD_TRUTH_H
#define CSTRACE_BOARD_TRUTH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum board_kind {
	BOARD_CONDITIONAL,
	BOARD_JUMP,
	BOARD_CALL,
	BOARD_INDIRECT_JUMP,
	BOARD_INDIRECT_CALL,
	BOARD_RETURN,
	/* From the svc to where the thread went on: from + 4, unless a signal came or returned. */
	BOARD_SYSTEM_CALL,
	/*
	 * From an instruction that did not execute to where the thread went on. These three are
	 * left out when the two are the same, so there remain signals and emulated instructions.
	 */
	BOARD_TRAP,
	BOARD_FAULT,
	BOARD_INTERRUPT,
	/* The last entry of every record. Both addresses are the stop mark's. */
	BOARD_STOP,
};

struct board_branch {
	uint64_t from;
	uint64_t to; /* the next instruction executed: from + 4 if the branch was not taken */
	/* Consecutive ones since the previous entry, with `from` if it is a branch or svc. */
	uint32_t instructions;
	uint8_t kind; /* enum board_kind */
	bool taken;
};

struct board_counts {
	uint64_t instructions; /* in user space; one that faults and is retried counts once */
	uint64_t branches;     /* taken or not */
	uint64_t system_calls;
	uint64_t other_exceptions;
	uint64_t entries; /* how many board_truth_read() has yet to give */
};

/* Where tracing starts when execution runs into an address filter. */
enum board_edges {
	BOARD_EDGES_BY_SEED, /* exact for odd seeds and 0, else whole blocks */
	BOARD_EDGES_EXACT,   /* at the first instruction inside */
	BOARD_EDGES_BLOCK,   /* at the target of the branch before it */
};

/* What follows, up to the functions, is how they talk to the emulator. */

enum board_mark {
	BOARD_MARK_RECORD = 0xb0a0,
	BOARD_MARK_RECORD_EXCEPTIONS,
	BOARD_MARK_COUNT,
	BOARD_MARK_STOP,
};

enum board_operation {
	BOARD_IDENTIFY,
	BOARD_GET_COUNTS,
	BOARD_READ_BRANCHES,
	BOARD_SET_SEED,
	BOARD_SET_EDGES,
	BOARD_SET_OVERFLOW,
	BOARD_FAIL_ETR_WRITE,
	BOARD_BEGIN_COMMAND, /* for the board's init */
	BOARD_END_COMMAND,
};

#define BOARD_REQUEST_BRANCHES 40
#define BOARD_REQUEST_INSTRUCTION 0x3814b23f /* sturb wzr, [x17, #-181] */

/* Aligned so as to lie within one page. */
struct __attribute__((aligned(1024))) board_request {
	uint32_t doorbell; /* BOARD_REQUEST_INSTRUCTION stores here */
	uint32_t operation;
	uint64_t argument;
	uint64_t result;
	struct board_counts counts;
	struct board_branch branches[BOARD_REQUEST_BRANCHES];
};

#ifdef __aarch64__

#define BOARD_MARK(mark) __asm__ volatile("movz xzr, %0" : : "i"(mark) : "memory")

static inline uint64_t board_ask(struct board_request *request, enum board_operation operation,
				 uint64_t argument)
{
	request->operation = operation;
	request->argument = argument;
	request->result = 0;
	__asm__ volatile("add x17, %0, #181\n\t.inst %c1"
			 :
			 : "r"(request), "i"(BOARD_REQUEST_INSTRUCTION)
			 : "x17", "memory");
	return request->result;
}

static inline uint64_t board_tell(enum board_operation operation, uint64_t argument)
{
	struct board_request request;

	return board_ask(&request, operation, argument);
}

/* Each start discards the thread's previous record. They are macros so that they add no branch. */
#define board_truth_start() BOARD_MARK(BOARD_MARK_RECORD)
/* Also keeps the faults and interrupts after which the thread went on undisturbed. */
#define board_truth_start_with_exceptions() BOARD_MARK(BOARD_MARK_RECORD_EXCEPTIONS)
/* Keeps the counts alone, for regions of any length. */
#define board_truth_start_counting() BOARD_MARK(BOARD_MARK_COUNT)
#define board_truth_stop() BOARD_MARK(BOARD_MARK_STOP)

static inline bool board_present(void)
{
	return board_tell(BOARD_IDENTIFY, 0);
}

/* The counts between the calling thread's last start and stop. */
static inline struct board_counts board_truth_counts(void)
{
	struct board_request request;

	memset(&request.counts, 0, sizeof(request.counts));
	board_ask(&request, BOARD_GET_COUNTS, 0);
	return request.counts;
}

/* Takes the next entries of the calling thread's stopped record. Returns 0 at its end. */
static inline size_t board_truth_read(struct board_branch *branches, size_t capacity)
{
	struct board_request request;
	size_t total = 0;

	for (size_t count; (count = board_ask(&request, BOARD_READ_BRANCHES, capacity - total));) {
		memcpy(branches + total, request.branches, count * sizeof(*branches));
		total += count;
	}
	return total;
}

/* The next three act on the whole board, from each tracer's next start to the command's end. */

static inline void board_set_seed(uint32_t seed)
{
	board_tell(BOARD_SET_SEED, seed);
}

static inline void board_set_edges(enum board_edges edges)
{
	board_tell(BOARD_SET_EDGES, edges);
}

/* Each tracer's FIFO overflows after every so many traced branches, or with 0 never. */
static inline void board_set_overflow(uint32_t branches)
{
	board_tell(BOARD_SET_OVERFLOW, branches);
}

/* The next ETR that writes to memory gets an error: it sets MemErr and stops. */
static inline void board_fail_etr_write(void)
{
	board_tell(BOARD_FAIL_ETR_WRITE, 0);
}

#endif
#endif
