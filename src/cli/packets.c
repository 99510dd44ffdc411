/* Lists the packets that the parser sees, and the elements that each gives. */
#include "cli/packets.h"

#include "base/error.h"
#include "cli/command.h"
#include "decode/lane.h"

#include <inttypes.h>
#include <stdlib.h>

struct listing {
	FILE *out;
	struct lane lane;
};

static void print_context(FILE *out, const struct element *element)
{
	struct context context = element_context(element);

	fprintf(out, " EL%u %s %s", context.exception_level,
		context.secure ? "secure" : "non-secure",
		element->detail & CONTEXT_AARCH64 ? "AArch64" : "AArch32");
	if (context.has_context_id)
		fprintf(out, " context-id=%" PRIu32, context.context_id);
	if (context.has_vmid)
		fprintf(out, " vmid=%" PRIu32, context.vmid);
}

static void print_address(FILE *out, const char *label, uint64_t address)
{
	fprintf(out, " %s0x%" PRIx64 "%s", label, address & ~(uint64_t)1,
		address & 1 ? " T32" : "");
}

static void print_element(FILE *out, const struct element *element)
{
	if (element->atoms != NO_ATOMS)
		fputc(' ', out);
	for (uint64_t atoms = element->atoms; atoms != NO_ATOMS; atoms >>= 1)
		fputc(atoms & 1 ? 'E' : 'N', out);

	switch (element->kind) {
	case ELEMENT_ADDRESS:
	case ELEMENT_SOURCE_ADDRESS:
	case ELEMENT_RAN_THROUGH:
		print_address(out, "", element->value);
		break;
	case ELEMENT_TIME:
		fprintf(out, " time=%" PRIu64, element->value);
		break;
	case ELEMENT_CYCLES:
		fprintf(out, " cycles=%" PRIu64, element->value);
		break;
	case ELEMENT_CONTEXT:
		print_context(out, element);
		break;
	case ELEMENT_EXCEPTION:
	case ELEMENT_EXCEPTION_HERE:
		fprintf(out, " exception=%#x", element->detail);
		if (element->kind == ELEMENT_EXCEPTION)
			print_address(out, "returns-to=", element->value);
		break;
	case ELEMENT_COUNTED:
		fprintf(out, " instructions=%" PRIu32, element->count);
		print_address(out, "next=", element->value);
		break;
	case ELEMENT_STEPS:
		for (uint32_t i = 0; i < element->count; i++)
			fputs(element->detail ? " E" : " N", out);
		break;
	default:
		break;
	}
}

static void print_packet(void *observer, const struct packet *packet)
{
	enum {
		BYTES_COLUMN = 26
	};
	struct listing *listing = observer;
	FILE *out = listing->out;
	int width = 0;

	fprintf(out, "%2" PRIx32 " %10" PRIu64 "  ", listing->lane.parser.unit->trace_id,
		packet->offset);
	if (!packet->bytes)
		width = fprintf(out, "(%zu bytes)", packet->size);
	for (size_t i = 0; packet->bytes && i < packet->size; i++)
		width += fprintf(out, "%02x ", packet->bytes[i]);
	fprintf(out, "%*s %s", MAX(BYTES_COLUMN - width, 0), "", packet->name);
	for (const struct element *element = packet->elements; element < packet->elements_end;
	     element++)
		print_element(out, element);
	fputc('\n', out);
}

/* Takes the elements that are ready, and returns how many are gaps. */
static int report_gaps(struct cstrace_trace *trace, struct queue *queue)
{
	int gaps = 0;

	for (; queue->next < queue->ready; queue->next++) {
		struct cstrace_branch gap = {.kind = CSTRACE_GAP,
					     .detail = queue->next->detail,
					     .to = queue->next->value};

		if (queue->next->kind != ELEMENT_GAP)
			continue;
		complain("gap: %s", cstrace_explain_gap(trace, &gap));
		gaps++;
	}
	return gaps;
}

int print_packets(struct cstrace_trace *trace, FILE *out)
{
	struct listing *listing = malloc(sizeof *listing);
	int gaps = 0, result = 0;

	if (!listing)
		return fail_no_memory();
	listing->out = out;
	for (size_t index = 0; index < trace->lanes && !result; index++) {
		lane_init(&listing->lane, trace, index);
		listing->lane.parser.observe = print_packet;
		listing->lane.parser.observer = listing;
		while (!ferror(out) && (result = lane_fill(&listing->lane)) > 0)
			gaps += report_gaps(trace, &listing->lane.parser.queue);
	}
	free(listing);
	return result < 0 ? result : gaps;
}
