/* The A32 instructions that have atoms. */
#include "decode/isa.h"

enum {
	SP = 13,
	LR = 14,
	PC = 15,
	ALWAYS = 0xe,
	NO_CONDITION = 0xf,
	PC_READS_AHEAD = 8
};

static uint64_t immediate_target(uint32_t word, uint64_t location)
{
	return location_plus(location, PC_READS_AHEAD + 4 * (int64_t)signed_bits(word, 23, 0));
}

static struct instruction classify_unconditional(uint32_t word, uint64_t location)
{
	if (bits(word, 27, 25) == 5) { /* BLX to T32 */
		uint64_t target = address_of(immediate_target(word, location)) + 2 * bit(word, 24);

		return branch_to(target | LOCATION_T32, CSTRACE_CALL);
	}
	if ((word & 0x0e500000) == 0x08100000) /* RFE */
		return branch_to_register(CSTRACE_EXCEPTION_RETURN);
	if ((word & 0x0ffffff0) == 0x057ff060) /* ISB */
		return not_a_branch(INSTRUCTION_SYNC);
	if ((word & 0x0fffffe0) == 0x057ff040) /* DSB, DMB */
		return not_a_branch(INSTRUCTION_BARRIER);
	return not_a_branch(INSTRUCTION_PLAIN);
}

/* The encodings of TST, TEQ, CMP and CMN without the S bit hold other instructions. */
static struct instruction classify_miscellaneous(uint32_t word)
{
	if ((word & 0x0ff000f0) == 0x01200030) /* BLX */
		return branch_to_register(CSTRACE_INDIRECT_CALL);
	if ((word & 0x0ff000f0) == 0x01200010 || (word & 0x0ff000f0) == 0x01200020) /* BX, BXJ */
		return branch_to_register(bits(word, 3, 0) == LR ? CSTRACE_RETURN
								 : CSTRACE_INDIRECT_JUMP);
	if ((word & 0x0ff000f0) == 0x01600060) /* ERET */
		return branch_to_register(CSTRACE_EXCEPTION_RETURN);
	if ((word & 0x0fff00fe) == 0x03200002) /* WFE, WFI */
		return not_a_branch(INSTRUCTION_WAIT);
	return not_a_branch(INSTRUCTION_PLAIN);
}

static struct instruction classify_data_processing(uint32_t word)
{
	bool is_comparison = bits(word, 24, 23) == 2;
	bool is_multiply_or_transfer = !bit(word, 25) && bit(word, 7) && bit(word, 4);

	if (is_comparison)
		return classify_miscellaneous(word);
	if (is_multiply_or_transfer || bits(word, 15, 12) != PC)
		return not_a_branch(INSTRUCTION_PLAIN);
	if (bit(word, 20))
		return branch_to_register(CSTRACE_EXCEPTION_RETURN);
	if ((word & 0x0fffffff) == 0x01a0f00e) /* MOV pc, lr */
		return branch_to_register(CSTRACE_RETURN);
	return branch_to_register(CSTRACE_INDIRECT_JUMP);
}

static struct instruction load_of_pc(uint32_t word)
{
	return branch_to_register(bits(word, 19, 16) == SP ? CSTRACE_RETURN
							   : CSTRACE_INDIRECT_JUMP);
}

static struct instruction classify_conditional(uint32_t word, uint64_t location)
{
	if (bits(word, 27, 25) == 5)
		return branch_to(immediate_target(word, location),
				 bit(word, 24) ? CSTRACE_CALL : CSTRACE_JUMP);
	if (bits(word, 27, 26) == 0)
		return classify_data_processing(word);
	if ((word & 0x0c50f000) == 0x0410f000 && !(bit(word, 25) && bit(word, 4))) /* LDR pc */
		return load_of_pc(word);
	if ((word & 0x0e108000) == 0x08108000) /* LDM with pc */
		return bit(word, 22) ? branch_to_register(CSTRACE_EXCEPTION_RETURN)
				     : load_of_pc(word);
	if ((word & 0x0fff0fff) == 0x0e070f95) /* CP15ISB */
		return not_a_branch(INSTRUCTION_SYNC);
	if ((word & 0x0fff0fdf) == 0x0e070f9a) /* CP15DSB, CP15DMB */
		return not_a_branch(INSTRUCTION_BARRIER);
	return not_a_branch(INSTRUCTION_PLAIN);
}

struct instruction classify_a32(uint32_t word, uint64_t location)
{
	if (bits(word, 31, 28) == NO_CONDITION)
		return classify_unconditional(word, location);

	struct instruction instruction = classify_conditional(word, location);

	if (bits(word, 31, 28) != ALWAYS)
		make_conditional(&instruction);
	return instruction;
}
