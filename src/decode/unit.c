#include "decode/unit.h"

#include "base/error.h"
#include "decode/frames.h"

static bool traces_data(const struct cstrace_unit *unit)
{
	if (is_etm4(unit)) /* INSTP0; DA and DV */
		return bits(unit->trcconfigr, 2, 1) || bits(unit->trcconfigr, 17, 16);
	return unit->protocol == CSTRACE_ETMV3 && (bits(unit->etmcr, 3, 2) || bit(unit->etmcr, 20));
}

int unit_check(const struct cstrace_unit *unit)
{
	if (unit->protocol < CSTRACE_ETMV4 || unit->protocol > CSTRACE_PTM)
		return fail(EINVAL, "trace protocol %u is not ETMv4, ETE, ETMv3 or PTM",
			    unit->protocol);
	if (unit->trace_id >= TRACE_IDS)
		return fail(EINVAL, "trace ID %#x does not fit in 7 bits", unit->trace_id);
	if (traces_data(unit))
		return fail(ENOTSUP,
			    "trace ID %#x is set to data trace (%s %#x), which libcstrace does not "
			    "decode; record instruction trace alone",
			    unit->trace_id, is_etm4(unit) ? "TRCCONFIGR" : "ETMCR",
			    is_etm4(unit) ? unit->trcconfigr : unit->etmcr);
	if (is_etm4(unit) && (bits(unit->trcidr2, 9, 5) > 4 || bits(unit->trcidr2, 14, 10) > 4))
		return fail(EINVAL,
			    "TRCIDR2 of trace ID %#x is %#x, which gives IDs of more than 4 bytes; "
			    "the CPU may have been offline when its registers were read",
			    unit->trace_id, unit->trcidr2);
	return 0;
}
