/* The sentence for each cause of a gap. */
#include "trace_mapping.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 1, 2))) static const char *sentence(const char *format, ...)
{
	static _Thread_local char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	return text;
}

static const struct image *image_at(struct cstrace_trace *trace, uint64_t address)
{
	const struct mapping *mapping = trace ? trace_mapping_at(trace, address) : NULL;

	return mapping ? mapping->image : NULL;
}

static const char *explain_missing_code(struct cstrace_trace *trace, uint64_t address)
{
	const struct image *image = image_at(trace, address);

	if (image && image_problem(image))
		return sentence("no code at %#" PRIx64 ": %s", address, image_problem(image));
	if (image)
		return sentence("no code at %#" PRIx64 ": it lies past the end of %s", address,
				image_name(image));
	return sentence("no code at %#" PRIx64
			": no image covers it; supply the binary, or register generated code",
			address);
}

static const char *explain_wrong_code(struct cstrace_trace *trace, uint64_t address)
{
	const struct image *image = image_at(trace, address);

	return sentence("the image%s%s does not match the trace at %#" PRIx64
			"; supply the code that ran, as it was at the time",
			image ? " of " : "", image ? image_name(image) : "", address);
}

const char *cstrace_explain_gap(struct cstrace_trace *trace, const struct cstrace_branch *gap)
{
	if (gap->kind != CSTRACE_GAP)
		return "the record is not a gap";

	const char *from_source =
		trace && trace->source->explain ? trace->source->explain(trace, gap) : NULL;

	if (from_source)
		return from_source;
	switch (gap->detail) {
	case CSTRACE_GAP_BUFFER_FULL:
		return "the trace buffer filled before it was emptied; use a larger buffer or "
		       "narrower filters";
	case CSTRACE_GAP_FIFO_OVERFLOW:
		return "the tracer's FIFO overflowed; use narrower filters, or turn off "
		       "timestamps, cycle counts and branch broadcast";
	case CSTRACE_GAP_SINK_BUSY:
		return "the sink was busy; stop the other perf or sysfs session that holds it";
	case CSTRACE_GAP_UNTRACED_CPU:
		return "the thread ran on a CPU that cannot be traced; keep it on the CPUs that "
		       "`cstrace doctor` lists as working";
	case CSTRACE_GAP_RECORDS_LOST:
		return "the kernel dropped records that describe the trace; use a larger buffer";
	case CSTRACE_GAP_CUT_SHORT:
		return "the trace is cut short";
	case CSTRACE_GAP_NO_CODE:
		return explain_missing_code(trace, gap->to);
	case CSTRACE_GAP_WRONG_CODE:
		return explain_wrong_code(trace, gap->to);
	case CSTRACE_GAP_NO_SYNC:
		if (!gap->to)
			return "branches came before any address to follow them from";
		return sentence("no sync in %" PRIu64 " bytes; the buffer wrapped, or its "
				"framing or protocol is not as given",
				gap->to);
	case CSTRACE_GAP_BAD_PACKET:
		return sentence("bad packet at offset %" PRIu64 " of a trace unit's output; "
				"the trace is damaged, or the registers given are not that unit's",
				gap->to);
	case CSTRACE_GAP_UNKNOWN_ID:
		return sentence(
			"found trace ID %#" PRIx64 ", but no unit with that ID is given for this "
			"buffer; check the units' registers, and in a snapshot, [source_buffers]",
			gap->to);
	case CSTRACE_GAP_PATH_UNKNOWN:
		return sentence("a Q element gives no path for %" PRIu64
				" instructions; turn Q elements off in TRCCONFIGR",
				gap->to);
	case CSTRACE_GAP_DAMAGED_FILE:
		return sentence("the file is damaged at offset %" PRIu64, gap->to);
	default:
		return "trace is missing";
	}
}
