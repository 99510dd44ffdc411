/* The options of cstrace_open(), written in place. */
#ifndef TESTS_COMMON_TRACER_OPTIONS_H
#define TESTS_COMMON_TRACER_OPTIONS_H

#include <cstrace.h>

#define OPTIONS(...)                                                                               \
	(&(struct cstrace_options){.size = sizeof(struct cstrace_options), __VA_ARGS__})

#endif
