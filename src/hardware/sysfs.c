/* Small text files, as sysfs and procfs hold them. */
#include "hardware/sysfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool read_line(const char *path, char *line, size_t size)
{
	/* A copy of sysfs may hold anything, even a FIFO. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return false;

	ssize_t length = read(fd, line, size - 1);

	close(fd);
	if (length < 0)
		return false;
	line[length] = '\0';
	line[strcspn(line, "\r\n")] = '\0';
	return true;
}

bool read_number(const char *path, int64_t *number)
{
	char line[32];
	char *end;

	if (!read_line(path, line, sizeof line))
		return false;

	int64_t value = strtoll(line, &end, 0);

	if (end == line || *end)
		return false;
	*number = value;
	return true;
}
