/* Code to trace. */
#ifndef TESTS_BOARD_WORKLOAD_H
#define TESTS_BOARD_WORKLOAD_H

void sort_numbers(void);
/* Each of its indirect calls to far_away() faults at the target. */
void call_unmapped_code(void);
/* Calls every_kind(), then store_to(), which faults. */
void touch_new_page(void);
/* Loops, recursion, callbacks from libc, a longjmp, a sleep, faults, traps and signals. */
void varied_work(void);
/* The same on CPU 0, then on CPU 1. */
void migrating_work(void);

/* The bounds of a part of that code, which calls and is called by the rest. */
extern const char __start_inner_work[], __stop_inner_work[];

#endif
