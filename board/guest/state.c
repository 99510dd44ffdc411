/* The kernel's settings: changing them, and noticing that a command has. */
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "guest.h"

void set_kernel_value(const char *path, int value)
{
	int file = must(open(path, O_WRONLY), path);

	must(dprintf(file, "%d\n", value), path);
	close(file);
}

char *describe_board(void)
{
	static const char pattern[] =
		"{/sys/devices/system/cpu/online,"
		"/sys/module/*/{initstate,taint},"
		"/sys/module/{coresight,cstrace}*/parameters/*,"
		"/sys/bus/coresight/devices/*/{enable_sink,enable_source,buffer_size},"
		"/proc/sys/kernel/"
		"{perf_event_mlock_kb,randomize_va_space,core_pattern,kptr_restrict,"
		"pid_max,panic*,sched_*}}";
	char *description;
	size_t size;
	FILE *stream = must_have(open_memstream(&description, &size), "describing the board");
	glob_t files;

	if (glob(pattern, GLOB_BRACE, NULL, &files))
		errx(EXIT_BOARD_FAILED, "the kernel shows no settings");
	for (size_t i = 0; i < files.gl_pathc; i++) {
		char value[64] = "";
		int file = open(files.gl_pathv[i], O_RDONLY);

		if (file < 0)
			continue;
		if (read(file, value, sizeof(value) - 1) >= 0)
			fprintf(stream, "%s %s", files.gl_pathv[i], value);
		close(file);
	}
	globfree(&files);
	fclose(stream);
	return description;
}
