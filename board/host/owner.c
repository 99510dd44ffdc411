/*
 * Preloaded into QEMU, whose file sharing cannot map owners. It makes every file seem to belong to
 * the guest's user, who then has the rights of whoever started the board, and owners never change.
 */
#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol.h"

static int (*real_fstatat)(int, const char *, struct stat64 *, int);
static int (*real_fstat)(int, struct stat64 *);

static int disguised(int result, struct stat64 *status)
{
	if (result == 0) {
		status->st_uid = GUEST_USER;
		status->st_gid = GUEST_USER;
	}
	return result;
}

int fstatat64(int folder, const char *name, struct stat64 *status, int flags)
{
	if (!real_fstatat)
		real_fstatat = dlsym(RTLD_NEXT, "fstatat64");
	return disguised(real_fstatat(folder, name, status, flags), status);
}

int fstat64(int file, struct stat64 *status)
{
	if (!real_fstat)
		real_fstat = dlsym(RTLD_NEXT, "fstat64");
	return disguised(real_fstat(file, status), status);
}

int fchownat(int folder, const char *name, uid_t user, gid_t group, int flags)
{
	(void)folder, (void)name, (void)user, (void)group, (void)flags;
	return 0;
}
