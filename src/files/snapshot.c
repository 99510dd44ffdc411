/* Reads a snapshot's devices and trace buffers. */
#include "files/snapshot.h"

#include "base/error.h"
#include "files/buffer.h"

#include <dirent.h>
#include <unistd.h>

enum {
	MOST_DEVICES = 4096,
	MOST_BUFFERS = 256,
	MOST_WRITERS = 4096,

	LONGEST_NAME = 256,

	/* A DSTREAM probe ends each block of its capture with bytes of its own. */
	DSTREAM_BLOCK = 512,
	DSTREAM_PAYLOAD = 504,
};

static bool starts_with(const char *text, const char *prefix)
{
	return !strncasecmp(text, prefix, strlen(prefix));
}

/* Respells the last part of a path as its folder has it. */
static void match_case(char *path)
{
	char *slash = strrchr(path, '/');

	*slash = 0;
	DIR *folder = opendir(path);

	*slash = '/';
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (!strcasecmp(entry->d_name, slash + 1))
			memcpy(slash + 1, entry->d_name, strlen(entry->d_name));
	closedir(folder);
}

int snapshot_path(const struct snapshot *snapshot, const char *name, char path[PATH_MAX])
{
	if (!*name)
		return fail(EBADMSG, "%s: a file's name is left empty", snapshot->folder);

	const char *folder = *name == '/' ? "" : snapshot->folder;

	if (snprintf(path, PATH_MAX, "%s/%s", folder, name + (*name == '/')) >= PATH_MAX)
		return fail(ENAMETOOLONG, "%s: the name %.40s... is too long", snapshot->folder,
			    name);
	if (!access(path, F_OK))
		return 0;
	for (char *end = path + strlen(folder); *end;) {
		*end = '/';
		end += 1 + strcspn(end + 1, "/\\");

		char separator = *end;

		*end = 0;
		if (access(path, F_OK))
			match_case(path);
		*end = separator;
	}
	return 0;
}

static int read_named(const struct snapshot *snapshot, const char *name, struct settings *settings,
		      size_t *budget)
{
	char path[PATH_MAX];

	return snapshot_path(snapshot, name, path) ?: settings_read(settings, path, budget);
}

static int read_device(struct snapshot *snapshot, const char *name, int *cores, size_t *budget)
{
	if (snapshot->devices.count == MOST_DEVICES)
		return fail(EFBIG, "%s lists over %d devices", snapshot->folder, MOST_DEVICES);
	if (APPEND(snapshot->devices, (struct device){.cpu = -1}))
		return -ENOMEM;

	struct device *device = &LAST(snapshot->devices);
	int error = read_named(snapshot, name, &device->settings, budget)
			    ?: settings_require(&device->settings, "device", "name", &device->name);

	if (error)
		return error;
	device->type = settings_value(&device->settings, "device", "type") ?: "";
	if (!strcasecmp(settings_value(&device->settings, "device", "class") ?: "", "core"))
		device->cpu = (*cores)++;
	return 0;
}

static int read_settings(struct snapshot *snapshot)
{
	struct settings root = {0};
	size_t budget = MOST_INI_BYTES;
	const char *metadata;
	int cores = 0;
	int error = read_named(snapshot, "snapshot.ini", &root, &budget);

	if (error == -ENOENT)
		error = fail(ENOENT, "%s is a folder with no snapshot.ini, so it is not a snapshot",
			     snapshot->folder);
	for (const struct setting *entry = NULL;
	     !error && (entry = settings_next(&root, entry, "device_list", NULL));)
		error = read_device(snapshot, entry->value, &cores, &budget);
	if (!error)
		error = settings_require(&root, "trace", "metadata", &metadata)
				?: read_named(snapshot, metadata, &snapshot->metadata, &budget);
	settings_free(&root);
	return error;
}

static struct device *find_device(const struct snapshot *snapshot, const char *name)
{
	for (size_t i = 0; i < snapshot->devices.count; i++)
		if (!strcasecmp(snapshot->devices.items[i].name, name))
			return &snapshot->devices.items[i];
	return NULL;
}

/* A core names its trace source, or gives its location after an "@". */
static const struct device *core_of(const struct snapshot *snapshot, const struct device *source)
{
	const char *location = settings_value(&source->settings, "device", "location");

	for (const struct setting *pair = NULL;
	     (pair = settings_next(&snapshot->metadata, pair, "core_trace_sources", NULL));)
		if (!strcasecmp(pair->value, source->name) ||
		    (location && *pair->value == '@' && !strcasecmp(pair->value + 1, location)))
			return find_device(snapshot, pair->key);
	return NULL;
}

static int read_register(const struct device *device, const char *name, bool required,
			 uint32_t *value)
{
	const struct setting *setting = settings_next(&device->settings, NULL, "regs", name);
	uint64_t number = 0;

	if (!setting && required)
		return fail(EBADMSG, "%s lacks the register %s, which decoding needs",
			    device->settings.path, name);

	int error = setting ? settings_number(&device->settings, setting, &number) : 0;

	*value = number;
	return error;
}

static int read_unit(const struct device *source, bool formatted, struct cstrace_unit *unit)
{
	const char *type = source->type;

	if (starts_with(type, "ETM4") || starts_with(type, "ETMv4") || starts_with(type, "ETE")) {
		unit->protocol = starts_with(type, "ETE") ? CSTRACE_ETE : CSTRACE_ETMV4;
		return read_register(source, "TRCTRACEIDR", formatted, &unit->trace_id)
			       ?: read_register(source, "TRCCONFIGR", true, &unit->trcconfigr)
			       ?: read_register(source, "TRCIDR0", true, &unit->trcidr0)
			       ?: read_register(source, "TRCIDR1", unit->protocol == CSTRACE_ETMV4,
						&unit->trcidr1)
			       ?: read_register(source, "TRCIDR2", true, &unit->trcidr2)
			       ?: read_register(source, "TRCIDR8", false, &unit->trcidr8)
			       ?: read_register(source, "TRCDEVARCH", false, &unit->trcdevarch);
	}
	if (starts_with(type, "ETM3") || starts_with(type, "ETMv3"))
		unit->protocol = CSTRACE_ETMV3;
	else if (starts_with(type, "PTM") || starts_with(type, "PFT"))
		unit->protocol = CSTRACE_PTM;
	else
		return fail(ENOTSUP,
			    "%s: a trace source of type \"%.40s\" cannot be decoded; ETM3, ETM4, "
			    "ETE and PTM can",
			    source->settings.path, type);
	return read_register(source, "ETMTRACEIDR", formatted, &unit->trace_id)
		       ?: read_register(source, "ETMCR", true, &unit->etmcr)
		       ?: read_register(source, "ETMIDR", true, &unit->etmidr)
		       ?: read_register(source, "ETMCCER", true, &unit->etmccer);
}

static bool is_m_profile(const char *type)
{
	return starts_with(type, "Cortex-M") || starts_with(type, "SC") ||
	       (starts_with(type, "ARMv") && strcasestr(type, "-M"));
}

static int describe_writer(struct snapshot *snapshot, struct device *source, bool formatted,
			   struct writer *writer)
{
	bool is_stm = starts_with(source->type, "STM");

	*writer = (struct writer){.cpu = -1, .origin = source - snapshot->devices.items};
	if (is_stm || starts_with(source->type, "ITM")) {
		uint32_t control = 0;
		int error = read_register(source, is_stm ? "STMTCSR" : "ITMTCR", false, &control);

		writer->trace_id = (int)bits(control, 22, 16) ?: -1;
		return error;
	}

	const struct device *core = core_of(snapshot, source);
	int error = read_unit(source, formatted, &source->unit);

	if (!error && !source->programs[SPACE_UNKNOWN])
		error = snapshot_programs(snapshot, core, source->programs);
	source->unit.trace_id %= TRACE_IDS;
	source->unit.m_profile = core && is_m_profile(core->type);
	writer->unit = &source->unit;
	writer->trace_id = source->unit.trace_id;
	writer->cpu = core ? core->cpu : -1;
	writer->program = source->programs[SPACE_UNKNOWN];
	return error;
}

static bool lists(const char *list, const char *name)
{
	for (char item[LONGEST_NAME]; next_item(&list, item, sizeof item);)
		if (!strcasecmp(item, name))
			return true;
	return false;
}

struct writers {
	LIST(struct writer) all;
};

static int add_writer(struct snapshot *snapshot, struct device *source, bool formatted,
		      struct writers *writers)
{
	struct writer writer;

	if (snapshot->writers++ == MOST_WRITERS)
		return fail(EFBIG, "%s pairs over %d sources with buffers", snapshot->metadata.path,
			    MOST_WRITERS);
	return describe_writer(snapshot, source, formatted, &writer)
		       ?: APPEND(writers->all, writer);
}

static int find_writers(struct snapshot *snapshot, const char *buffer, bool formatted,
			struct writers *writers)
{
	const struct settings *metadata = &snapshot->metadata;
	const struct setting *pair = settings_next(metadata, NULL, "source_buffers", NULL);
	int error = 0;

	/* Without the section, every source writes to the one buffer. */
	for (size_t i = 0; !pair && i < snapshot->devices.count && !error; i++) {
		struct device *device = &snapshot->devices.items[i];

		if (!strcasecmp(settings_value(&device->settings, "device", "class") ?: "",
				"trace_source"))
			error = add_writer(snapshot, device, formatted, writers);
	}
	for (; pair && !error; pair = settings_next(metadata, pair, "source_buffers", NULL)) {
		if (!lists(pair->value, buffer))
			continue;

		struct device *source = find_device(snapshot, pair->key);

		/* In frames, a source that is not described shows as an unknown ID. */
		if (source)
			error = add_writer(snapshot, source, formatted, writers);
		else if (!formatted)
			error = fail(EBADMSG, "%s:%d: no device is named \"%.80s\"", metadata->path,
				     pair->line, pair->key);
	}
	if (!error && !formatted && writers->all.count != 1)
		return fail(EBADMSG,
			    "%s: the unformatted buffer \"%.80s\" must come from one trace source, "
			    "and [source_buffers] gives it %zu",
			    metadata->path, buffer, writers->all.count);
	return error;
}

static int map_named(const struct snapshot *snapshot, const char *name, struct bytes *bytes)
{
	char path[PATH_MAX];

	return snapshot_path(snapshot, name, path) ?: bytes_map_file(bytes, path);
}

static int spool_named(const struct snapshot *snapshot, const char *name, bool dstream,
		       struct spool *spool)
{
	struct bytes bytes;
	int error = map_named(snapshot, name, &bytes);

	if (error)
		return error;
	for (size_t at = 0; at < bytes.size && !error; at += DSTREAM_BLOCK) {
		struct bytes block =
			bytes_part(bytes, at, dstream ? DSTREAM_PAYLOAD : DSTREAM_BLOCK);

		error = spool_write(spool, block.data, block.size);
	}
	bytes_unmap(bytes);
	return error;
}

/* A buffer's contents may be spread over several files. */
static int map_buffer(struct snapshot *snapshot, const char *names, bool dstream,
		      struct bytes *bytes)
{
	struct spool *spool;

	if (!dstream && !strchr(names, ','))
		return map_named(snapshot, names, bytes) ?: file_keep_bytes(snapshot->file, *bytes);

	int error = spool_open(&spool);

	if (error)
		return error;
	for (char name[PATH_MAX]; !error && next_item(&names, name, sizeof name);)
		error = spool_named(snapshot, name, dstream, spool);
	if (!error)
		error = file_keep_spool(snapshot->file, spool, bytes);
	spool_close(spool);
	return error;
}

static int read_buffer(struct snapshot *snapshot, const char *section)
{
	const struct settings *metadata = &snapshot->metadata;
	const char *name, *files, *format;
	int error = settings_require(metadata, section, "name", &name)
			    ?: settings_require(metadata, section, "file", &files)
			    ?: settings_require(metadata, section, "format", &format);

	if (error)
		return error;

	bool dstream = !strcasecmp(format, "dstream_coresight");
	bool formatted = dstream || !strcasecmp(format, "coresight");
	struct writers writers = {0};
	struct bytes bytes;

	if (!formatted && strcasecmp(format, "source_data") != 0)
		return fail(ENOTSUP,
			    "%s: [%s] has the format \"%.40s\"; coresight, dstream_coresight and "
			    "source_data can be decoded",
			    metadata->path, section, format);
	error = find_writers(snapshot, name, formatted, &writers)
			?: map_buffer(snapshot, files, dstream, &bytes)
			?: list_buffer(snapshot->file, bytes, formatted, writers.all.items,
				       writers.all.count);
	free(writers.all.items);
	return error;
}

/* Buffers are decoded in the order of their sections, which is the order of capture. */
static int read_buffers(struct snapshot *snapshot)
{
	const struct settings *metadata = &snapshot->metadata;
	const char *sections, *name;
	char section[LONGEST_NAME];
	int count = 0, section_line = 0;
	int error = settings_require(metadata, "trace_buffers", "buffers", &sections);

	for (const char *rest = sections; !error && next_item(&rest, section, sizeof section);)
		error = count++ < MOST_BUFFERS ? settings_require(metadata, section, "name", &name)
					       : fail(EFBIG, "%s lists over %d buffers",
						      metadata->path, MOST_BUFFERS);
	for (size_t i = 0; i < metadata->all.count && !error; i++) {
		const struct setting *setting = &metadata->all.items[i];

		if (setting->section_line != section_line && lists(sections, setting->section) &&
		    settings_next(metadata, NULL, setting->section, NULL) == setting)
			error = read_buffer(snapshot, setting->section);
		section_line = setting->section_line;
	}
	if (!error && !snapshot->file->lanes->chunks.count)
		return fail(ENODATA, "the buffers of %s hold no instruction trace",
			    snapshot->folder);
	return error;
}

static void identify(struct file *file, const struct listed_chunk *listed,
		     const struct context *context, uint64_t time, struct runner *runner)
{
	const struct snapshot *snapshot = file->state;

	(void)time;
	runner->program =
		snapshot->devices.items[listed->origin].programs[memory_space_of(context)];
}

static void free_snapshot(void *state)
{
	struct snapshot *snapshot = state;

	for (size_t i = 0; i < snapshot->devices.count; i++)
		settings_free(&snapshot->devices.items[i].settings);
	settings_free(&snapshot->metadata);
	free(snapshot->devices.items);
	free(snapshot->dumps.items);
	free(snapshot);
}

int snapshot_load(struct file *file, const char *folder)
{
	struct snapshot *snapshot = calloc(1, sizeof *snapshot);

	if (!snapshot)
		return fail_no_memory();
	snapshot->file = file;
	snapshot->folder = folder;
	file_set_format(file, (struct format){.identify = identify, .free = free_snapshot},
			snapshot);

	int error = file_set_lanes(file, 1) ?: read_settings(snapshot);

	return error ?: snapshot_read_dumps(snapshot) ?: read_buffers(snapshot);
}
