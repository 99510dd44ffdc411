/* Finds the code at an address of a trace. */
#ifndef TRACE_MAPPING_H
#define TRACE_MAPPING_H

#include "decode/source.h"

/* The mapping that holds the address in the trace's present program, or NULL. */
static inline const struct mapping *trace_mapping_at(struct cstrace_trace *trace, uint64_t address)
{
	const struct program *program = trace_program(trace);

	return program ? space_find(program_space(program), address) : NULL;
}

#endif
