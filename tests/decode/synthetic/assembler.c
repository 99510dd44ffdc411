/* Puts branch offsets into instructions. */
#include "assembler.h"

#include <string.h>

/* The width of the offset in bytes, sign included, and what is added to the address to get its
 * base. */
static const struct {
	unsigned width, bias;
} fields[] = {
	[A64_IMM26] = {28, 0}, [A64_IMM19] = {21, 0}, [A64_IMM14] = {16, 0},
	[A64_IMM9] = {11, 0},  [A32_IMM24] = {26, 8}, [A32_TO_THUMB] = {26, 8},
	[T32_IMM8] = {9, 4},   [T32_IMM11] = {12, 4}, [T32_FORWARD_IMM6] = {8, 4},
	[T32_IMM20] = {21, 4}, [T32_IMM24] = {25, 4}, [T32_TO_ARM] = {25, 4},
};

const struct form *form_named(enum instruction_set set, const char *name)
{
	for (size_t i = 0; i < instruction_form_count; i++)
		if (instruction_forms[i].set == set && !strcmp(instruction_forms[i].name, name))
			return &instruction_forms[i];
	return NULL;
}

unsigned form_size(const struct form *form)
{
	return form->set == SET_T32 && form->opcode <= UINT16_MAX ? 2 : 4;
}

bool form_is_branch(const struct form *form)
{
	return form->role < ROLE_PLAIN;
}

bool form_is_conditional(const struct form *form)
{
	return form->role == CSTRACE_CONDITIONAL || form->flags & HAS_CONDITION;
}

bool form_has_atom(const struct form *form, const struct features *features)
{
	switch (form->role) {
	case ROLE_ISB:
		return true;
	case ROLE_DATA_BARRIER:
		return features->barrier_atoms;
	case ROLE_WAIT:
		return features->wait_atoms;
	case ROLE_TSTART:
		return features->protocol == CSTRACE_ETE;
	default:
		return form_is_branch(form);
	}
}

enum instruction_set form_target_set(const struct form *form)
{
	if (form->field == A32_TO_THUMB)
		return SET_T32;
	return form->field == T32_TO_ARM ? SET_A32 : form->set;
}

static uint64_t offset_base(const struct form *form, uint64_t address)
{
	return (form->field == T32_TO_ARM ? address & ~3ULL : address) + fields[form->field].bias;
}

struct address_range form_reach(const struct form *form, uint64_t address)
{
	uint64_t base = offset_base(form, address);
	uint64_t distance = 1ULL << (fields[form->field].width - 1);
	uint64_t backwards = form->field == T32_FORWARD_IMM6 ? 0 : MIN(distance, base);

	return (struct address_range){base - backwards, base + distance};
}

static uint32_t offset_bits(enum offset_field field, uint32_t offset)
{
	uint32_t sign = offset >> 31;

	switch (field) {
	case NO_OFFSET:
		break;
	case A64_IMM26:
		return bits(offset, 27, 2);
	case A64_IMM19:
	case A64_IMM14:
	case A64_IMM9:
		return bits(offset, fields[field].width - 1, 2) << 5;
	case A32_IMM24:
	case A32_TO_THUMB:
		return bits(offset, 1, 1) << 24 | bits(offset, 25, 2);
	case T32_IMM8:
	case T32_IMM11:
		return bits(offset, fields[field].width - 1, 1);
	case T32_FORWARD_IMM6:
		return bits(offset, 6, 6) << 9 | bits(offset, 5, 1) << 3;
	case T32_IMM20:
		return sign << 26 | bits(offset, 17, 12) << 16 | bits(offset, 18, 18) << 13 |
		       bits(offset, 19, 19) << 11 | bits(offset, 11, 1);
	case T32_IMM24:
	case T32_TO_ARM:
		return sign << 26 | bits(offset, 21, 12) << 16 |
		       (bits(offset, 23, 23) == sign) << 13 | (bits(offset, 22, 22) == sign) << 11 |
		       bits(offset, 11, 1);
	}
	return 0;
}

void assemble(byte_list *code, const struct form *form, uint64_t address, uint64_t target)
{
	uint32_t word =
		form->opcode | offset_bits(form->field, target - offset_base(form, address));

	if (form->set == SET_T32 && form_size(form) == 4)
		word = word << 16 | word >> 16;
	put_little_endian(code, word, form_size(form));
}
