/* The public face of symbols and source lines. */
#include "image/symbols.h"
#include "image/lines.h"
#include "trace_mapping.h"

#include <cstrace/symbols.h>

bool cstrace_symbolise(struct cstrace_trace *trace, uint64_t address, struct cstrace_symbol *symbol)
{
	return mapping_symbolise(trace_mapping_at(trace, address), address, symbol);
}

bool cstrace_source_line(struct cstrace_trace *trace, uint64_t address, struct cstrace_line *line)
{
	const struct mapping *mapping = trace_mapping_at(trace, address);

	*line = (struct cstrace_line){.file = UNKNOWN_NAME};
	return mapping && image_line(mapping->image, mapping_offset(mapping, address), line);
}
