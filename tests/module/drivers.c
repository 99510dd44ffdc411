/* Swaps the driver of the board's ETRs. */
#include "module/drivers.h"

#include "common/assertions.h"
#include "hardware/sysfs.h"

#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define AMBA "/sys/bus/amba/devices/"

enum {
	UNLOAD_ATTEMPTS = 3000,
	UNLOAD_PAUSE_US = 10000,
};

int load_module(const char *parameters)
{
	const char *path = getenv("CSTRACE_MODULE");
	int file = path ? open(path, O_RDONLY) : -1;

	assert_true(file >= 0);

	int code = syscall(SYS_finit_module, file, parameters, 0) ? errno : 0;

	close(file);
	return code;
}

int unload(const char *name)
{
	return syscall(SYS_delete_module, name, O_NONBLOCK) ? errno : 0;
}

const char *all_etrs(void)
{
	static char text[256];
	size_t length = 0;
	glob_t etrs;

	assert_int_equal(glob(AMBA "*.etr", 0, NULL, &etrs), 0);
	for (size_t i = 0; i < etrs.gl_pathc; i++)
		length += snprintf(text + length, sizeof text - length, "%s%s",
				   i ? "," : "devices=", etrs.gl_pathv[i] + strlen(AMBA));
	globfree(&etrs);
	return text;
}

static void unload_when_idle(const char *name)
{
	for (int i = 0; i < UNLOAD_ATTEMPTS && unload(name) == EWOULDBLOCK; i++)
		usleep(UNLOAD_PAUSE_US);
	assert_int_equal(unload(name), ENOENT);
}

void use_no_driver(void)
{
	unload_when_idle("cstrace_sink");
	unload_when_idle("coresight_tmc");
}

static void load_stock_driver(void)
{
	char *arguments[] = {"modprobe", "coresight-tmc", NULL};
	pid_t child;
	int status;

	assert_int_equal(posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ), 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

void use_stock_driver(void)
{
	use_no_driver();
	load_stock_driver();
}

void use_module(const char *parameters)
{
	glob_t etfs;

	use_no_driver();
	assert_int_equal(load_module(PATH_OF("%s %s", all_etrs(), parameters)), 0);
	if (glob(AMBA "*.etf", 0, NULL, &etfs) == 0)
		load_stock_driver();
	globfree(&etfs);
}

int64_t number_in(const char *path)
{
	int64_t number = 0;

	assert_true(read_number(path, &number));
	return number;
}

int64_t sink_count_of(const char *name)
{
	int64_t total = 0;
	glob_t files;

	assert_int_equal(glob(PATH_OF(CORESIGHT "cstrace_sink*/%s", name), 0, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++)
		total += number_in(files.gl_pathv[i]);
	globfree(&files);
	return total;
}
