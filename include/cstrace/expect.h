/* Expectations on the path that code took, for any test framework. cstrace/cmocka.h wraps them.
 *
 * Each returns 0 only if it is certain to hold, and otherwise leaves the reason in cstrace_error():
 * -EDOM: it does not hold.
 * -ENODATA: code outside the filters, or an inlined copy, could change the answer.
 * -ENOENT, -ENOTUNIQ: a name is unknown or ambiguous. Names are those of cstrace_filter_function().
 */
#ifndef CSTRACE_EXPECT_H
#define CSTRACE_EXPECT_H

#include <cstrace/trace.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A whole trace, and what a test has waived in it. */
struct cstrace_path;

/* The path reads `trace`, which must outlive it. If `function` is not NULL, the path is the call
 * that the region made to it through a pointer, as cstrace_call() does, and nothing around that.
 * -EOVERFLOW: trace was lost, and running the region again may help.
 * -EIO: the trace has a gap of another kind.
 * -ENODATA: the function, or the filtered code, never ran. */
CSTRACE_API int cstrace_path_open(struct cstrace_path **path, struct cstrace_trace *trace,
				  void (*function)(void));
CSTRACE_API void cstrace_path_close(struct cstrace_path *path); /* accepts NULL */

/* Takes a function on trust: calls to it still count, but what it does, and copies of it that were
 * inlined, do not. The name may also be one of the two below. */
CSTRACE_API int cstrace_waive(struct cstrace_path *path, const char *function);

#define CSTRACE_UNTRACED_CALLER "[caller]" /* the region's own code, outside the filters */
#define CSTRACE_ANY_INLINING "[inlined]"   /* whatever was or may have been inlined */

/* A function is called when its entry is reached: directly, by a tail call or through the PLT. */
CSTRACE_API int cstrace_expect_called(struct cstrace_path *path, const char *function);
CSTRACE_API int cstrace_expect_never_called(struct cstrace_path *path, const char *function);
CSTRACE_API int cstrace_expect_called_times(struct cstrace_path *path, const char *function,
					    uint64_t times);

/* The calls to these functions came in this order and no other. A call may repeat the one before
 * it. The list ends with NULL. */
CSTRACE_API int cstrace_expect_order(struct cstrace_path *path, const char *const functions[]);

/* `branch` is "FILE:LINE", for every conditional branch of that line, or "FUNCTION+0xOFFSET". It
 * must have run. Taken means that the instruction jumped, which the compiler may have made the
 * opposite of the source's condition. */
CSTRACE_API int cstrace_expect_always_taken(struct cstrace_path *path, const char *branch);
CSTRACE_API int cstrace_expect_never_taken(struct cstrace_path *path, const char *branch);

CSTRACE_API int cstrace_expect_instructions_at_most(struct cstrace_path *path, uint64_t limit);

/* No other function ran. The list ends with NULL. */
CSTRACE_API int cstrace_expect_within(struct cstrace_path *path, const char *const functions[]);

/* The same instructions ran in the same order. That says nothing of data addresses, or of
 * instructions whose time depends on their operands. Each path keeps its own waivers. */
CSTRACE_API int cstrace_expect_same_path(struct cstrace_path *first, struct cstrace_path *second);

#ifdef __cplusplus
}
#endif

#endif
