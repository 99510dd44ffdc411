/* The messages between cstrace-board and the guest's init, over one virtual serial port. */
#ifndef BOARD_PROTOCOL_H
#define BOARD_PROTOCOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STREAM_COUNT 3
#define CHUNK_SIZE 16384
#define GUEST_USER 1000
#define EXIT_BOARD_FAILED 125

enum message_type {
	/* To the guest. */
	MESSAGE_RUN,	/* struct command */
	MESSAGE_INPUT,	/* bytes, or none at the end of input */
	MESSAGE_CLOSE,	/* `number` is a stream that nobody reads any more */
	MESSAGE_SIGNAL, /* `number` is the signal */
	/* To the host. */
	MESSAGE_READY,
	MESSAGE_WANT_INPUT, /* allows one MESSAGE_INPUT */
	MESSAGE_OUTPUT,	    /* `number` is the stream; bytes */
	MESSAGE_EXIT,	    /* struct outcome */
};

struct message {
	uint16_t type;
	uint16_t number;
	uint32_t size;
	char payload[];
};

/* What a standard stream is in the guest. Programs look: perf reads any pipe it is given. */
enum stream_kind {
	STREAM_PIPE,
	STREAM_TERMINAL,
	STREAM_NULL,
};

struct command {
	uint32_t seed, edges, overflow_interval;
	int32_t paranoid;
	uint32_t umask;
	bool as_root;
	bool errors_join_output;
	uint8_t streams[STREAM_COUNT]; /* enum stream_kind */
	uint16_t rows, columns;
	/* `strings` holds these three lists, in order. The first folder is the working one. */
	uint32_t writable_count, argument_count, environment_count;
	char strings[];
};

struct outcome {
	uint64_t input_read;
	int32_t wait_status;
	bool board_unchanged;
};

bool write_all(int file, const void *data, size_t size);
/* If the other end has gone, the next receive_message() tells. */
void send_message(int channel, enum message_type type, unsigned number, const void *payload,
		  size_t size);
/* Returns a message to be freed, or NULL if the other end has gone. */
struct message *receive_message(int channel);

#endif
