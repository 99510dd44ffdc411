/* Maps input files, and spools those that cannot be mapped. */
#include "files/bytes.h"

#include "base/error.h"
#include "files/spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	COPY_SIZE = 16384,
	LARGEST_DEVICE_GIB = 4,
};

int bytes_map_descriptor(struct bytes *bytes, int descriptor, const char *name)
{
	struct stat status;

	*bytes = (struct bytes){0};
	if (fstat(descriptor, &status))
		return fail(errno, "cannot read %s: %m", name);
	if (!S_ISREG(status.st_mode))
		return fail(EINVAL, "%s is not a regular file", name);
	if (!status.st_size)
		return 0;

	void *data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);

	if (data == MAP_FAILED)
		return fail(errno, "cannot map the %jd bytes of %s: %m", (intmax_t)status.st_size,
			    name);
	*bytes = (struct bytes){data, status.st_size};
	return 0;
}

static int copy_to_spool(struct spool *spool, int descriptor, const char *name, bool is_device)
{
	uint8_t buffer[COPY_SIZE];

	for (uint64_t total = 0; !is_device || total <= (uint64_t)LARGEST_DEVICE_GIB << 30;) {
		ssize_t size = TEMP_FAILURE_RETRY(read(descriptor, buffer, sizeof buffer));

		if (size <= 0)
			return size ? fail(errno, "cannot read %s: %m", name) : 0;

		int error = spool_write(spool, buffer, size);

		if (error)
			return error;
		total += size;
	}
	return fail(EFBIG, "%s gives more than %d GiB, so it is not a trace sink", name,
		    LARGEST_DEVICE_GIB);
}

static int map_any_descriptor(struct bytes *bytes, int descriptor, const char *name)
{
	struct stat status;
	struct spool *spool;

	if (fstat(descriptor, &status) || S_ISREG(status.st_mode))
		return bytes_map_descriptor(bytes, descriptor, name);

	int error = spool_open(&spool);

	if (error)
		return error;
	error = copy_to_spool(spool, descriptor, name, S_ISCHR(status.st_mode));
	if (!error)
		error = spool_map(spool, bytes);
	spool_close(spool);
	return error;
}

static int map_path(struct bytes *bytes, const char *path, int flags,
		    int (*map)(struct bytes *, int, const char *))
{
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | flags);

	if (descriptor < 0)
		return fail(errno, "cannot open %s: %m", path);

	int error = map(bytes, descriptor, path);

	close(descriptor);
	return error;
}

int bytes_map_file(struct bytes *bytes, const char *path)
{
	return map_path(bytes, path, O_NONBLOCK, bytes_map_descriptor);
}

int bytes_map_input(struct bytes *bytes, const char *path)
{
	if (!strcmp(path, "-"))
		return map_any_descriptor(bytes, STDIN_FILENO, "standard input");
	return map_path(bytes, path, 0, map_any_descriptor);
}

void bytes_unmap(struct bytes bytes)
{
	if (bytes.size)
		munmap((void *)bytes.data, bytes.size);
}
