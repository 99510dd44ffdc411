/* Names PLT entries. Their size and order depend on the linker and on branch protection, so each is
 * known by the GOT slot that it loads, and the slot by its relocation. */
#include "base/list.h"
#include "image/private.h"

#include <stdlib.h>
#include <string.h>

enum {
	WORD = 4,
	LONGEST_LOAD = 5, /* words */
};

struct slot {
	uint64_t address;
	const char *name;
};

typedef LIST(struct slot) slot_list;

static int compare_slots(const void *left, const void *right)
{
	const struct slot *a = left, *b = right;

	return ORDER(a->address, b->address);
}

static const char *ifunc_name(const struct image *image, const symbol_list *known,
			      uint64_t resolver)
{
	const char *best = NULL;
	uint64_t offset;

	if (!image_offset_of(image, resolver, &offset))
		return NULL;
	for (size_t i = 0; i < known->count; i++) {
		const struct symbol *symbol = &known->items[i];

		if (symbol->offset == offset && symbol->type == SYMBOL_IFUNC &&
		    (!best || strlen(symbol->name) < strlen(best)))
			best = symbol->name;
	}
	return best;
}

static bool get_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (!gelf_getrel(data, index, &plain))
		return gelf_getrela(data, index, relocation);
	*relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
	return true;
}

static int read_relocations(const struct image *image, Elf *elf, Elf_Scn *section,
			    const symbol_list *known, slot_list *slots)
{
	GElf_Rela relocation;
	GElf_Shdr header;
	GElf_Sym target;

	if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
	    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
		return 0;

	struct elf_symbols table = elf_symbols_of(image, elf, elf_getscn(elf, header.sh_link));
	Elf_Data *data = elf_getdata(section, NULL);

	for (int i = 0; get_relocation(data, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		const char *name = NULL;

		if (type == R_AARCH64_IRELATIVE)
			name = ifunc_name(image, known, relocation.r_addend);
		else if ((type == R_AARCH64_JUMP_SLOT || type == R_ARM_JUMP_SLOT) &&
			 gelf_getsym(table.entries, GELF_R_SYM(relocation.r_info), &target))
			name = elf_symbol_name(&table, &target);
		if (name && name[0] && APPEND(*slots, (struct slot){relocation.r_offset, name}) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* The slot that `[bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]` loads, or 0. */
static uint64_t a64_slot(const uint32_t *code, uint64_t address)
{
	const uint32_t bti_c = 0xd503245f, adrp_x16 = 0x90000010, ldr_x17_x16 = 0xf9400211;

	if (code[0] == bti_c) {
		code++;
		address += WORD;
	}
	if ((code[0] & 0x9f00001f) != adrp_x16 || (code[1] & 0xffc003ff) != ldr_x17_x16)
		return 0;

	int64_t pages = bits(code[0], 22, 5) << 2 | bits(code[0], 30, 29);

	pages -= (int64_t)bit(code[0], 23) << 20;
	return (address & ~UINT64_C(0xfff)) + pages * 0x1000 + bits(code[1], 21, 10) * 8;
}

static uint32_t a32_immediate(uint32_t instruction)
{
	uint32_t value = bits(instruction, 7, 0), rotation = 2 * bits(instruction, 11, 8);

	return value >> rotation | value << (-rotation & 31);
}

/* The slot that `[bx pc;] add ip, pc, A; add ip, ip, B; ...; ldr pc, [ip, C]!` loads, or 0. Thumb
 * code enters at the first of those. */
static uint64_t a32_slot(const uint32_t *code, uint64_t address)
{
	const uint32_t bx_pc = 0x4778, add_ip_pc = 0xe28fc, add_ip_ip = 0xe28cc,
		       ldr_pc_ip = 0xe5bcf;
	size_t at = bits(code[0], 15, 0) == bx_pc;
	uint32_t slot = address + (at + 2) * WORD + a32_immediate(code[at]);

	if (bits(code[at++], 31, 12) != add_ip_pc)
		return 0;
	while (at < LONGEST_LOAD - 1 && bits(code[at], 31, 12) == add_ip_ip)
		slot += a32_immediate(code[at++]);
	return bits(code[at], 31, 12) == ldr_pc_ip ? slot + bits(code[at], 11, 0) : 0;
}

static int name_entries(const struct image *image, struct address_range plt, const slot_list *slots,
			symbol_list *list)
{
	for (uint64_t at = plt.start; at < plt.end; at += WORD) {
		uint64_t address = image_link_address(image, at);
		uint32_t code[LONGEST_LOAD] = {0};

		memcpy(code, image->bytes + at, MIN(sizeof code, plt.end - at));

		struct slot key = {.address = a64_slot(code, address) | a32_slot(code, address)};
		const struct slot *slot =
			bsearch(&key, slots->items, slots->count, sizeof key, compare_slots);

		if (!slot)
			continue;

		struct symbol entry = {.offset = at,
				       .size = plt.end - at,
				       .name = slot->name,
				       .type = SYMBOL_PLT,
				       .open_ended = true};

		if (APPEND(*list, entry) < 0)
			return -ENOMEM;
		at += WORD; /* or the load after a landing pad would count as an entry too */
	}
	return 0;
}

int read_plt(const struct image *image, symbol_list *list)
{
	Elf *elf = image->plt_count ? image_elf(image) : NULL;
	slot_list slots = {0};
	int result = 0;

	for (Elf_Scn *section = NULL; result == 0 && (section = elf_nextscn(elf, section));)
		result = read_relocations(image, elf, section, list, &slots);
	elf_end(elf);
	if (!slots.count)
		return result;
	SORT(slots, compare_slots);
	for (size_t i = 0; result == 0 && i < image->plt_count; i++)
		result = name_entries(image, image->plts[i], &slots, list);
	free(slots.items);
	return result;
}
