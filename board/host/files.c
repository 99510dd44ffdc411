/* Makes files in memory, and copies between descriptors. */
#include <sys/mman.h>
#include <unistd.h>

#include "host.h"

int memory_file(const char *name, const void *data, size_t size)
{
	int file = must(memfd_create(name, 0), name);

	if (!write_all(file, data, size))
		err(EXIT_BOARD_FAILED, "%s", name);
	return file;
}

void copy_file(int from, off_t offset, int to)
{
	char chunk[CHUNK_SIZE];

	for (ssize_t size; (size = must(pread(from, chunk, sizeof(chunk), offset), "reading"));
	     offset += size)
		if (!write_all(to, chunk, size))
			err(EXIT_BOARD_FAILED, "writing");
}
