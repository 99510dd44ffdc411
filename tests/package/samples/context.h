/* The headers, and the variables of a particular type, that a fragment may take for granted. */
#ifdef __cplusplus
#include <iostream>

/* GoogleTest's, as far as a compiler cares. */
#define ASSERT_EQ(a, b) ((a) == (b) ? std::cout : std::cerr)
#define EXPECT_EQ ASSERT_EQ
#endif

#include <cstrace/cmocka.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "truth.h"

extern struct cstrace *tracer;
extern struct cstrace_trace *trace;
extern struct cstrace_profile *profile;
extern struct cstrace_path *path;
extern struct cstrace_branch batch[256];
extern struct board_branch *branches;
extern size_t capacity, size;
extern int error, attempts;
extern pthread_t thread;
