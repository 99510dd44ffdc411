/* The registers that describe a set of features, and the parts of a sample. */
#include "sample.h"

#include <stdlib.h>
#include <string.h>

static uint32_t flag(bool wanted, unsigned position)
{
	return (uint32_t)wanted << position;
}

/* An ETMv4.4 or ETE 1.1 with 64-bit timestamps, 32-bit IDs and a 20-bit cycle counter. */
static void set_etm4_registers(struct cstrace_unit *unit, const struct features *features)
{
	bool ete = features->protocol == CSTRACE_ETE;

	unit->trcidr0 = 0x08018ea1 | flag(!features->commits_in_cycles, 29);
	unit->trcidr1 = ete ? 0x4100fff0 : 0x4100f443;
	unit->trcidr2 = 0x10001088 | flag(features->wait_atoms, 31);
	unit->trcidr8 = features->speculation;
	unit->trcdevarch = ete ? 0x47715a13 : 0x47744a13;
	unit->trcconfigr = 1 | flag(features->broadcast, 3) | flag(features->cycles, 4) |
			   flag(features->context_ids, 6) | flag(features->vmids, 7) |
			   flag(features->conditions, 8) | flag(features->timestamps, 11) |
			   flag(features->return_stack, 12) | flag(features->q_elements, 13) |
			   flag(features->q_elements, 14);
}

/* A Cortex-A7's ETMv3.5 or a Cortex-A15's PTM, with 64-bit binary timestamps. */
static void set_etm3_registers(struct cstrace_unit *unit, const struct features *features)
{
	bool ptm = features->protocol == CSTRACE_PTM;

	unit->etmidr = ptm ? 0x411cf312 : 0x410cf250 | flag(features->alternative_addresses, 20);
	unit->etmccer = ptm ? 0x34c01ac2 | flag(features->barrier_atoms, 24) : 0x344008f2;
	unit->etmcr = flag(features->broadcast, 8) | flag(features->cycles, 12) |
		      flag(features->context_ids, 14) | flag(features->context_ids, 15) |
		      flag(features->timestamps, 28) | flag(features->return_stack, 29) |
		      flag(features->vmids, 30);
}

struct cstrace_unit unit_with(const struct features *features)
{
	struct cstrace_unit unit = {
		.protocol = features->protocol,
		.trace_id = SAMPLE_TRACE_ID,
		.m_profile = features->m_profile,
	};

	if (has_etm4_packets(features))
		set_etm4_registers(&unit, features);
	else
		set_etm3_registers(&unit, features);
	return unit;
}

byte_list *sample_code_at(struct sample *sample, uint64_t address)
{
	if (!sample->code.count ||
	    LAST(sample->code).address + LAST(sample->code).bytes.count != address)
		MUST_APPEND(sample->code, (struct code_segment){.address = address});
	return &LAST(sample->code).bytes;
}

struct recording *sample_add_recording(struct sample *sample)
{
	struct recording recording = {0};

	if (sample->recordings.count) {
		recording.lane = LAST(sample->recordings).lane;
		recording.cpu = LAST(sample->recordings).cpu;
	}
	MUST_APPEND(sample->recordings, recording);
	return &LAST(sample->recordings);
}

size_t sample_read_code(void *context, uint64_t address, void *buffer, size_t size)
{
	const struct sample *sample = context;

	for (size_t i = 0; i < sample->code.count; i++) {
		const struct code_segment *segment = &sample->code.items[i];
		uint64_t offset = address - segment->address;

		if (offset < segment->bytes.count) {
			size = MIN(size, segment->bytes.count - offset);
			memcpy(buffer, segment->bytes.items + offset, size);
			return size;
		}
	}
	return 0;
}

void sample_free(struct sample *sample)
{
	for (size_t i = 0; i < sample->code.count; i++)
		free(sample->code.items[i].bytes.items);
	for (size_t i = 0; i < sample->recordings.count; i++)
		free(sample->recordings.items[i].bytes.items);
	free(sample->code.items);
	free(sample->recordings.items);
}
