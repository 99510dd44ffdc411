/* A sink's bytes as its device node gives them, with registers from the caller or from sysfs. */
#include "base/error.h"
#include "decode/unit.h"
#include "files/binaries.h"
#include "files/buffer.h"
#include "hardware/sysfs.h"
#include "hardware/unit.h"

#include <dirent.h>
#include <unistd.h>

struct dumped_unit {
	struct cstrace_unit unit;
	int cpu;
};

struct dump {
	LIST(struct dumped_unit) units;
	LIST(struct writer) writers;
};

static bool holds(const char *folder, const char *name)
{
	return !access(PATH_OF("%s/%s", folder, name), F_OK);
}

static int read_session(struct cstrace_unit *unit, const char *folder)
{
	if (!is_etm4(unit))
		return unit_read_register(&unit->etmcr, folder, "mgmt/etmcr")
			       ?: unit_read_register(&unit->trace_id, folder, "mgmt/etmtraceidr");
	return unit_read_register(&unit->trcconfigr, folder, "mgmt/trcconfig")
		       ?: unit_read_register(&unit->trace_id, folder, "mgmt/trctraceid");
}

static int read_device(struct dump *dump, const char *folder)
{
	struct dumped_unit dumped;
	int64_t number = -1;

	if (holds(folder, "mgmt/tcsr") && read_number(PATH_OF("%s/traceid", folder), &number))
		return APPEND(dump->writers, (struct writer){.trace_id = number % TRACE_IDS});
	if (!holds(folder, "trcidr/trcidr0") && !holds(folder, "mgmt/etmidr"))
		return 0;
	read_number(PATH_OF("%s/cpu", folder), &number);
	dumped.cpu = number;
	return unit_read(&dumped.unit, folder)
		       ?: read_session(&dumped.unit, folder) ?: APPEND(dump->units, dumped);
}

static int is_visible(const struct dirent *entry)
{
	return *entry->d_name != '.';
}

/* The folder is one trace unit's, or holds those of all devices. */
static int read_sysfs(struct dump *dump, const char *folder)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_visible, versionsort);

	if (count < 0)
		return fail(errno, "cannot read %s: %m", folder);

	int error = read_device(dump, folder);

	for (int i = 0; i < count; i++) {
		if (!error)
			error = read_device(dump, PATH_OF("%s/%s", folder, entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	if (!error && !dump->units.count)
		return fail(ENODEV,
			    "%s holds no trace unit; name a copy of /sys/bus/coresight/devices",
			    folder);
	return error;
}

static int make_program(struct binaries *binaries, struct program **program)
{
	struct file *file = binaries->file;
	struct space *space;
	int error = file_new_space(file, &space, NULL);

	if (error)
		return error;
	error = binaries_finish_kernel(binaries, space)
			?: file_new_program(file, space, NULL, program);
	space_release(space);
	return error;
}

static void free_dump(void *state)
{
	struct dump *dump = state;

	free(dump->units.items);
	free(dump->writers.items);
	free(dump);
}

int dump_load(struct binaries *binaries, struct bytes contents)
{
	const struct cstrace_load_options *options = binaries->options;
	struct file *file = binaries->file;
	struct dump *dump = calloc(1, sizeof *dump);
	struct program *program = NULL;

	if (!dump)
		return fail_no_memory();
	file_set_format(file, (struct format){.free = free_dump}, dump);

	int error = file_set_lanes(file, 1) ?: make_program(binaries, &program);

	for (size_t i = 0; i < options->unit_count && !error; i++)
		error = APPEND(dump->units, (struct dumped_unit){options->units[i], -1});
	if (!error && options->sysfs)
		error = read_sysfs(dump, options->sysfs);
	for (size_t i = 0; i < dump->units.count && !error; i++) {
		const struct dumped_unit *dumped = &dump->units.items[i];

		error = APPEND(dump->writers,
			       (struct writer){&dumped->unit, dumped->unit.trace_id % TRACE_IDS,
					       dumped->cpu, program, 0});
	}
	return error
		       ?: list_buffer(file, contents, !options->unformatted, dump->writers.items,
				      dump->writers.count);
}
