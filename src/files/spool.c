/* Buffered writing of temporary files. */
#include "files/spool.h"

#include "base/error.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static int fail_spool(struct spool *spool)
{
	int length = strlen(spool->path) - (spool->has_name ? strlen(".XXXXXX") : 0);

	spool->error = fail(errno, "cannot write %.*s: %m%s", length, spool->path,
			    spool->has_name ? "" : "; set TMPDIR to a folder with room");
	return spool->error;
}

static int create(struct spool **result, const char *stem, const char *ending, bool has_name)
{
	struct spool *spool = malloc(sizeof *spool);

	*result = NULL;
	if (!spool)
		return fail_no_memory();
	memset(spool, 0, offsetof(struct spool, buffer));
	spool->has_name = has_name;
	snprintf(spool->path, sizeof spool->path, "%s%sXXXXXX", stem, ending);
	spool->descriptor = mkostemp(spool->path, O_CLOEXEC);
	if (spool->descriptor < 0) {
		int error = fail_spool(spool);

		free(spool);
		return error;
	}
	if (!has_name)
		unlink(spool->path);
	*result = spool;
	return 0;
}

int spool_open(struct spool **spool)
{
	const char *folder = secure_getenv("TMPDIR");

	return create(spool, folder && *folder ? folder : P_tmpdir, "/cstrace-", false);
}

int spool_open_beside(struct spool **spool, const char *path)
{
	return create(spool, path, ".", true);
}

static int write_at(struct spool *spool, uint64_t offset, const uint8_t *data, size_t size)
{
	for (size_t done = 0; done < size && !spool->error;) {
		ssize_t written = TEMP_FAILURE_RETRY(
			pwrite(spool->descriptor, data + done, size - done, offset + done));

		if (written < 0)
			return fail_spool(spool);
		done += written;
	}
	return spool->error;
}

static int flush(struct spool *spool)
{
	size_t size = spool->buffered;

	spool->buffered = 0;
	return write_at(spool, spool->size - size, spool->buffer, size);
}

int spool_write(struct spool *spool, const void *data, size_t size)
{
	if (size > SPOOL_BUFFER_SIZE - spool->buffered)
		flush(spool);
	if (size > SPOOL_BUFFER_SIZE) {
		write_at(spool, spool->size, data, size);
	} else if (size) {
		memcpy(spool->buffer + spool->buffered, data, size);
		spool->buffered += size;
	}
	spool->size += size;
	return spool->error;
}

int spool_write_zeros(struct spool *spool, size_t size)
{
	for (size_t i = 0; i < size; i++)
		spool_write(spool, "", 1);
	return spool->error;
}

int spool_patch(struct spool *spool, uint64_t offset, const void *data, size_t size)
{
	uint64_t flushed = spool->size - spool->buffered;

	if (offset < flushed)
		return flush(spool) ?: write_at(spool, offset, data, size);
	memcpy(spool->buffer + (offset - flushed), data, size);
	return spool->error;
}

int spool_map(struct spool *spool, struct bytes *bytes)
{
	return flush(spool) ?: bytes_map_descriptor(bytes, spool->descriptor, spool->path);
}

int spool_append(struct spool *spool, struct spool *other)
{
	struct bytes bytes = {0};

	if (!spool->error)
		spool->error = spool_map(other, &bytes);
	spool_write(spool, bytes.data, bytes.size);
	bytes_unmap(bytes);
	return spool->error;
}

int spool_commit(struct spool *spool, const char *path)
{
	if (flush(spool))
		return spool->error;
	if (fdatasync(spool->descriptor))
		return fail_spool(spool);
	if (rename(spool->path, path))
		return fail(errno, "cannot replace %s: %m", path);
	spool->has_name = false;
	return 0;
}

void spool_close(struct spool *spool)
{
	if (!spool)
		return;
	if (spool->has_name)
		unlink(spool->path);
	close(spool->descriptor);
	free(spool);
}
