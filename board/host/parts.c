/* Finds the files that a board is made from, and has the missing ones fetched. */
#include <elf.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

/* An arm64 machine has no cross build. */
#ifdef __aarch64__
#define USUAL_MODULE "kernel-module/cstrace_sink.ko"
#else
#define USUAL_MODULE "../arm64/kernel-module/cstrace_sink.ko"
#endif

#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

/* Returns the folder that cstrace-board-fetch prints. */
static char *fetch(const char *helpers, const char *what, const char *which)
{
	char *script = text("%s/cstrace-board-fetch", helpers);
	char folder[PATH_MAX] = "";
	int output = memory_file("fetch", NULL, 0);
	int status;

	pid_t pid = must(fork(), "fork");
	if (pid == 0) {
		dup2(must(open("/dev/null", O_RDONLY), "/dev/null"), STDIN_FILENO);
		dup2(output, STDOUT_FILENO);
		execl(script, script, what, which, NULL);
		err(EXIT_BOARD_FAILED, "%s", script);
	}
	if (waitpid(pid, &status, 0) < 0 || status ||
	    pread(output, folder, sizeof(folder) - 1, 0) <= 0)
		errx(EXIT_BOARD_FAILED, "cannot fetch the guest's %s", what);
	close(output);
	free(script);
	return text("%.*s", (int)strlen(folder) - 1, folder);
}

static bool is_elf(const char *path)
{
	char magic[SELFMAG] = {0};
	int file = must(open(path, O_RDONLY | O_CLOEXEC), path);

	must(read(file, magic, sizeof(magic)), path);
	close(file);
	return memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static char *find_module(const char *named, const char *folder)
{
	char *usual = text("%s/%s", folder, USUAL_MODULE);
	char *module = realpath(*named ? named : usual, NULL);

	if (!module)
		err(EXIT_BOARD_FAILED, "build the module, or name it with --module=FILE; %s",
		    *named ? named : usual);
	if (!is_elf(module))
		errx(EXIT_BOARD_FAILED, "%s is not an ELF file; if it is compressed, unpack it",
		     module);
	free(usual);
	return module;
}

struct parts find_parts(const struct options *options)
{
	char *program = must_have(realpath("/proc/self/exe", NULL), "/proc/self/exe");
	char *folder = dirname(program);
	struct parts parts = {.helpers = text("%s/board", folder)};

	if (options->module)
		parts.module = find_module(options->module, folder);
	parts.sysroot = fetch(parts.helpers, "sysroot", NULL);
	parts.kernel = fetch(parts.helpers, "kernel", options->kernel);
	free(program);
	return parts;
}

static void mix(uint64_t *hash, const void *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*hash = (*hash ^ ((const uint8_t *)data)[i]) * FNV_PRIME;
}

static void mix_file(uint64_t *hash, const char *folder, const char *name)
{
	char *path = text("%s%s", folder, name);
	struct stat status;

	must(stat(path, &status), path);
	mix(hash, &status.st_dev, sizeof(status.st_dev));
	mix(hash, &status.st_ino, sizeof(status.st_ino));
	if (S_ISREG(status.st_mode) && status.st_size)
		mix(hash, &status.st_mtim, sizeof(status.st_mtim));
	free(path);
}

uint64_t identify_board(const struct options *options, const struct parts *parts)
{
	int process[] = {geteuid(), getegid(), getpriority(PRIO_PROCESS, 0)};
	uint64_t hash = FNV_BASIS;

	mix(&hash, &options->hardware, sizeof(options->hardware));
	mix(&hash, &options->pointer_authentication, sizeof(options->pointer_authentication));
	mix(&hash, process, sizeof(process));
	mix_file(&hash, "/", "");
	mix_file(&hash, "/proc/self/", "ns/mnt");
	mix_file(&hash, "/proc/self/", "exe");
	mix_file(&hash, parts->helpers, "/init");
	mix_file(&hash, parts->helpers, "/plugin.so");
	mix_file(&hash, parts->sysroot, "/unpacked");
	mix_file(&hash, parts->kernel, "/image");
	if (parts->module)
		mix_file(&hash, parts->module, "");
	return hash;
}
