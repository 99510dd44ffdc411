/* What a trace unit's registers say about its trace. */
#ifndef DECODE_UNIT_H
#define DECODE_UNIT_H

#include "decode/isa.h"
#include "decode/source.h"

static inline bool is_etm4(const struct cstrace_unit *unit)
{
	return unit->protocol == CSTRACE_ETMV4 || unit->protocol == CSTRACE_ETE;
}

static inline uint32_t unit_speculation_depth(const struct cstrace_unit *unit)
{
	/* An ETMv3 exception can cancel the instruction before it. */
	return is_etm4(unit) ? unit->trcidr8 : unit->protocol == CSTRACE_ETMV3;
}

static inline bool unit_has_return_stack(const struct cstrace_unit *unit)
{
	return is_etm4(unit) ? bit(unit->trcconfigr, 12)
			     : unit->protocol == CSTRACE_PTM && bit(unit->etmcr, 29);
}

static inline bool unit_has_timestamps(const struct cstrace_unit *unit)
{
	return is_etm4(unit) ? bit(unit->trcconfigr, 11) : bit(unit->etmcr, 28);
}

static inline instruction_types unit_atom_types(const struct cstrace_unit *unit)
{
	bool waits = is_etm4(unit) && bit(unit->trcidr2, 31); /* WFXMODE */
	bool barriers = unit->protocol == CSTRACE_PTM && bit(unit->etmccer, 24);

	return 1 << INSTRUCTION_DIRECT | 1 << INSTRUCTION_INDIRECT | 1 << INSTRUCTION_SYNC |
	       waits << INSTRUCTION_WAIT | barriers << INSTRUCTION_BARRIER;
}

/* Until the trace gives a context. */
static inline bool unit_is_aarch64(const struct cstrace_unit *unit)
{
	return is_etm4(unit) && !unit->m_profile && bits(unit->trcidr2, 4, 0) != 4; /* IASIZE */
}

#endif
