/* Maps input files, and spools those that cannot be mapped. */
#include "files/bytes.h"

#include "base/error.h"
#include "files/spool.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	COPY_SIZE = 16384,
	LARGEST_DEVICE_GIB = 4,
};

static int copy_to_spool(struct spool *spool, int descriptor, const char *name, const char *magic,
			 bool is_device)
{
	uint8_t buffer[COPY_SIZE];

	while (!is_device || spool->size <= (uint64_t)LARGEST_DEVICE_GIB << 30) {
		ssize_t size = TEMP_FAILURE_RETRY(read(descriptor, buffer, sizeof buffer));
		size_t magic_left = strlen(magic) - MIN(strlen(magic), spool->size);

		if (size <= 0)
			return size ? fail(errno, "cannot read %s: %m", name) : 0;
		if (spool_write(spool, buffer, size) ||
		    memcmp(buffer, strchr(magic, 0) - magic_left, MIN(magic_left, (size_t)size)) !=
			    0)
			return spool->error;
	}
	return fail(EFBIG, "%s gives more than %d GiB, so it is not a trace sink", name,
		    LARGEST_DEVICE_GIB);
}

static int map_any_descriptor(struct bytes *bytes, int descriptor, const char *name,
			      const char *magic)
{
	struct stat status;
	struct spool *spool;

	if (fstat(descriptor, &status) || S_ISREG(status.st_mode))
		return bytes_map_descriptor(bytes, descriptor, name);

	int error = spool_open(&spool);

	if (error)
		return error;
	error = copy_to_spool(spool, descriptor, name, magic, S_ISCHR(status.st_mode))
			?: spool_map(spool, bytes);
	spool_close(spool);
	return error;
}

static int map_path(struct bytes *bytes, const char *path, const char *magic)
{
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (descriptor < 0)
		return fail(errno, "cannot open %s: %m", path);

	int error = map_any_descriptor(bytes, descriptor, path, magic);

	close(descriptor);
	return error;
}

int bytes_map_input(struct bytes *bytes, const char *path, const char *magic)
{
	if (!strcmp(path, "-"))
		return map_any_descriptor(bytes, STDIN_FILENO, "standard input", magic);
	return map_path(bytes, path, magic);
}
