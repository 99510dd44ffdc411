/* Builds the part of sysfs that describes a machine's CoreSight, in a temporary folder. */
#include "capture/tree.h"

#include "capture/machine.h"
#include "common/files.h"
#include "hardware/sysfs.h"

#include <stdio.h>
#include <unistd.h>

static char root[PATH_MAX];
static int links_made, sinks_made;

void tree_write(const char *line, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof path, format, arguments);
	va_end(arguments);
	write_string(PATH_OF("%s%s", root, path), PATH_OF("%s\n", line));
}

const char *tree_start(const char *kernel_release, int cpus)
{
	tree_remove(NULL);
	make_scratch_folder(root);
	tree_write(kernel_release, "/proc/sys/kernel/osrelease");
	tree_write(PATH_OF("0-%d", cpus - 1), "/sys/devices/system/cpu/present");
	tree_write("9", PMU_FOLDER "/type");
	tree_write("config2:0-31", PMU_FOLDER "/format/sinkid");
	tree_write("config:28", PMU_FOLDER "/format/timestamp");
	return root;
}

int tree_remove(void **state)
{
	(void)state;
	if (root[0])
		remove_folder(root);
	root[0] = '\0';
	links_made = sinks_made = 0;
	return 0;
}

void tree_add_sink(const char *name)
{
	tree_write(PATH_OF("0x%08x", ++sinks_made), PMU_FOLDER "/sinks/%s", name);
}

static void link_to_device(const char *device, const char *path)
{
	make_parents(path);
	assert_int_equal(symlink(PATH_OF("%s" DEVICES_FOLDER "/%s", root, device), path), 0);
}

void tree_add_link(const char *from, const char *to)
{
	link_to_device(to, PATH_OF("%s" DEVICES_FOLDER "/%s/connections/out:%d", root, from,
				   links_made++));
}

void tree_add_tracer(int cpu, const char *to)
{
	/* Those of a Cortex-A53. */
	static const char *const registers[][2] = {
		{"trcidr0", "0x28000ea1"}, {"trcidr1", "0x4100f403"}, {"trcidr2", "0x488"},
		{"trcidr4", "0x11170004"}, {"trcidr5", "0x28c7081e"}, {"trcidr8", "0x0"},
	};
	char name[DEVICE_NAME_SIZE];

	snprintf(name, sizeof name, "etm%d", cpu);
	for (size_t i = 0; i < sizeof registers / sizeof *registers; i++)
		tree_write(registers[i][1], DEVICES_FOLDER "/%s/trcidr/%s", name, registers[i][0]);
	link_to_device(name, PATH_OF("%s" PMU_FOLDER "/cpu%d", root, cpu));
	if (to)
		tree_add_link(name, to);
}
