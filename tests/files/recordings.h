/* Recordings of each kind that perf makes, with what they must decode to. */
#ifndef TESTS_FILES_RECORDINGS_H
#define TESTS_FILES_RECORDINGS_H

#include "files/perf_writer.h"

/* Where binaries are mapped. */
#define FIRST_BASE 0x400000
#define SECOND_BASE 0x7f00000000

struct known_recording {
	const char *name;
	void (*write)(struct perf_writer *writer);
	const char *expected; /* as describe() has it */
	struct perf_style style;
};

extern const struct known_recording known_recordings[];
extern const size_t known_recording_count;

/* Thread 1 has just run root/a, which is at FIRST_BASE. */
void start_command(struct perf_writer *writer, struct perf_style style);

byte_list make_recording(const struct known_recording *known);

#endif
