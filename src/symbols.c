/* The public face of symbols and source lines. */
#include "image/symbols.h"
#include "decode/source.h"
#include "image/lines.h"

#include <cstrace/symbols.h>

static const struct mapping *find_mapping(struct cstrace_trace *trace, uint64_t address)
{
	const struct program *program = trace_program(trace);

	return program ? space_find(program_space(program), address) : NULL;
}

bool cstrace_symbolise(struct cstrace_trace *trace, uint64_t address, struct cstrace_symbol *symbol)
{
	return mapping_symbolise(find_mapping(trace, address), address, symbol);
}

bool cstrace_source_line(struct cstrace_trace *trace, uint64_t address, struct cstrace_line *line)
{
	const struct mapping *mapping = find_mapping(trace, address);

	*line = (struct cstrace_line){.file = UNKNOWN_NAME};
	return mapping && image_line(mapping->image, mapping_offset(mapping, address), line);
}
