/* Recognises A64 instructions by their encodings. */
#include "a64.h"

#define STACK_POINTER 31

static bool matches(uint32_t word, uint32_t mask, uint32_t value)
{
	return (word & mask) == value;
}

static unsigned data_register(uint32_t word)
{
	return word & 31;
}

static unsigned base_register(uint32_t word)
{
	return word >> 5 & 31;
}

enum ending a64_ending(uint32_t word)
{
	static const struct {
		uint32_t mask, value;
		enum ending ending;
	} encodings[] = {
		{0xfc000000, 0x14000000, ENDS_JUMP},	      /* b */
		{0xfc000000, 0x94000000, ENDS_CALL},	      /* bl */
		{0xff000000, 0x54000000, ENDS_CONDITIONAL},   /* b.cond, bc.cond */
		{0x7c000000, 0x34000000, ENDS_CONDITIONAL},   /* cbz, cbnz, tbz, tbnz */
		{0xfeff0000, 0xd61f0000, ENDS_INDIRECT_JUMP}, /* br, braa, ... */
		{0xfeff0000, 0xd63f0000, ENDS_INDIRECT_CALL}, /* blr, blraa, ... */
		{0xffff0000, 0xd65f0000, ENDS_RETURN},	      /* ret, retaa, retab */
		{0xfffff0ff, 0xd50330df, ENDS_ISB},	      /* isb */
		{0xffe0001f, 0xd4000001, ENDS_SVC},	      /* svc */
	};

	for (size_t i = 0; i < sizeof(encodings) / sizeof(*encodings); i++)
		if (matches(word, encodings[i].mask, encodings[i].value))
			return encodings[i].ending;
	return ENDS_OTHERWISE;
}

bool a64_accesses_memory(uint32_t word)
{
	return matches(word, 0x0a000000, 0x08000000) || /* loads and stores */
	       matches(word, 0xfffff000, 0xd50b7000);	/* dc and ic, by address */
}

bool a64_is_breakpoint(uint32_t word)
{
	return matches(word, 0xffe0001f, 0xd4200000);
}

/* An mrs or msr of anything but the thread pointer, which is frequent and never traps. */
bool a64_moves_guarded_register(uint32_t word)
{
	return matches(word, 0xffd00000, 0xd5100000) && !matches(word, 0xffdfffe0, 0xd51bd040);
}

/* Any store of one general register without write-back, unless to the stack. */
bool a64_may_store_to_device(uint32_t word)
{
	return base_register(word) != STACK_POINTER &&
	       (matches(word, 0x3fc00000, 0x39000000) || /* unsigned offset */
		matches(word, 0x3fe00c00, 0x38000000) || /* unscaled offset */
		matches(word, 0x3fe00c00, 0x38200800));	 /* register offset */
}

/* Linux's readl() is always "ldr wN, [xM]". */
bool a64_may_load_from_device(uint32_t word)
{
	return base_register(word) != STACK_POINTER && matches(word, 0xfffffc00, 0xb9400000);
}

bool a64_sets_context_id(uint32_t word)
{
	return matches(word, 0xffffffe0, 0xd518d020); /* msr contextidr_el1 */
}

/* Whether `word` is an ldr or ldrsw of 32 bits into the register that `user` reads. */
bool a64_loads_word_for(uint32_t word, uint32_t user)
{
	return data_register(word) == data_register(user) &&
	       (matches(word, 0xffc00000, 0xb9400000) || matches(word, 0xffc00000, 0xb9800000));
}
