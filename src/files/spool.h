/* A temporary file that is being written. Unlike a stdio stream, it is not flushed again by a
 * forked child. */
#ifndef FILES_SPOOL_H
#define FILES_SPOOL_H

#include "files/bytes.h"

#include <limits.h>

enum {
	SPOOL_BUFFER_SIZE = 1 << 16
};

struct spool {
	int descriptor;
	int error;     /* the first, after which writes do nothing */
	uint64_t size; /* with what is still in the buffer */
	size_t buffered;
	bool has_name;
	char path[PATH_MAX];
	uint8_t buffer[SPOOL_BUFFER_SIZE];
};

/* Makes a nameless file, for bytes that would otherwise pile up in memory. */
int spool_open(struct spool **spool);

/* Makes a file that only its owner can read, for spool_commit() to rename to `path`. */
int spool_open_beside(struct spool **spool, const char *path);

/* These give the spool's first error, so it is enough to check the last of them. */
int spool_write(struct spool *spool, const void *data, size_t size);
int spool_write_zeros(struct spool *spool, size_t size);
int spool_patch(struct spool *spool, uint64_t offset, const void *data, size_t size);
int spool_map(struct spool *spool, struct bytes *bytes);
int spool_append(struct spool *spool, struct spool *other);
int spool_commit(struct spool *spool, const char *path);

/* Removes the file unless it was committed. Accepts NULL. */
void spool_close(struct spool *spool);

#endif
