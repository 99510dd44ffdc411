/* Reads the tracers, the sinks and the links between them from sysfs. */
#include "capture/machine.h"

#include "base/error.h"
#include "base/util.h"
#include "hardware/sysfs.h"
#include "hardware/unit.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	MOST_CPUS = 4096,
	MOST_SINKS = 4096,
	LONGEST_PATH = 32,	   /* in devices */
	MOST_LINKS_PER_CPU = 1024, /* ends the search of a damaged copy, whose links may loop */
	DEBUG_DISABLED = 2,	   /* in a field of TRCAUTHSTATUS */
};

static const struct {
	const char *prefix;
	enum sink_kind kind;
	const char *size_file;
	size_t size_unit;
} sink_drivers[] = {
	{"trbe", SINK_TRBE, NULL, 0},
	{"cstrace_sink", SINK_MODULE, NULL, 0},
	{"tmc_etr", SINK_ETR, NULL, 0},
	{"tmc_etf", SINK_ETF, "mgmt/rsz", 4},
	{"tmc_etb", SINK_ETF, "mgmt/rsz", 4},
	{"etb", SINK_ETB, "mgmt/rdp", 4},
	{"ultra_smb", SINK_SMB, "mgmt/buf_size", 1},
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Gives the name of the device that a symbolic link leads to. */
static bool read_link_name(const char *path, char name[DEVICE_NAME_SIZE])
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof target - 1);

	if (length < 0)
		return false;
	target[length] = '\0';
	return snprintf(name, DEVICE_NAME_SIZE, "%s", basename(target)) < DEVICE_NAME_SIZE;
}

static void read_sink(const struct machine *machine, struct sink *sink)
{
	int64_t id = 0, size = 0;

	read_number(PATH_OF("%s" PMU_FOLDER "/sinks/%s", machine->root, sink->name), &id);
	sink->id = id;
	for (size_t i = 0; i < COUNT_OF(sink_drivers); i++) {
		if (!starts_with(sink->name, sink_drivers[i].prefix))
			continue;
		sink->kind = sink_drivers[i].kind;
		if (sink_drivers[i].size_file)
			read_number(PATH_OF("%s" DEVICES_FOLDER "/%s/%s", machine->root, sink->name,
					    sink_drivers[i].size_file),
				    &size);
		sink->capacity = (uint32_t)size * sink_drivers[i].size_unit;
	}
}

static int is_device(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && strlen(entry->d_name) < DEVICE_NAME_SIZE;
}

static int read_sinks(struct machine *machine)
{
	struct dirent **entries;
	int count = scandir(PATH_OF("%s" PMU_FOLDER "/sinks", machine->root), &entries, is_device,
			    versionsort);

	if (count < 0)
		return errno == ENOMEM ? fail_no_memory() : 0;
	machine->sinks = calloc(count + 1, sizeof *machine->sinks);
	for (int i = 0; i < count; i++) {
		if (machine->sinks && i < MOST_SINKS) {
			struct sink *sink = &machine->sinks[machine->sink_count++];

			memcpy(sink->name, entries[i]->d_name, strlen(entries[i]->d_name));
			read_sink(machine, sink);
		}
		free(entries[i]);
	}
	free(entries);
	return machine->sinks ? 0 : fail_no_memory();
}

static void note_distance(const struct machine *machine, struct cpu *cpu, const char *device,
			  int distance)
{
	for (int i = 0; i < machine->sink_count; i++)
		if (strcmp(machine->sinks[i].name, device) == 0 &&
		    (!cpu->distances[i] || distance < cpu->distances[i]))
			cpu->distances[i] = distance;
}

static void follow_links(const struct machine *machine, struct cpu *cpu, const char *device,
			 int distance, int *links_left)
{
	char *folder;

	note_distance(machine, cpu, device, distance);
	if (distance == LONGEST_PATH ||
	    asprintf(&folder, "%s" DEVICES_FOLDER "/%s/connections", machine->root, device) < 0)
		return;

	DIR *links = opendir(folder);

	for (struct dirent *link; links && *links_left > 0 && (link = readdir(links));) {
		char next[DEVICE_NAME_SIZE];

		if (starts_with(link->d_name, "out:") &&
		    read_link_name(PATH_OF("%s/%s", folder, link->d_name), next)) {
			--*links_left;
			follow_links(machine, cpu, next, distance + 1, links_left);
		}
	}
	if (links)
		closedir(links);
	free(folder);
}

static int read_registers(struct cpu *cpu, const char *folder)
{
	uint32_t trcidr4, trcidr5;
	int64_t authentication = 0;
	int error = unit_read(&cpu->unit, folder);

	if (error)
		return error;
	if (cpu->unit.protocol != CSTRACE_ETMV4 && cpu->unit.protocol != CSTRACE_ETE)
		return fail(ENODEV,
			    "%s is an ETMv3 or a PTM; libcstrace decodes their trace, but captures "
			    "only from ETMv4 and ETE. Record with `perf record -e cs_etm//u`",
			    cpu->tracer);
	if (unit_read_register(&trcidr4, folder, "trcidr/trcidr4") ||
	    unit_read_register(&trcidr5, folder, "trcidr/trcidr5"))
		return -ENODEV;
	read_number(PATH_OF("%s/mgmt/trcauthstatus", folder), &authentication);
	cpu->comparator_pairs = bits(trcidr4, 3, 0);
	cpu->counters = bits(trcidr5, 30, 28);
	cpu->forbidden = bits(authentication, 3, 2) == DEBUG_DISABLED;
	return 0;
}

static int read_cpu(const struct machine *machine, int number)
{
	struct cpu *cpu = &machine->cpus[number];
	char folder[PATH_MAX], trbe[DEVICE_NAME_SIZE];
	int links_left = MOST_LINKS_PER_CPU;
	int64_t online = 1; /* a CPU that cannot go offline has no such file */

	read_number(PATH_OF("%s/sys/devices/system/cpu/cpu%d/online", machine->root, number),
		    &online);
	cpu->online = online;
	cpu->distances = calloc(machine->sink_count + 1, sizeof *cpu->distances);
	if (!cpu->distances)
		return fail_no_memory();
	if (!read_link_name(format_path(folder, "%s" PMU_FOLDER "/cpu%d", machine->root, number),
			    cpu->tracer))
		return 0;

	/* A TRBE belongs to its CPU, and has no link. */
	snprintf(trbe, sizeof trbe, "trbe%d", number);
	note_distance(machine, cpu, trbe, 1);
	follow_links(machine, cpu, cpu->tracer, 0, &links_left);

	/* The registers of a CPU that is offline read as garbage. */
	return cpu->online ? read_registers(cpu, folder) : 0;
}

static int read_cpus(struct machine *machine)
{
	char path[PATH_MAX], list[PATH_MAX];

	if (!read_line(format_path(path, "%s/sys/devices/system/cpu/present", machine->root), list,
		       sizeof list))
		return fail(ENODEV, "cannot read %s: %m", path);

	const char *last = list + strlen(list);

	while (last > list && !strchr(",-", last[-1]))
		last--;

	unsigned long highest = strtoul(last, NULL, 10);

	if (highest >= MOST_CPUS)
		return fail(ENODEV, "%s lists more than %d CPUs", path, MOST_CPUS);
	machine->cpus = calloc(highest + 1, sizeof *machine->cpus);
	if (!machine->cpus)
		return fail_no_memory();
	machine->cpu_count = highest + 1;

	int error = 0;

	for (int number = 0; number < machine->cpu_count && !error; number++)
		error = read_cpu(machine, number);
	return error;
}

static int read_kernel_version(const struct machine *machine)
{
	char release[128];
	char *end;

	if (!read_line(PATH_OF("%s/proc/sys/kernel/osrelease", machine->root), release,
		       sizeof release))
		return 0;

	uint8_t major = strtoul(release, &end, 10);
	uint8_t minor = *end == '.' ? strtoul(end + 1, NULL, 10) : 0;

	return KERNEL_VERSION_OF(major, minor);
}

static int explain_missing_pmu(const char *root)
{
#ifndef __aarch64__
	if (!root[0])
		return fail(ENODEV, "there is no CoreSight here, as this is not an arm64 program; "
				    "build it for arm64, and run it on Arm hardware or under "
				    "cstrace-board");
#endif
	if (access(PATH_OF("%s/sys/bus", root), F_OK) != 0)
		return fail(ENODEV,
			    "CoreSight cannot be found, as there is no sysfs at %s/sys; mount it "
			    "with `mount -t sysfs sysfs /sys`",
			    root);
	return fail(ENODEV,
		    "there is no CoreSight here: the kernel has no cs_etm PMU. Try `sudo modprobe "
		    "-a coresight-etm4x coresight-funnel coresight-replicator coresight-tmc`. "
		    "Virtual machines have no CoreSight; use bare metal or cstrace-board");
}

int machine_read(struct machine *machine, const char *root)
{
	int64_t type;

	*machine = (struct machine){.root = strdup(root)};
	if (!machine->root)
		return fail_no_memory();
	machine->kernel = read_kernel_version(machine);
	if (!read_number(PATH_OF("%s" PMU_FOLDER "/type", root), &type))
		return explain_missing_pmu(root);
	machine->pmu_type = type;

	int error = read_sinks(machine);

	return error ? error : read_cpus(machine);
}

void machine_destroy(struct machine *machine)
{
	for (int i = 0; i < machine->cpu_count; i++)
		free(machine->cpus[i].distances);
	free(machine->cpus);
	free(machine->sinks);
	free(machine->root);
}

const struct sink *machine_sink_held_by_sysfs(const struct machine *machine)
{
	for (int i = 0; i < machine->sink_count; i++) {
		const struct sink *sink = &machine->sinks[i];
		int64_t enabled;

		if (sink->cpu_count &&
		    read_number(PATH_OF("%s" DEVICES_FOLDER "/%s/enable_sink", machine->root,
					sink->name),
				&enabled) &&
		    enabled)
			return sink;
	}
	return NULL;
}

int64_t machine_setting(const struct machine *machine, const char *name, int64_t otherwise)
{
	read_number(PATH_OF("%s/proc/sys/kernel/%s", machine->root, name), &otherwise);
	return otherwise;
}
