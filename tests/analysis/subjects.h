/* Code for the tests on the board to trace. Each function stays as it is written, except where its
 * comment says otherwise. */
#ifndef TESTS_ANALYSIS_SUBJECTS_H
#define TESTS_ANALYSIS_SUBJECTS_H

#ifdef __cplusplus
extern "C" {
#endif

void leaf(void);
void never_runs(void);

/* Calls lock(), then store() `times` times, then unlock() as a tail call. */
void locked_stores(int times);
void store_too_early(void);

/* Calls malloc() and free() through the PLT. */
void allocates(void);
/* Is the only caller of its function in libc, so its first call is bound lazily. */
void binds_lazily(void);
void copies(void);

/* sometimes_inlined() is inlined into the first, and called by the second. */
void has_inlined_copy(void);
void calls_out_of_line(void);
void calls_has_inlined_copy(void);

/* Has one conditional branch, which is taken if `value` is 0. */
int branches(int value);
extern const int branch_line;
void branches_both_ways(void);

/* Calls one of two functions of the same length through a pointer. */
void dispatches(int which);

void nested_loops(int outer, int inner);
int recurses(int depth);

/* Each goes some calls deep, comes back by the means in its name, and calls leaf(). */
void by_longjmp(void);
void by_longjmp_past_recursion(int depth);
void by_signal(void);
void by_siglongjmp(void);
void by_exception(void);
void by_callback(void);
void by_coroutine(void);

/* Two functions that tail-call each other `times` times. */
void ping(int times);

/* The first of 2,000 functions that each tail-call the next. All have one instruction. */
void rung_0(void);

#ifdef __cplusplus
}
#endif

#endif
