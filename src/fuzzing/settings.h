/* What the environment asks of an adapter, and how an adapter answers. */
#ifndef FUZZING_SETTINGS_H
#define FUZZING_SETTINGS_H

#include <cstrace.h>

#define MODULES_VARIABLE "CSTRACE_FUZZ_MODULES"

enum {
	/* The exit status of cstrace_fuzz_die(). No fuzzer or sanitizer gives it a meaning. */
	ADAPTER_FAILED = 125
};

/* False if the user has switched tracing off. */
bool cstrace_fuzz_wants_coverage(void);

void cstrace_fuzz_filter_modules(struct cstrace *tracer);

size_t cstrace_fuzz_counter_count(void);

size_t cstrace_fuzz_number(const char *variable, size_t usual, size_t least, size_t most);

void cstrace_fuzz_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Exits without the exit handlers, where libFuzzer would blame the input. */
_Noreturn void cstrace_fuzz_die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sends both kinds of message to this descriptor, not to standard error. */
void cstrace_fuzz_report_to(int fd);

#endif
