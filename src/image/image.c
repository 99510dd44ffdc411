/* Images, and what is read from an ELF file as soon as it is opened: its headers. */
#include "base/error.h"
#include "base/hash.h"
#include "base/mapped.h"
#include "image/private.h"

#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
	MOST_FINGERPRINTED = 64 << 20
};

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

Elf *image_elf(const struct image *image)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (image->size < sizeof(Elf32_Ehdr) || memcmp(image->bytes, ELFMAG, SELFMAG) != 0)
		return NULL;
	pthread_once(&once, start_libelf);
	return elf_memory((char *)image->bytes, image->size);
}

const uint8_t *section_bytes(const struct image *image, const GElf_Shdr *header)
{
	if (header->sh_type == SHT_NOBITS || header->sh_offset >= image->size ||
	    header->sh_size > image->size - header->sh_offset)
		return NULL;
	return image->bytes + header->sh_offset;
}

struct build_id build_id_of(const uint8_t *bytes, size_t size)
{
	struct build_id id = {.size = MIN(size, sizeof id.bytes)};

	memcpy(id.bytes, bytes, id.size);
	return id;
}

struct build_id_text build_id_text(struct build_id id)
{
	struct build_id_text hex = {"none"};

	for (size_t i = 0; i < id.size; i++)
		snprintf(hex.text + 2 * i, sizeof hex.text - 2 * i, "%02x", id.bytes[i]);
	return hex;
}

struct build_id build_id_in_notes(const uint8_t *notes, size_t size, size_t alignment)
{
	Elf32_Nhdr note;

	alignment = alignment == 8 ? 8 : 4;
	for (uint64_t at = 0; at + sizeof note <= size;) {
		memcpy(&note, notes + at, sizeof note);

		uint64_t name = at + sizeof note;
		uint64_t value = roundup(name + note.n_namesz, alignment);

		if (value + note.n_descsz > size)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
		    memcmp(notes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
			return build_id_of(notes + value, note.n_descsz);
		at = roundup(value + note.n_descsz, alignment);
	}
	return (struct build_id){0};
}

bool build_ids_equal(struct build_id a, struct build_id b)
{
	return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

static void read_notes(struct image *image, uint64_t offset, uint64_t size, uint64_t alignment)
{
	if (!image->build_id.size && offset < image->size)
		image->build_id = build_id_in_notes(image->bytes + offset,
						    MIN(size, image->size - offset), alignment);
}

static int read_segments(struct image *image, Elf *elf)
{
	size_t count;
	GElf_Phdr header;

	if (elf_getphdrnum(elf, &count) != 0)
		return 0;
	for (size_t i = 0; i < count && gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_NOTE)
			read_notes(image, header.p_offset, header.p_filesz, header.p_align);
		if (header.p_type != PT_LOAD || !header.p_filesz || header.p_offset >= image->size)
			continue;

		struct segment segment = {
			.link_address = header.p_vaddr,
			.offset = header.p_offset,
			.size = MIN(header.p_filesz, image->size - header.p_offset),
			.executable = header.p_flags & PF_X,
		};

		if (APPEND(image->segments, segment) < 0)
			return -ENOMEM;
	}
	return 0;
}

static bool names_a_plt(const char *section)
{
	return section && (strcmp(section, ".plt") == 0 || strcmp(section, ".iplt") == 0);
}

static void read_sections(struct image *image, Elf *elf)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !section_bytes(image, &header))
			continue;
		if (header.sh_type == SHT_NOTE)
			read_notes(image, header.sh_offset, header.sh_size, header.sh_addralign);
		if (image->plt_count < MOST_PLT_SECTIONS &&
		    names_a_plt(elf_strptr(elf, names, header.sh_name)))
			image->plts[image->plt_count++] = (struct address_range){
				header.sh_offset, header.sh_offset + header.sh_size};
	}
}

static bool names_the_loader(const char *name)
{
	static const char *const patterns[] = {"ld-linux*.so*", "ld-2.*.so", "ld.so*", "linker64"};

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

static int read_headers(struct image *image)
{
	const char *name = image_short_name(image);
	Elf *elf = image_elf(image);
	int result = 0;

	if (elf) {
		result = read_segments(image, elf);
		read_sections(image, elf);
		elf_end(elf);
	}
	image->is_loader = names_the_loader(name);
	image->identity = image->build_id.size
				  ? hash_bytes(image->build_id.bytes, image->build_id.size)
				  : hash_bytes(name, strlen(name));
	return result;
}

static struct image *new_image(const char *name)
{
	struct image *image = calloc(1, sizeof *image);

	if (!image || !(image->name = strdup(name))) {
		free(image);
		return NULL;
	}
	atomic_init(&image->references, 1);
	return image;
}

/* Hands `image` over if filling it gave no error. */
static int finish(struct image **finished, struct image *image, int result)
{
	if (result == 0)
		result = read_headers(image);
	if (result < 0) {
		image_release(image);
		return result;
	}
	*finished = image;
	return 0;
}

static int map_file(struct image *image)
{
	struct bytes contents = {0};
	int result = bytes_map_file(&contents, image->path);

	image->bytes = (uint8_t *)contents.data;
	image->size = contents.size;
	image->mapped = contents.size > 0;
	return result;
}

int image_open(struct image **image, const char *path, const char *name)
{
	struct image *made = new_image(name);
	bool allocated = made && (made->path = strdup(path));

	return finish(image, made, allocated ? map_file(made) : fail_no_memory());
}

int image_copy(struct image **image, const void *bytes, size_t size, const char *name)
{
	struct image *made = new_image(name);
	bool allocated = made && (made->bytes = malloc(MAX(size, 1)));

	if (allocated && size) {
		memcpy(made->bytes, bytes, size);
		made->size = size;
	}
	return finish(image, made, allocated ? 0 : fail_no_memory());
}

void image_detach(struct image *image)
{
	uint8_t *copy = image->mapped ? malloc(image->size) : NULL;

	if (!copy)
		return;
	memcpy(copy, image->bytes, image->size);
	bytes_unmap((struct bytes){image->bytes, image->size});
	image->bytes = copy;
	image->mapped = false;
}

int image_unusable(struct image **image, const char *name, const char *problem)
{
	struct image *made = new_image(name);
	bool allocated = made && (made->problem = strdup(problem));

	return finish(image, made, allocated ? 0 : fail_no_memory());
}

struct image *image_hold(struct image *image)
{
	atomic_fetch_add_explicit(&image->references, 1, memory_order_relaxed);
	return image;
}

void image_release(struct image *image)
{
	if (!image || atomic_fetch_sub(&image->references, 1) > 1)
		return;
	free_debug_info(image);
	free_symbols(image);
	if (image->mapped)
		bytes_unmap((struct bytes){image->bytes, image->size});
	else
		free(image->bytes);
	free(image->resolvers.items);
	free(image->segments.items);
	free(image->problem);
	free(image->path);
	free(image->name);
	free(image);
}

const char *image_name(const struct image *image)
{
	return image->name;
}

const char *image_short_name(const struct image *image)
{
	return basename(image->name);
}

const char *image_problem(const struct image *image)
{
	return image->problem;
}

const uint8_t *image_bytes(const struct image *image, size_t *size)
{
	*size = image->size;
	return image->bytes;
}

struct build_id image_build_id(const struct image *image)
{
	return image->build_id;
}

uint64_t image_fingerprint(struct image *image)
{
	if (image->build_id.size)
		return image->identity;
	if (!image->fingerprint)
		image->fingerprint = hash_number(image->identity + image->size) +
				     crc32_z(0, image->bytes, MIN(image->size, MOST_FINGERPRINTED));
	return image->fingerprint;
}

enum code_role image_role(const struct image *image, uint64_t offset)
{
	if (image->is_loader)
		return CODE_LOADER;
	for (size_t i = 0; i < image->plt_count; i++)
		if (range_holds(image->plts[i], offset))
			return CODE_PLT;
	return CODE_ORDINARY;
}

const struct segment *image_segments(const struct image *image, size_t *count)
{
	*count = image->segments.count;
	return image->segments.items;
}

uint64_t image_link_address(const struct image *image, uint64_t offset)
{
	for (size_t i = 0; i < image->segments.count; i++) {
		const struct segment *segment = &image->segments.items[i];

		if (offset - segment->offset < segment->size)
			return offset - segment->offset + segment->link_address;
	}
	return offset;
}

bool image_offset_of(const struct image *image, uint64_t link_address, uint64_t *offset)
{
	for (size_t i = 0; i < image->segments.count; i++) {
		const struct segment *segment = &image->segments.items[i];

		if (link_address - segment->link_address < segment->size) {
			*offset = link_address - segment->link_address + segment->offset;
			return true;
		}
	}
	return false;
}
