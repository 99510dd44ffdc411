/* Tracing the running program. Capture needs arm64 Linux with CoreSight. */
#ifndef CSTRACE_TRACER_H
#define CSTRACE_TRACER_H

#include <cstrace/trace.h>

/* Calls that end a region bypass the PLT where the compiler allows, or it would be traced. */
#if __has_attribute(noplt)
#define CSTRACE_DIRECT_API CSTRACE_API __attribute__((noplt))
#else
#define CSTRACE_DIRECT_API CSTRACE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Filters, options and the cache of decoded code. Threads may share a tracer. After a fork the
 * child may go on using it, and is in no region. */
struct cstrace;

enum cstrace_flag {
	/* What the hardware adds to the trace, or leaves out. */
	CSTRACE_TIMESTAMPS = 1 << 0,
	CSTRACE_CYCLE_COUNTS = 1 << 1,
	CSTRACE_RETURN_STACK = 1 << 2,	   /* omits the targets of predicted returns */
	CSTRACE_BRANCH_BROADCAST = 1 << 3, /* gives the targets of direct branches too */
	/* The sink is an ETR without a formatter, which the kernel does not report. */
	CSTRACE_RAW_SINK = 1 << 4,

	/* A region covers every thread of the process, present and future. */
	CSTRACE_ALL_THREADS = 1 << 5,
	/* Allows CSTRACE_ALL_THREADS on a stock shared sink, by moving the threads to one CPU for
	 * the length of each region. */
	CSTRACE_ALLOW_ONE_CPU = 1 << 6,

	/* A region keeps only its newest `buffer_size` bytes. See cstrace_snapshot(). */
	CSTRACE_FLIGHT_RECORDER = 1 << 7,
	/* cstrace_begin() fails at once if another region has the shared sink. */
	CSTRACE_NO_WAIT = 1 << 8,
};

/* Zero gives each field's default. */
struct cstrace_options {
	size_t size;	    /* sizeof(struct cstrace_options) */
	uint32_t flags;	    /* enum cstrace_flag */
	uint32_t wait_ms;   /* for a turn on a shared sink; default 10 s */
	const char *sink;   /* such as "tmc_etr0"; default: the best one */
	size_t buffer_size; /* of each ring, rounded up to a power of two; default: what fits */
	size_t trace_limit; /* bytes that a trace may hold, past which is a gap; default 1 GiB */
};

/* `options` may be NULL.
 * -ENODEV: there is no usable CoreSight. -EACCES, -EPERM: the process may not use it.
 * -ENOTSUP: the hardware cannot do what an option asks. */
CSTRACE_API int cstrace_open(struct cstrace **tracer, const struct cstrace_options *options);

/* Cancels the tracer's open regions. Its traces stay valid. Accepts NULL. */
CSTRACE_API void cstrace_close(struct cstrace *tracer);

/* Filters add up, and apply from the next region on. With none, all user code is traced.
 * A function's name covers its clones and aliases, but not its callees. A module is the program
 * or a loaded library. Names are looked up again after dlopen() and dlclose(). */
CSTRACE_API int cstrace_filter_function(struct cstrace *tracer, const char *name);
CSTRACE_API int cstrace_filter_module(struct cstrace *tracer, const char *name);
CSTRACE_API int cstrace_filter_range(struct cstrace *tracer, const void *start, size_t size);
CSTRACE_API void cstrace_clear_filters(struct cstrace *tracer);

/* Copies code that the program generated or rewrote. Call it after each change and before the new
 * code runs, inside a region or not. Earlier trace is still decoded against the earlier code. */
CSTRACE_API int cstrace_add_code(struct cstrace *tracer, const void *start, size_t size,
				 const char *name);

/* Does the set-up that the calling thread's first region would otherwise do. */
CSTRACE_API int cstrace_prepare(struct cstrace *tracer);

/* Starts a region on the calling thread.
 * -EALREADY: it is in one. -EBUSY: no turn on the shared sink came in time. */
CSTRACE_API int cstrace_begin(struct cstrace *tracer);

/* Ends the calling thread's region. The caller frees `*trace`, which is NULL on failure. `trace`
 * itself may be NULL, as it must be for a followed region.
 * -EINVAL: the thread is in no region of this tracer. */
CSTRACE_DIRECT_API int cstrace_end(struct cstrace *tracer, struct cstrace_trace **trace);

/* Traces `function(argument)` and nothing else, where no compiler can inline or move it. If the
 * function leaves by longjmp or an exception, the region stays open. */
CSTRACE_API int cstrace_call(struct cstrace *tracer, void (*function)(void *), void *argument,
			     struct cstrace_trace **trace);

/* Abandons the calling thread's region of this tracer, if it is in one. */
CSTRACE_API void cstrace_cancel(struct cstrace *tracer);

/* Gives the trace of the calling thread's next region in advance, for another thread to read or
 * save while the region runs. Reads wait for more trace until the region ends. Bytes are freed
 * once read, so the region can be of any length. */
CSTRACE_API int cstrace_follow(struct cstrace *tracer, struct cstrace_trace **trace);

/* Copies what a flight recorder holds, while it goes on recording. The region is the calling
 * thread's, or else the tracer's only open one. */
CSTRACE_API int cstrace_snapshot(struct cstrace *tracer, struct cstrace_trace **trace);

/* cstrace_end() for the handler of a fatal signal. It is async-signal-safe, and so leaves
 * cstrace_error() alone. Reading the trace is not: it may allocate.
 * -ETIMEDOUT: the crash has blocked the library's helper thread. */
CSTRACE_DIRECT_API int cstrace_end_in_handler(struct cstrace *tracer, struct cstrace_trace **trace);

/* Ends the region likewise, and writes the thread's last `count` branches to `fd` as text. It is
 * async-signal-safe. */
CSTRACE_DIRECT_API int cstrace_write_last_branches(struct cstrace *tracer, int fd, size_t count);

/* Installs handlers for SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP and SIGABRT that do the above and
 * then pass the signal on, until the tracer is closed. -EBUSY: another tracer has them. */
CSTRACE_API int cstrace_report_crashes(struct cstrace *tracer, int fd, size_t count);

/* Describes the CoreSight hardware, and each obstacle to tracing with its remedy, in text that the
 * caller frees. `root` is NULL for this machine, or a folder with copies of another's /sys and
 * /proc/sys. Returns how many obstacles there are. */
CSTRACE_API int cstrace_diagnose(const char *root, char **report);

#ifdef __cplusplus
}
#endif

#endif
