/* What a fragment of C in the manual may use without declaring it. */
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
extern void *input;
