/* Packs the guest's init and its first modules into a cpio archive, in the "newc" format. */
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

#define ALIGNMENT 4

static void align(int archive)
{
	off_t size = lseek(archive, 0, SEEK_CUR);

	write_all(archive, (char[ALIGNMENT]){0}, -size & (ALIGNMENT - 1));
}

/* The fields: inode, mode, user, group, links, time, size, four device numbers, name size, sum. */
static void add_header(int archive, const char *name, size_t size)
{
	must(dprintf(archive, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x%s%c", 0,
		     S_IFREG | 0755, 0, 1, 0, size, 0, strlen(name) + 1, 0, name, '\0'),
	     "writing the initramfs");
	align(archive);
}

static void add_file(int archive, const char *name, const char *path)
{
	int file = must(open(path, O_RDONLY), path);

	add_header(archive, name, must(lseek(file, 0, SEEK_END), path));
	copy_file(file, 0, archive);
	align(archive);
	close(file);
}

int make_initramfs(const struct parts *parts)
{
	int archive = memory_file("initramfs", NULL, 0);
	char *init = text("%s/init", parts->helpers);
	glob_t modules;

	add_file(archive, "init", init);
	/* The folder's own name could read as a pattern. */
	must(chdir(parts->kernel), parts->kernel);
	if (glob("boot-modules/*.ko", 0, NULL, &modules))
		errx(EXIT_BOARD_FAILED, "%s has no modules; remove it to fetch it again",
		     parts->kernel);
	for (size_t i = 0; i < modules.gl_pathc; i++) {
		const char *path = modules.gl_pathv[i];

		if (!parts->module || !strstr(path, "coresight-tmc"))
			add_file(archive, basename(path), path);
	}
	/* Its name sorts after the numbered ones. */
	if (parts->module)
		add_file(archive, "cstrace_sink.ko", parts->module);
	add_header(archive, "TRAILER!!!", 0);
	globfree(&modules);
	free(init);
	return archive;
}
