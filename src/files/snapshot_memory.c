/* The memory dumps of a snapshot, and the programs that they make. */
#include "base/error.h"
#include "files/snapshot.h"

enum {
	MOST_DUMPS = 16384,

	NON_SECURE = 1 << SPACE_EL1 | 1 << SPACE_EL2,
	SECURE = 1 << SPACE_SECURE_EL1 | 1 << SPACE_SECURE_EL2 | 1 << SPACE_EL3,
};

/* The trace's context counts Realm state as Non-secure. */
static const struct {
	const char *name;
	unsigned spaces;
} space_names[] = {
	{"N", NON_SECURE},
	{"R", NON_SECURE},
	{"S", SECURE},
	{"P", 1 << SPACE_EL1 | 1 << SPACE_SECURE_EL1},
	{"NP", 1 << SPACE_EL1},
	{"SP", 1 << SPACE_SECURE_EL1 | 1 << SPACE_EL3},
	{"H", 1 << SPACE_EL2},
	{"EL1N", 1 << SPACE_EL1},
	{"EL1R", 1 << SPACE_EL1},
	{"EL1S", 1 << SPACE_SECURE_EL1},
	{"EL2", 1 << SPACE_EL2},
	{"EL2N", 1 << SPACE_EL2},
	{"EL2R", 1 << SPACE_EL2},
	{"EL2S", 1 << SPACE_SECURE_EL2},
	{"EL3", 1 << SPACE_EL3},
	{"ROOT", 1 << SPACE_EL3},
};

static unsigned spaces_named(const char *name)
{
	for (size_t i = 0; name && i < COUNT_OF(space_names); i++)
		if (!strcasecmp(name, space_names[i].name))
			return space_names[i].spaces | 1 << SPACE_UNKNOWN;
	return NON_SECURE | SECURE | 1 << SPACE_UNKNOWN;
}

enum memory_space memory_space_of(const struct context *context)
{
	if (context->exception_level == 3)
		return SPACE_EL3;
	if (context->exception_level == 2)
		return context->secure ? SPACE_SECURE_EL2 : SPACE_EL2;
	return context->secure ? SPACE_SECURE_EL1 : SPACE_EL1;
}

/* A dump that is missing matters only if the trace enters it. */
static int find_image(struct snapshot *snapshot, const char *name, struct image **image)
{
	char path[PATH_MAX];

	for (size_t i = 0; i < snapshot->dumps.count; i++) {
		*image = snapshot->dumps.items[i].mapping.image;
		if (!strcmp(image_name(*image), name))
			return 0;
	}

	int error = snapshot_path(snapshot, name, path) ?: image_open(image, path, name);

	if (error && error != -ENOMEM)
		error = image_unusable(image, name, cstrace_error());
	return error ?: file_keep_image(snapshot->file, *image);
}

static int read_optional(const struct settings *section, const char *key, uint64_t *number)
{
	const struct setting *setting =
		settings_next(section, NULL, section->all.items->section, key);

	return setting ? settings_number(section, setting, number) : 0;
}

/* `section` holds the settings of one [dump] alone. */
static int read_dump(struct snapshot *snapshot, const struct device *device,
		     const struct settings *section)
{
	const char *title = section->all.items->section;
	struct memory_dump dump = {.device = device,
				   .spaces = spaces_named(settings_value(section, title, "space"))};
	struct mapping *mapping = &dump.mapping;
	const char *name, *address;
	uint64_t length = 0;
	size_t size = 0;

	if (snapshot->dumps.count == MOST_DUMPS)
		return fail(EFBIG, "%s:%d: the limit is %d memory dumps in a snapshot",
			    section->path, section->all.items->section_line, MOST_DUMPS);

	int error = settings_require(section, title, "file", &name)
			    ?: settings_require(section, title, "address", &address)
			    ?: read_optional(section, "address", &mapping->range.start)
			    ?: read_optional(section, "offset", &mapping->offset)
			    ?: read_optional(section, "length", &length)
			    ?: find_image(snapshot, name, &mapping->image);

	if (error)
		return error;
	if (!image_problem(mapping->image)) {
		image_bytes(mapping->image, &size);
		size -= MIN(size, mapping->offset);
		length = length ? MIN(length, size) : size;
	}
	mapping->range.end = mapping->range.start + MIN(length, UINT64_MAX - mapping->range.start);
	return APPEND(snapshot->dumps, dump);
}

static int read_device_dumps(struct snapshot *snapshot, const struct device *device)
{
	const struct settings *settings = &device->settings;
	int error = 0;

	for (size_t first = 0, end = 0; first < settings->all.count && !error; first = end) {
		struct setting *items = settings->all.items;

		while (end < settings->all.count &&
		       items[end].section_line == items[first].section_line)
			end++;

		struct settings section = {settings->path, {&items[first], end - first, 0}};

		if (!strncasecmp(items[first].section, "dump", strlen("dump")))
			error = read_dump(snapshot, device, &section);
	}
	return error;
}

int snapshot_read_dumps(struct snapshot *snapshot)
{
	int error = 0;

	for (size_t i = 0; i < snapshot->devices.count && !error; i++)
		error = read_device_dumps(snapshot, &snapshot->devices.items[i]);
	return error;
}

static bool dump_applies(const struct memory_dump *dump, const struct device *core,
			 enum memory_space memory)
{
	return (!core || dump->device == core) && bit(dump->spaces, memory);
}

/* Lays the dumps of one core, or of all, over `base`. Of those that overlap, the first counts. */
static int make_program(struct snapshot *snapshot, const struct device *core,
			enum memory_space memory, const struct space *base,
			struct program **program)
{
	struct space *space;
	int error = file_new_space(snapshot->file, &space, base);

	if (error)
		return error;
	for (size_t i = snapshot->dumps.count; i-- > 0 && !error;)
		if (dump_applies(&snapshot->dumps.items[i], core, memory))
			error = file_map(snapshot->file, space, snapshot->dumps.items[i].mapping);
	if (!error)
		error = file_new_program(snapshot->file, space, NULL, program);
	space_release(space);
	return error;
}

static bool space_has_dumps(const struct snapshot *snapshot, const struct space *space,
			    const struct device *core, enum memory_space memory)
{
	for (size_t i = 0; i < snapshot->dumps.count; i++) {
		const struct memory_dump *dump = &snapshot->dumps.items[i];

		if (!dump_applies(dump, core, memory) ||
		    dump->mapping.range.start == dump->mapping.range.end)
			continue;

		const struct mapping *found = space_find(space, dump->mapping.range.start);

		if (!found || !mappings_agree(found, &dump->mapping) ||
		    found->range.end < dump->mapping.range.end)
			return false;
	}
	return true;
}

static bool has_every_dump(const struct snapshot *snapshot, enum memory_space memory)
{
	for (size_t i = 0; i < snapshot->dumps.count; i++)
		if (!bit(snapshot->dumps.items[i].spaces, memory))
			return false;
	return true;
}

/* Programs are shared wherever they would be the same, so that code is classified once. */
int snapshot_programs(struct snapshot *snapshot, const struct device *core,
		      struct program *programs[MEMORY_SPACES])
{
	for (int memory = SPACE_UNKNOWN; memory < MEMORY_SPACES; memory++) {
		struct program **shared = &snapshot->shared[memory];

		if (memory != SPACE_UNKNOWN && has_every_dump(snapshot, memory)) {
			programs[memory] = programs[SPACE_UNKNOWN];
			continue;
		}

		int error = *shared ? 0 : make_program(snapshot, NULL, memory, NULL, shared);

		programs[memory] = *shared;
		if (!error && core &&
		    !space_has_dumps(snapshot, program_space(*shared), core, memory))
			error = make_program(snapshot, core, memory, program_space(*shared),
					     &programs[memory]);
		if (error)
			return error;
	}
	return 0;
}
