/* From addresses to functions and source lines. */
#ifndef CSTRACE_SYMBOLS_H
#define CSTRACE_SYMBOLS_H

#include <cstrace/trace.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The strings are never NULL, and last as long as the trace. They are the binary's own bytes, so
 * escape them as the place where they go requires. */
struct cstrace_symbol {
	const char *function;	  /* demangled; "[unknown]" if no symbol holds the address */
	const char *linkage_name; /* the same, as the linker spells it */
	const char *module;	  /* its path; "[unknown]" if no module holds the address */
	uint64_t offset;	  /* from the function's start; without one, `link_address` */
	uint64_t size;		  /* of the function; 0 if there is none */
	uint64_t link_address;	  /* the address as objdump and addr2line know it */
};

struct cstrace_line {
	const char *file; /* lasts as long as the trace */
	uint32_t line;
	uint32_t column; /* 0 if unknown */
};

/* Describes an address in the address space of the records last read. Always fills `symbol`, and
 * returns whether a function holds the address. */
CSTRACE_API bool cstrace_symbolise(struct cstrace_trace *trace, uint64_t address,
				   struct cstrace_symbol *symbol);

/* Finds the source line of such an address. Without debug information for it, returns false and
 * gives line 0 of "[unknown]". */
CSTRACE_API bool cstrace_source_line(struct cstrace_trace *trace, uint64_t address,
				     struct cstrace_line *line);

#ifdef __cplusplus
}
#endif

#endif
