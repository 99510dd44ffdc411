/* Snapshots of the running process. Objects are looked at within dl_iterate_phdr(), which keeps
 * them from being unloaded meanwhile. */
#include "image/process.h"

#include "base/error.h"
#include "image/private.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#ifdef __aarch64__
#include <sys/ifunc.h>
#endif

#define OWN_PROGRAM "/proc/self/exe"

enum {
	LARGEST_COPY = 32 << 20
};

struct snapshot {
	struct space *space;
	const struct space *previous;
	bool is_past_loader;
};

static int read_generation(struct dl_phdr_info *object, size_t size, void *generation)
{
	(void)size;
	*(uint64_t *)generation = object->dlpi_adds + object->dlpi_subs;
	return 1;
}

uint64_t process_generation(void)
{
	uint64_t generation = 0;

	dl_iterate_phdr(read_generation, &generation);
	return generation;
}

static const uint8_t *memory_of(const struct dl_phdr_info *object, const ElfW(Phdr) * segment)
{
	return (const uint8_t *)(object->dlpi_addr + segment->p_vaddr);
}

static bool is_code(const ElfW(Phdr) * segment)
{
	return segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && segment->p_filesz;
}

static const ElfW(Phdr) * first_code(const struct dl_phdr_info *object)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++)
		if (is_code(&object->dlpi_phdr[i]))
			return &object->dlpi_phdr[i];
	return NULL;
}

static bool holds(const struct dl_phdr_info *object, uint64_t address)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD &&
		    address - (uintptr_t)memory_of(object, segment) < segment->p_filesz)
			return true;
	}
	return false;
}

static struct build_id loaded_build_id(const struct dl_phdr_info *object)
{
	struct build_id id = {0};

	for (size_t i = 0; !id.size && i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		const uint8_t *notes = memory_of(object, segment);

		if (segment->p_type == PT_NOTE && holds(object, (uintptr_t)notes))
			id = build_id_in_notes(notes, segment->p_filesz, segment->p_align);
	}
	return id;
}

/* A segment may hold constants between which AddressSanitizer, in the caller's program, forbids
 * reading. It watches memcpy() and memcmp(), so these stand in for them. */
__attribute__((no_sanitize_address)) static void
copy_unchecked(uint8_t *to, const volatile uint8_t *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		to[i] = from[i];
}

__attribute__((no_sanitize_address)) static bool
equal_unchecked(const uint8_t *a, const volatile uint8_t *b, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (a[i] != b[i])
			return false;
	return true;
}

/* The ELF header is left out, since an image rebuilt from memory changes it. */
static bool has_loaded_bytes(const struct dl_phdr_info *object, const ElfW(Phdr) * segment,
			     const struct image *image)
{
	size_t skipped = segment->p_offset ? 0 : MIN(sizeof(ElfW(Ehdr)), segment->p_filesz);

	return segment->p_offset + segment->p_filesz <= image->size &&
	       equal_unchecked(image->bytes + segment->p_offset + skipped,
			       memory_of(object, segment) + skipped, segment->p_filesz - skipped);
}

static bool is_image_of(const struct dl_phdr_info *object, const struct image *image)
{
	struct build_id id = loaded_build_id(object);

	if (id.size || image->build_id.size)
		return build_ids_equal(id, image->build_id);
	for (size_t i = 0; i < object->dlpi_phnum; i++)
		if (is_code(&object->dlpi_phdr[i]) &&
		    !has_loaded_bytes(object, &object->dlpi_phdr[i], image))
			return false;
	return true;
}

/* The loader may have turned the tags' link addresses into run-time ones. */
static void restore_dynamic_tags(const struct dl_phdr_info *object, const ElfW(Phdr) * segment,
				 uint8_t *file)
{
	ElfW(Dyn) *tags = (ElfW(Dyn) *)(file + segment->p_offset);

	memcpy(tags, memory_of(object, segment), segment->p_filesz);
	for (size_t i = 0; i < segment->p_filesz / sizeof *tags; i++)
		if (tag_locates_table(tags[i].d_tag) && holds(object, tags[i].d_un.d_ptr))
			tags[i].d_un.d_ptr -= object->dlpi_addr;
}

/* Lays out what is loaded as the file had it. Section headers are not loaded. */
static int rebuild_from_memory(const struct dl_phdr_info *object, const char *name,
			       struct image **image)
{
	size_t size = sizeof(ElfW(Ehdr));

	for (size_t i = 0; i < object->dlpi_phnum; i++)
		size = MAX(size, object->dlpi_phdr[i].p_offset + object->dlpi_phdr[i].p_filesz);

	uint8_t *file = calloc(1, size);

	if (!file)
		return fail_no_memory();
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (is_code(segment) || (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W)))
			copy_unchecked(file + segment->p_offset, memory_of(object, segment),
				       segment->p_filesz);
		if (segment->p_type == PT_DYNAMIC)
			restore_dynamic_tags(object, segment, file);
	}

	ElfW(Ehdr) *header = (ElfW(Ehdr) *)file;

	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;

	int result = image_copy(image, file, size, name);

	free(file);
	return result;
}

/* The kernel maps the whole file, which ends with its section headers. */
int process_vdso(struct image **image)
{
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return fail(ENOENT, "this process has no vDSO");
	return image_copy(image, header, header->e_shoff + header->e_shnum * header->e_shentsize,
			  "[vdso]");
}

/* The loader knows the program by no name, and a library by the one it was asked for, which may be
 * relative to a folder that the process has left. */
static const char *find_path(const struct dl_phdr_info *object, char path[PATH_MAX])
{
	if (object->dlpi_name[0] == '/')
		return object->dlpi_name;

	uintptr_t address = (uintptr_t)memory_of(object, first_code(object));
	FILE *maps = fopen("/proc/self/maps", "re");
	bool found = false;

	while (maps && !found && fgets(path, PATH_MAX, maps)) {
		char *rest;
		uintptr_t start = strtoul(path, &rest, 16);

		found = *rest == '-' && address >= start && address < strtoul(rest + 1, NULL, 16);
	}
	if (maps)
		fclose(maps);

	char *name = found ? strchr(path, '/') : NULL;

	if (!name)
		return object->dlpi_name[0] ? object->dlpi_name : program_invocation_name;

	char *deleted = strstr(name, " (deleted)\n");

	*(deleted ? deleted : strchrnul(name, '\n')) = '\0';
	return name;
}

static struct image *open_if_same(const struct dl_phdr_info *object, const char *path,
				  const char *name)
{
	struct image *image;

	if (access(path, R_OK) < 0 || image_open(&image, path, name) < 0)
		return NULL;
	if (is_image_of(object, image))
		return image;
	image_release(image);
	return NULL;
}

static int load_image(const struct snapshot *snapshot, const struct dl_phdr_info *object,
		      struct image **image)
{
	if (holds(object, getauxval(AT_SYSINFO_EHDR)))
		return process_vdso(image);

	char buffer[PATH_MAX];
	const char *name = find_path(object, buffer);

	*image = open_if_same(object, name, name);
	if (!*image && !object->dlpi_name[0])
		*image = open_if_same(object, OWN_PROGRAM, name);
	if (!*image)
		return rebuild_from_memory(object, name, image);

	/* Objects from dlopen() come after the loader. Once such a plug-in is closed, its file may
	 * be overwritten in place, which would show through a mapping. */
	if (snapshot->is_past_loader && (*image)->size <= LARGEST_COPY)
		image_detach(*image);
	return 0;
}

static struct image *image_from_before(const struct space *previous,
				       const struct dl_phdr_info *object)
{
	const ElfW(Phdr) *code = first_code(object);
	uint64_t address = (uintptr_t)memory_of(object, code);
	const struct mapping *mapping = previous ? space_find(previous, address) : NULL;

	if (!mapping || !mapping->image->segments.count ||
	    mapping_offset(mapping, address) != code->p_offset ||
	    (object->dlpi_name[0] == '/' && strcmp(object->dlpi_name, mapping->image->name) != 0))
		return NULL;
	return is_image_of(object, mapping->image) ? image_hold(mapping->image) : NULL;
}

static int add_object(struct dl_phdr_info *object, size_t size, void *context)
{
	struct snapshot *snapshot = context;

	(void)size;
	if (!first_code(object))
		return 0;

	struct image *image = image_from_before(snapshot->previous, object);
	int result = image ? 0 : load_image(snapshot, object, &image);

	if (result < 0)
		return result;
	snapshot->is_past_loader |= image->is_loader;
	result = space_map_elf(snapshot->space, image, object->dlpi_addr);
	image_release(image);
	return result;
}

static uint64_t call_resolver(uint64_t address)
{
#ifdef __aarch64__
	__ifunc_arg_t features = {
		._size = sizeof features,
		._hwcap = getauxval(AT_HWCAP),
		._hwcap2 = getauxval(AT_HWCAP2),
	};

	return ((uintptr_t(*)(uint64_t, const __ifunc_arg_t *))address)(
		features._hwcap | _IFUNC_ARG_HWCAP, &features);
#else
	return ((uintptr_t(*)(unsigned long))(uintptr_t)address)(getauxval(AT_HWCAP));
#endif
}

struct ifunc {
	const struct space *space;
	uint64_t resolver, target;
};

static int resolve_if_loaded(struct dl_phdr_info *object, size_t size, void *context)
{
	struct ifunc *ifunc = context;

	(void)size;
	if (!first_code(object) || !holds(object, ifunc->resolver))
		return 0;

	struct image *image = image_from_before(ifunc->space, object);

	if (image)
		ifunc->target = call_resolver(ifunc->resolver);
	image_release(image);
	return 1;
}

static uint64_t run_ifunc(const struct space *space, uint64_t resolver)
{
	struct ifunc ifunc = {.space = space, .resolver = resolver};

	dl_iterate_phdr(resolve_if_loaded, &ifunc);
	return ifunc.target;
}

int process_snapshot(struct space **space, const struct space *previous)
{
	struct snapshot snapshot = {.previous = previous};
	int result = space_new(&snapshot.space, NULL);

	if (result == 0)
		result = dl_iterate_phdr(add_object, &snapshot);
	if (result < 0) {
		space_release(snapshot.space);
		return result;
	}
	space_set_ifunc_runner(snapshot.space, run_ifunc);
	*space = snapshot.space;
	return 0;
}
