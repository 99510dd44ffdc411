/* The calling thread's last failure. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>

/* The arguments may include cstrace_error(), to add to the sentence of a callee. */
__attribute__((cold, format(printf, 1, 2))) void set_error(const char *format, ...);

/* Records the sentence for cstrace_error(), and gives -code. A macro, so that compilers and
 * analysers see the result. `code` is read after the sentence is made, which preserves errno. */
#define fail(code, ...) (set_error(__VA_ARGS__), -(code))

#define fail_no_memory() fail(ENOMEM, "out of memory")

#endif
