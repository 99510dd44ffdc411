/* Sends and receives messages. Both ends are little-endian, with the same layout of structs. */
#include "protocol.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

bool write_all(int file, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(file, (const char *)data + done, size - done);

		if (count >= 0)
			done += count;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){.fd = file, .events = POLLOUT}, 1, -1);
		else
			return false;
	}
	return true;
}

static bool read_all(int file, void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = read(file, (char *)data + done, size - done);

		if (count <= 0)
			return false;
		done += count;
	}
	return true;
}

void send_message(int channel, enum message_type type, unsigned number, const void *payload,
		  size_t size)
{
	struct message header = {.type = type, .number = number, .size = size};

	if (write_all(channel, &header, sizeof(header)))
		write_all(channel, payload, size);
}

struct message *receive_message(int channel)
{
	struct message header;

	if (!read_all(channel, &header, sizeof(header)))
		return NULL;
	struct message *message = malloc(sizeof(header) + header.size);

	if (!message || !read_all(channel, message->payload, header.size)) {
		free(message);
		return NULL;
	}
	*message = header;
	return message;
}
