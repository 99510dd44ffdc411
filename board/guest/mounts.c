/* Builds the file tree that commands see: the host's, with arm64 packages laid over /usr. */
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guest.h"

#define SHARE_OPTIONS "trans=virtio,version=9p2000.L,msize=512000,cache=loose,access=any"
#define ROOT "/view"
#define RETRY_MICROSECONDS 5000
#define RETRIES 2000

static void make_folders(const char *path)
{
	char partial[PATH_MAX];

	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		snprintf(partial, sizeof(partial), "%.*s", (int)(end - path), path);
		mkdir(partial, 0755);
	}
}

static void mount_new(const char *type, const char *source, const char *target, unsigned long flags,
		      const char *options)
{
	if (access(target, F_OK))
		make_folders(target);
	/* A share mounts only once, and the last command's mount may still be going away. */
	for (int retries = RETRIES; mount(source, target, type, flags, options); retries--) {
		if (errno != EBUSY || !retries)
			err(EXIT_BOARD_FAILED, "mounting %s", target);
		usleep(RETRY_MICROSECONDS);
	}
}

static void bind(const char *source, const char *target)
{
	mount_new(NULL, source, target, MS_BIND | MS_REC, NULL);
}

void mount_devices(void)
{
	mount_new("proc", "proc", "/proc", 0, NULL);
	mount_new("sysfs", "sysfs", "/sys", 0, NULL);
	mount_new("devtmpfs", "devtmpfs", "/dev", 0, NULL);
	mount_new("devpts", "devpts", "/dev/pts", 0, NULL);
	must(symlink("/proc/self/fd", "/dev/fd"), "/dev/fd");
	must(symlink("fd/0", "/dev/stdin"), "/dev/stdin");
	must(symlink("fd/1", "/dev/stdout"), "/dev/stdout");
	must(symlink("fd/2", "/dev/stderr"), "/dev/stderr");
}

/* These stay mounted, and so cached, from one command to the next. */
void mount_guest_packages(void)
{
	mount_new("9p", "sysroot", "/sysroot", MS_RDONLY | MS_NOSUID, SHARE_OPTIONS);
	mount_new("9p", "kernel", "/kernel", MS_RDONLY | MS_NOSUID, SHARE_OPTIONS);
}

static bool is_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

/* Whether the host's folder would hide what the guest cannot do without. */
static bool belongs_to_guest(const char *folder)
{
	char packaged[PATH_MAX];

	snprintf(packaged, sizeof(packaged), "/sysroot%s", folder);
	return is_within(folder, "/proc") || is_within(folder, "/sys") || !strcmp(folder, "/dev") ||
	       (is_within(folder, "/usr") && access(packaged, F_OK) == 0);
}

/* Shows the host's files in a folder, and keeps what is written there in the guest's memory. */
static void make_scratch(const char *folder, const char *name)
{
	char lower[PATH_MAX], target[PATH_MAX], layers[PATH_MAX];
	struct stat status;

	snprintf(lower, sizeof(lower), "/host%s", folder);
	snprintf(target, sizeof(target), ROOT "%s", folder);
	if (stat(lower, &status) || !S_ISDIR(status.st_mode))
		return;
	snprintf(layers, sizeof(layers), "/scratch/%s", name);
	mount_new("tmpfs", "tmpfs", layers, 0, NULL);
	must(chdir(layers), layers);
	must(symlink(lower, "lower"), folder);
	must(mkdir("work", 0), folder);
	must(mkdir("upper", 0), folder);
	must(chmod("upper", S_ISVTX | ACCESSPERMS), folder);
	mount_new("overlay", "scratch", target, MS_NOSUID,
		  "lowerdir=lower,upperdir=upper,workdir=work");
}

static void mount_temporary_folders(void)
{
	const char *named = getenv("TMPDIR");

	mount_new("tmpfs", "tmpfs", ROOT "/dev/shm", 0, NULL);
	mount_new("tmpfs", "tmpfs", ROOT "/run", 0, "mode=755");
	mount_new("tmpfs", "tmpfs", ROOT "/run/lock", 0, NULL);
	make_scratch("/tmp", "tmp");
	make_scratch("/var/tmp", "var-tmp");
	if (named && named[0] == '/' && named[1] && !is_within(named, "/tmp") &&
	    !is_within(named, "/var/tmp") && !belongs_to_guest(named))
		make_scratch(named, "named");
}

/* An arm64 host's own libraries come first, since its programs were built against them. */
static void mount_programs(void)
{
	mount_new("overlay", "usr", ROOT "/usr", MS_RDONLY | MS_NOSUID,
		  HOST_IS_ARM64 ? "lowerdir=/kernel/usr:/host/usr:/sysroot/usr"
				: "lowerdir=/kernel/usr:/sysroot/usr:/host/usr");
}

static void make_writable(const char *folder)
{
	char source[PATH_MAX], target[PATH_MAX];

	snprintf(source, sizeof(source), "/host%s", folder);
	snprintf(target, sizeof(target), ROOT "%s", folder);
	if (strcmp(folder, "/") == 0)
		mount_new(NULL, NULL, ROOT, MS_REMOUNT | MS_BIND | MS_NOSUID, NULL);
	else if (!belongs_to_guest(folder))
		bind(source, target);
}

void enter_host_files(char *const *writable)
{
	must(unshare(CLONE_NEWNS), "unshare");
	mount_new("9p", "host", "/host", MS_NOSUID, SHARE_OPTIONS);
	bind("/host", ROOT);
	mount_new(NULL, NULL, ROOT, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID, NULL);
	bind("/proc", ROOT "/proc");
	bind("/sys", ROOT "/sys");
	bind("/dev", ROOT "/dev");
	mount_programs();
	mount_temporary_folders();
	for (; *writable; writable++)
		make_writable(*writable);
	must(chdir(ROOT), ROOT);
	must(mount(".", "/", NULL, MS_MOVE, NULL), "moving the root");
	must(chroot("."), "chroot");
}
