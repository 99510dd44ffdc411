/* Times a binding beside C, in one process and in turns. */
#ifndef BENCH_COMPARE_H
#define BENCH_COMPARE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `count_instructions` reads the binding's own trace of the same file from start to end. */
void compare_with_c(const char *name, const char *path, const char *symfs,
		    uint64_t (*count_instructions)(void));

#ifdef __cplusplus
}
#endif

#endif
