#include "base/mapped.h"

#include "base/error.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int require_regular_file(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return fail(errno, "cannot open %s: %m", path);
	return S_ISREG(status.st_mode) ? 0 : fail(EINVAL, "%s is not a regular file", path);
}

int bytes_map_descriptor(struct bytes *bytes, int descriptor, const char *name)
{
	struct stat status;

	*bytes = (struct bytes){0};
	if (fstat(descriptor, &status))
		return fail(errno, "cannot read %s: %m", name);
	if (!status.st_size)
		return 0;

	void *data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);

	if (data == MAP_FAILED)
		return fail(errno, "cannot map the %jd bytes of %s: %m", (intmax_t)status.st_size,
			    name);
	*bytes = (struct bytes){data, status.st_size};
	return 0;
}

int bytes_map_file(struct bytes *bytes, const char *path)
{
	int error = require_regular_file(path);

	if (error)
		return error;

	/* Without O_NONBLOCK, a path that has since become a FIFO would hang. */
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (descriptor < 0)
		return fail(errno, "cannot open %s: %m", path);
	error = bytes_map_descriptor(bytes, descriptor, path);
	close(descriptor);
	return error;
}

void bytes_unmap(struct bytes bytes)
{
	if (bytes.size)
		munmap((void *)bytes.data, bytes.size);
}
