/* The T32 instructions that have atoms, with Armv8.1-M's loop branches. */
#include "decode/isa.h"

enum {
	SP = 13,
	LR = 14,
	PC = 15,
	PC_READS_AHEAD = 4,
	FIRST_NON_CONDITION = 0xe
};

static struct instruction branch_by(int32_t offset, uint64_t location, enum cstrace_kind kind)
{
	return branch_to(location_plus(location, PC_READS_AHEAD + (int64_t)offset), kind);
}

static struct instruction classify_narrow(uint16_t half, uint64_t location)
{
	bool from_link_register = bits(half, 6, 3) == LR;

	if ((half & 0xf000) == 0xd000 && bits(half, 11, 8) < FIRST_NON_CONDITION) /* B<c> */
		return branch_by(2 * signed_bits(half, 7, 0), location, CSTRACE_CONDITIONAL);
	if ((half & 0xf800) == 0xe000) /* B */
		return branch_by(2 * signed_bits(half, 10, 0), location, CSTRACE_JUMP);
	if ((half & 0xf500) == 0xb100) /* CBZ, CBNZ */
		return branch_by(bit(half, 9) << 6 | bits(half, 7, 3) << 1, location,
				 CSTRACE_CONDITIONAL);
	if ((half & 0xff80) == 0x4780) /* BLX */
		return branch_to_register(CSTRACE_INDIRECT_CALL);
	if ((half & 0xff80) == 0x4700 || (half & 0xff87) == 0x4687) /* BX; MOV pc */
		return branch_to_register(from_link_register ? CSTRACE_RETURN
							     : CSTRACE_INDIRECT_JUMP);
	if ((half & 0xff87) == 0x4487) /* ADD pc */
		return branch_to_register(CSTRACE_INDIRECT_JUMP);
	if ((half & 0xff00) == 0xbd00) /* POP with pc */
		return branch_to_register(CSTRACE_RETURN);
	if (half == 0xbf20 || half == 0xbf30) /* WFE, WFI */
		return not_a_branch(INSTRUCTION_WAIT);
	return not_a_branch(INSTRUCTION_PLAIN);
}

/* The offset of B.W, BL and BLX, whose J bits are stored inverted unless the offset is negative. */
static int32_t long_offset(uint32_t word)
{
	uint32_t sign = bit(word, 26);
	uint32_t offset = sign << 24 | (bit(word, 13) == sign) << 23 |
			  (bit(word, 11) == sign) << 22 | bits(word, 25, 16) << 12 |
			  bits(word, 10, 0) << 1;

	return signed_bits(offset, 24, 0);
}

static int32_t conditional_offset(uint32_t word)
{
	uint32_t offset = bit(word, 26) << 20 | bit(word, 11) << 19 | bit(word, 13) << 18 |
			  bits(word, 21, 16) << 12 | bits(word, 10, 0) << 1;

	return signed_bits(offset, 20, 0);
}

/* WLS and WLSTP skip forward over a loop; LE and LETP go back to its start. */
static struct instruction classify_loop_branch(uint32_t word, uint64_t location)
{
	int32_t distance = bits(word, 10, 1) << 2 | bit(word, 11) << 1;

	return branch_by(bits(word, 19, 16) == PC ? -distance : distance, location,
			 CSTRACE_CONDITIONAL);
}

static struct instruction classify_branch_or_control(uint32_t word, uint64_t location)
{
	if (bit(word, 12)) /* B.W, BL */
		return branch_by(long_offset(word), location,
				 bit(word, 14) ? CSTRACE_CALL : CSTRACE_JUMP);
	if ((word & 0xff80f001) == 0xf000c001)
		return classify_loop_branch(word, location);
	if (bit(word, 14) && !bit(word, 0)) /* BLX to A32, from the aligned pc */
		return branch_by(long_offset(word), (location & ~3ULL) | LOCATION_A32,
				 CSTRACE_CALL);
	if (bit(word, 14))
		return not_a_branch(INSTRUCTION_PLAIN);
	if (bits(word, 25, 22) < FIRST_NON_CONDITION)
		return branch_by(conditional_offset(word), location, CSTRACE_CONDITIONAL);

	if (bits(word, 31, 20) == 0xf3c) /* BXJ */
		return branch_to_register(CSTRACE_INDIRECT_JUMP);
	if (bits(word, 31, 20) == 0xf3d) /* SUBS pc, lr; ERET */
		return branch_to_register(CSTRACE_EXCEPTION_RETURN);
	if ((word & 0xfffffff0) == 0xf3bf8f60) /* ISB */
		return not_a_branch(INSTRUCTION_SYNC);
	if ((word & 0xffffffe0) == 0xf3bf8f40) /* DSB, DMB */
		return not_a_branch(INSTRUCTION_BARRIER);
	if ((word & 0xfffffffe) == 0xf3af8002) /* WFE.W, WFI.W */
		return not_a_branch(INSTRUCTION_WAIT);
	return not_a_branch(INSTRUCTION_PLAIN);
}

static struct instruction classify_wide(uint32_t word, uint64_t location)
{
	bool is_load_multiple = (word & 0xfe500000) == 0xe8100000;
	bool is_clear_multiple = bits(word, 31, 16) == 0xe89f;

	if ((word & 0xf8008000) == 0xf0008000)
		return classify_branch_or_control(word, location);
	if ((word & 0xfff0ffe0) == 0xe8d0f000) /* TBB, TBH */
		return branch_to_register(CSTRACE_INDIRECT_JUMP);
	if (is_load_multiple && bit(word, 24) == bit(word, 23)) /* RFE */
		return branch_to_register(CSTRACE_EXCEPTION_RETURN);
	if ((is_load_multiple && !is_clear_multiple && bit(word, 15)) ||
	    (word & 0xff70f000) == 0xf850f000) /* LDM with pc; LDR pc */
		return branch_to_register(bits(word, 19, 16) == SP ? CSTRACE_RETURN
								   : CSTRACE_INDIRECT_JUMP);
	if ((word & 0xffff0fff) == 0xee070f95) /* CP15ISB */
		return not_a_branch(INSTRUCTION_SYNC);
	if ((word & 0xffff0fdf) == 0xee070f9a) /* CP15DSB, CP15DMB */
		return not_a_branch(INSTRUCTION_BARRIER);
	return not_a_branch(INSTRUCTION_PLAIN);
}

struct instruction classify_t32(uint16_t first_half, uint16_t second_half, uint64_t location)
{
	if (t32_size(first_half) == 4)
		return classify_wide((uint32_t)first_half << 16 | second_half, location);

	struct instruction instruction = classify_narrow(first_half, location);

	instruction.size = 2;
	return instruction;
}

/* A halfword that cannot start a wide instruction ends one of either size. Those after it that can
 * come in pairs. */
static bool starts_instruction(const uint16_t *halves, size_t index)
{
	size_t run = 0;

	while (run < index && t32_size(halves[index - run - 1]) == 4)
		run++;
	return run % 2 == 0;
}

/* Looks backward, because trace can resume in the middle of an IT block. */
bool t32_is_in_it_block(const uint16_t *before, size_t count)
{
	for (size_t start = 0; start < count; start++) {
		unsigned mask = bits(before[start], 3, 0);

		if (bits(before[start], 15, 8) != 0xbf || !mask ||
		    !starts_instruction(before, start))
			continue;

		int others = 3 - __builtin_ctz(mask); /* a branch must be the block's last */
		size_t at = start + 1;

		for (; others > 0 && at < count; others--)
			at += t32_size(before[at]) / 2;
		if (at == count && !others)
			return true;
	}
	return false;
}
