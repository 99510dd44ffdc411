/* The A64 instructions that have atoms (Arm ARM, "Instruction and exception classification"). */
#include "decode/isa.h"

static struct instruction classify_register_branch(uint32_t word)
{
	/* The bits that choose pointer authentication lie outside this field. */
	switch (bits(word, 23, 21)) {
	case 0:
		return branch_to_register(CSTRACE_INDIRECT_JUMP);
	case 1:
		return branch_to_register(CSTRACE_INDIRECT_CALL);
	case 2:
		return branch_to_register(CSTRACE_RETURN);
	case 4: /* ERET */
	case 7: /* TEXIT */
		return branch_to_register(CSTRACE_EXCEPTION_RETURN);
	default:
		return not_a_branch(INSTRUCTION_PLAIN);
	}
}

static struct instruction branch_by(uint32_t word, unsigned high, unsigned low, uint64_t location,
				    enum cstrace_kind kind)
{
	return branch_to(location + 4 * (int64_t)signed_bits(word, high, low), kind);
}

struct instruction classify_a64(uint32_t word, uint64_t location)
{
	if ((word & 0xff000000) == 0x54000000 || /* B.cond, BC.cond */
	    (word & 0x7e000000) == 0x34000000)	 /* CBZ, CBNZ */
		return branch_by(word, 23, 5, location, CSTRACE_CONDITIONAL);
	if ((word & 0x7c000000) == 0x14000000) /* B, BL */
		return branch_by(word, 25, 0, location,
				 bit(word, 31) ? CSTRACE_CALL : CSTRACE_JUMP);
	if ((word & 0x7e000000) == 0x36000000) /* TBZ, TBNZ */
		return branch_by(word, 18, 5, location, CSTRACE_CONDITIONAL);
	if ((word & 0xfe000000) == 0xd6000000)
		return classify_register_branch(word);
	if ((word & 0x7e000000) == 0x74000000) /* CB<cc>, CBB<cc>, CBH<cc> */
		return branch_by(word, 13, 5, location, CSTRACE_CONDITIONAL);
	if ((word & 0xffc0001f) == 0x5500001f) /* RETAASPPC, RETABSPPC */
		return branch_to_register(CSTRACE_RETURN);
	if ((word & 0xfffff0ff) == 0xd50330df || /* ISB */
	    (word & 0xffffffe0) == 0xd5233060)	 /* TSTART */
		return not_a_branch(INSTRUCTION_SYNC);
	if ((word & 0xffffffdf) == 0xd503205f || /* WFE, WFI */
	    (word & 0xffffffc0) == 0xd5031000)	 /* WFET, WFIT */
		return not_a_branch(INSTRUCTION_WAIT);
	if (bits(word, 31, 16) == 0) /* UDF, and so any image of zeros */
		return not_a_branch(INSTRUCTION_UNDEFINED);
	return not_a_branch(INSTRUCTION_PLAIN);
}
