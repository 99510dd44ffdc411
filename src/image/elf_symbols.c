/* Functions that an ELF file tells of in .symtab, .dynsym and .eh_frame_hdr. */
#include "image/private.h"

#include <dwarf.h>
#include <errno.h>
#include <string.h>

static Elf_Scn *find_section(Elf *elf, uint32_t type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			return section;
	return NULL;
}

static bool find_program_header(Elf *elf, uint32_t type, GElf_Phdr *header)
{
	for (int i = 0; gelf_getphdr(elf, i, header); i++)
		if (header->p_type == type)
			return true;
	return false;
}

static struct elf_symbols with_strings(Elf_Data *entries, const uint8_t *strings, size_t size)
{
	if (!strings || !size || strings[size - 1])
		return (struct elf_symbols){0};
	return (struct elf_symbols){entries, (const char *)strings, size};
}

struct elf_symbols elf_symbols_of(const struct image *file, Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header, strings;

	if (!gelf_getshdr(section, &header) ||
	    !gelf_getshdr(elf_getscn(elf, header.sh_link), &strings))
		return (struct elf_symbols){0};
	return with_strings(elf_getdata(section, NULL), section_bytes(file, &strings),
			    strings.sh_size);
}

const char *elf_symbol_name(const struct elf_symbols *table, const GElf_Sym *entry)
{
	return entry->st_name < table->strings_size ? table->strings + entry->st_name : "";
}

bool tag_locates_table(int64_t tag)
{
	return tag == DT_SYMTAB || tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH ||
	       tag == DT_VERSYM || tag == DT_VERNEED || tag == DT_VERDEF || tag == DT_RELA ||
	       tag == DT_REL || tag == DT_JMPREL;
}

static uint64_t dynamic_value(Elf_Data *tags, int64_t tag)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(tags, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

/* No tag gives the size of the symbol table, but linkers put another table straight after it. */
static uint64_t next_table(Elf_Data *tags, uint64_t after)
{
	uint64_t next = UINT64_MAX;
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(tags, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (tag_locates_table(entry.d_tag) && entry.d_un.d_ptr > after)
			next = MIN(next, entry.d_un.d_ptr);
	return next;
}

/* For a file without section headers, such as one rebuilt from memory. */
static struct elf_symbols symbols_by_dynamic_tags(const struct image *image, Elf *elf)
{
	uint64_t symbols, strings;
	GElf_Phdr dynamic;

	if (!find_program_header(elf, PT_DYNAMIC, &dynamic))
		return (struct elf_symbols){0};

	Elf_Data *tags = elf_getdata_rawchunk(elf, dynamic.p_offset, dynamic.p_filesz, ELF_T_DYN);
	uint64_t start = dynamic_value(tags, DT_SYMTAB);
	uint64_t strings_size = dynamic_value(tags, DT_STRSZ);

	if (!start || !image_offset_of(image, start, &symbols) ||
	    !image_offset_of(image, dynamic_value(tags, DT_STRTAB), &strings) ||
	    strings_size > image->size - strings)
		return (struct elf_symbols){0};
	return with_strings(
		elf_getdata_rawchunk(elf, symbols, next_table(tags, start) - start, ELF_T_SYM),
		image->bytes + strings, strings_size);
}

/* Sets the symbol's offset and size, and returns whether it lies in code. */
static bool place_symbol(const struct image *image, Elf *elf, const GElf_Ehdr *file,
			 const GElf_Sym *entry, struct symbol *symbol)
{
	bool is_label = symbol->type == SYMBOL_LABEL;
	uint64_t value = entry->st_value;
	GElf_Shdr section;

	if (file->e_machine == EM_ARM && !is_label)
		value &= ~UINT64_C(1); /* set for Thumb code */
	symbol->size = entry->st_size;
	symbol->open_ended = !entry->st_size;
	if (!gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section))
		return !is_label && symbol->size && image_offset_of(image, value, &symbol->offset);

	uint64_t within = value - section.sh_addr;

	if (!(section.sh_flags & SHF_EXECINSTR) || within >= section.sh_size)
		return false;
	if (symbol->open_ended || symbol->size > section.sh_size - within)
		symbol->size = section.sh_size - within;
	symbol->offset = section.sh_offset + within;
	return file->e_type == ET_REL || image_offset_of(image, value, &symbol->offset);
}

/* Names that start with $ mark what kind of instructions or data follow. */
static bool names_code(const GElf_Sym *entry, const char *name)
{
	int type = GELF_ST_TYPE(entry->st_info);

	if (!name[0] || entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
		return false;
	if (type == STT_NOTYPE)
		return name[0] != '$' && strncmp(name, ".L", 2) != 0;
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static int read_entries(const struct image *image, Elf *elf, const struct elf_symbols *table,
			symbol_list *list)
{
	const char *source_file = NULL;
	GElf_Ehdr file;
	GElf_Sym entry;

	if (!gelf_getehdr(elf, &file))
		return 0;
	for (int i = 0; gelf_getsym(table->entries, i, &entry); i++) {
		const char *name = elf_symbol_name(table, &entry);
		int type = GELF_ST_TYPE(entry.st_info), binding = GELF_ST_BIND(entry.st_info);
		bool is_static =
			binding == STB_LOCAL && GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
		struct symbol symbol = {
			.name = name,
			.file = is_static ? source_file : NULL,
			.binding = binding == STB_LOCAL	 ? SYMBOL_LOCAL
				   : binding == STB_WEAK ? SYMBOL_WEAK
							 : SYMBOL_GLOBAL,
			.type = type == STT_FUNC	? SYMBOL_FUNCTION
				: type == STT_GNU_IFUNC ? SYMBOL_IFUNC
							: SYMBOL_LABEL,
		};

		if (type == STT_FILE)
			source_file = name[0] ? name : NULL;
		if (names_code(&entry, name) && place_symbol(image, elf, &file, &entry, &symbol) &&
		    APPEND(*list, symbol) < 0)
			return -ENOMEM;
	}
	return 0;
}

int read_symbol_table(const struct image *image, const struct image *file, symbol_list *list)
{
	Elf *elf = image_elf(file);
	struct elf_symbols table = elf_symbols_of(file, elf, find_section(elf, SHT_SYMTAB));
	int result = read_entries(image, elf, &table, list);

	elf_end(elf);
	return result < 0 ? result : table.entries != NULL;
}

int read_dynamic_symbols(const struct image *image, symbol_list *list)
{
	Elf *elf = image_elf(image);
	struct elf_symbols table = elf_symbols_of(image, elf, find_section(elf, SHT_DYNSYM));

	if (!table.entries)
		table = symbols_by_dynamic_tags(image, elf);

	int result = read_entries(image, elf, &table, list);

	elf_end(elf);
	return result;
}

/* .eh_frame_hdr and the entries that it indexes, in the encodings that all linkers choose. */
struct unwind_header {
	uint8_t version, frame_encoding, count_encoding, table_encoding;
	int32_t frame;
	uint32_t count;
};

struct unwind_row {
	int32_t function, entry; /* relative to the header */
};

struct unwind_entry {
	uint32_t length, common_entry;
	int32_t function; /* relative to this field */
	uint32_t size;
};

static bool copy_from(const struct image *image, uint64_t link_address, void *buffer, size_t size)
{
	uint64_t offset;

	if (!image_offset_of(image, link_address, &offset) || size > image->size - offset)
		return false;
	memcpy(buffer, image->bytes + offset, size);
	return true;
}

static int read_unwind_row(const struct image *image, uint64_t base, struct unwind_row row,
			   symbol_list *list)
{
	uint64_t function = base + row.function, at = base + row.entry;
	struct symbol symbol = {.type = SYMBOL_FUNCTION};
	struct unwind_entry entry;

	if (!copy_from(image, at, &entry, sizeof entry) || !entry.size ||
	    at + offsetof(struct unwind_entry, function) + entry.function != function ||
	    !image_offset_of(image, function, &symbol.offset))
		return 0;
	symbol.size = entry.size;
	return APPEND(*list, symbol);
}

int read_unwind_table(const struct image *image, symbol_list *list)
{
	Elf *elf = image_elf(image);
	struct unwind_header header;
	struct unwind_row row;
	GElf_Phdr segment;
	bool found = find_program_header(elf, PT_GNU_EH_FRAME, &segment);

	elf_end(elf);
	if (!found || !copy_from(image, segment.p_vaddr, &header, sizeof header) ||
	    header.version != 1 || header.frame_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
	    header.count_encoding != DW_EH_PE_udata4 ||
	    header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return 0;

	uint64_t rows = segment.p_vaddr + sizeof header;
	uint64_t count = MIN(header.count, image->size / sizeof row);

	for (uint64_t i = 0; i < count && copy_from(image, rows + i * sizeof row, &row, sizeof row);
	     i++)
		if (read_unwind_row(image, segment.p_vaddr, row, list) < 0)
			return -ENOMEM;
	return 0;
}
