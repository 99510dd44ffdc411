/* The kernel's code, from a vmlinux or from a copy of kcore. */
#include "base/error.h"
#include "base/path.h"
#include "files/binaries.h"
#include "image/symbols.h"

#include <inttypes.h>

#define KERNEL_NAME "[kernel.kallsyms]"

enum {
	LONGEST_KALLSYMS_LINE = 1024
};

static bool is_core(const struct image *image)
{
	Elf32_Ehdr header;

	return read_elf_header(image, &header) && header.e_type == ET_CORE;
}

/* Opens the caller's kernel. `*core` is NULL unless that is a kcore. */
static int open_core(struct binaries *binaries, struct image **core)
{
	const char *path = binaries->options->kernel;

	*core = NULL;
	if (!path)
		return 0;

	int error = image_open(core, path, KERNEL_NAME) ?: file_keep_image(binaries->file, *core);

	if (!error && !is_core(*core))
		*core = NULL;
	return error;
}

/* The link address of the symbol by which perf says where the kernel was put. */
static uint64_t link_address_of(struct image *image, const char *name)
{
	const struct symbol *symbols;
	size_t count;

	if (!image_symbols(image, &symbols, &count))
		for (size_t i = 0; i < count; i++)
			if (symbols[i].name && !strcmp(symbols[i].name, name))
				return image_link_address(image, symbols[i].offset);

	/* _text opens the first segment. */
	const struct segment *segments = image_segments(image, &count);

	return count ? segments->link_address : 0;
}

static int map_vmlinux(struct binaries *binaries, const struct binary *binary,
		       struct mapping mapping, struct space *space)
{
	const char *symfs = binaries->options->symfs, *given = binaries->options->kernel;
	struct binary listed = {.name = KERNEL_NAME, .id = binary->id};
	int error = binaries_find(binaries, KERNEL_NAME, binaries_expected(binaries, &listed),
				  given
					  ?: symfs ? PATH_OF("%s/vmlinux", symfs)
						   : NULL,
				  &mapping.image);

	if (error)
		return error;
	binaries->kernel_mapped = true;
	if (image_problem(mapping.image)) {
		/* simpleperf, and perf if it may not know better, give the kernel every address. */
		mapping.range.start = mapping.range.start ?: UINT64_C(1) << 63;
		return file_map(binaries->file, space, mapping);
	}

	/* The offset is the symbol's address, or 0 if kptr_restrict hid that. */
	uint64_t link_address = link_address_of(mapping.image, binary->name + strlen(KERNEL_NAME));

	return space_map_elf(space, mapping.image,
			     mapping.offset ? mapping.offset - link_address : 0);
}

int binaries_map_kernel(struct binaries *binaries, const struct binary *binary,
			struct mapping mapping, struct space *space)
{
	struct image *core;

	if (strncmp(binary->name, KERNEL_NAME, strlen(KERNEL_NAME)) != 0)
		return binaries_unusable(binaries, binary->name,
					 "a module's file is not its code as loaded; record with "
					 "--kcore",
					 &mapping.image)
			       ?: file_map(binaries->file, space, mapping);
	if (binaries->kernel_mapped || binaries->kernel_symbol)
		return 0;

	int error = open_core(binaries, &core);

	if (error || !core)
		return error ?: map_vmlinux(binaries, binary, mapping, space);
	binaries->kernel_symbol = binary->name + strlen(KERNEL_NAME);
	binaries->kernel_address = mapping.offset;
	return 0;
}

static int add_kallsyms_line(const struct binaries *binaries, struct image *core, char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16), offset;
	const char *type = strtok_r(rest, " \t\n", &rest);
	const char *name = type ? strtok_r(NULL, " \t\n", &rest) : NULL;

	if (!name || !address)
		return 0;
	if (binaries->kernel_address && !strcmp(name, binaries->kernel_symbol) &&
	    address != binaries->kernel_address)
		return fail(EINVAL,
			    "%s is from another boot: it has %s at %#" PRIx64
			    ", and the recording at %#" PRIx64,
			    binaries->options->kernel, name, address, binaries->kernel_address);
	if (!strchr("tTwW", *type) || !image_offset_of(core, address, &offset))
		return 0;
	return image_add_symbol(core, offset, 0, name);
}

/* perf puts a copy of kallsyms beside its copy of kcore. */
static int add_kallsyms(const struct binaries *binaries, struct image *core)
{
	const char *path = binaries->options->kernel;
	char line[LONGEST_KALLSYMS_LINE];
	struct bytes text;
	int error = 0;

	if (bytes_map_file(&text, PATH_OF("%.*skallsyms", (int)(basename(path) - path), path)))
		return 0;
	for (struct bytes rest = text; rest.size && !error;) {
		const uint8_t *end = memchr(rest.data, '\n', rest.size);
		size_t length = end ? (size_t)(end - rest.data) : rest.size;

		snprintf(line, sizeof line, "%.*s", (int)MIN(length, sizeof line), rest.data);
		error = add_kallsyms_line(binaries, core, line);
		rest = bytes_from(rest, length + 1);
	}
	bytes_unmap(text);
	return error;
}

int binaries_finish_kernel(struct binaries *binaries, struct space *space)
{
	static const struct binary unplaced = {.name = KERNEL_NAME};
	struct image *core;

	if (!binaries->options->kernel || binaries->kernel_mapped)
		return 0;

	int error = open_core(binaries, &core);

	if (error || !core)
		return error ?: map_vmlinux(binaries, &unplaced, (struct mapping){0}, space);
	return add_kallsyms(binaries, core) ?: space_map_elf(space, core, 0);
}
