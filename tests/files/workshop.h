/* A scratch folder, small programs to put in it, trace of their runs, and what that decodes to. */
#ifndef TESTS_FILES_WORKSHOP_H
#define TESTS_FILES_WORKSHOP_H

#include "common/files.h"
#include "decode/synthetic/packets.h"

#include <cstrace.h>

enum {
	LOOP_OFFSET = 0x100, /* in a binary, of a loop that ends in a system call */
	LOOP_SIZE = 16,
	BINARY_SIZE = 0x1000,
};

/* Makes a scratch folder that lasts until the program exits, and is its $HOME. It holds root/a and
 * root/b, whose build IDs are all 'a' and all 'b'. */
const char *make_workshop(void);

/* Makes it the working directory too. */
void enter_workshop(void);

void write_list(const char *path, byte_list bytes); /* frees them */
byte_list read_list(const char *path);

void put_bytes(byte_list *list, const void *bytes, size_t size);

struct binary_options {
	char id; /* every byte of the build ID; 0 for none */
	uint64_t link_address;
	bool is_core, is_x86;
};

void write_binary(const char *path, struct binary_options options);
extern const uint32_t loop_code[LOOP_SIZE / sizeof(uint32_t)];

/* The loop of the binary that is mapped at `base` runs `turns` times. */
struct run {
	uint64_t base;
	unsigned turns;
	uint32_t thread; /* given as context ID and as VMID */
	uint64_t time;
	unsigned exception_level;
	bool secure;
	bool follows; /* with no sync before it */
};

void put_run(byte_list *raw, const struct features *features, struct run run);
void put_framed_run(byte_list *frames, const struct features *features, uint8_t trace_id,
		    struct run run);

/* Such as "7:a*3 !buffer-full 8:b*2": thread, module and turns, and the causes of gaps. Reads the
 * trace to its end. The result lasts until the next call, as do the gaps' sentences. */
const char *describe(struct cstrace_trace *trace);
const char *gap_sentences(void);

/* Whether two traces give the same records, with every note shown. */
bool same_traces(struct cstrace_trace *one, struct cstrace_trace *other);

#endif
