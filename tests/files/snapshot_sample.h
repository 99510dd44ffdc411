/* A snapshot of two cores and an STM, with a formatted buffer and a raw one. */
#ifndef TESTS_FILES_SNAPSHOT_SAMPLE_H
#define TESTS_FILES_SNAPSHOT_SAMPLE_H

#include "files/workshop.h"

#define DUMP_BASE 0x80000
#define SNAPSHOT_DESCRIPTION "0:zero.bin*3 0:one.bin*4 0:secure.bin*5 0:zero.bin*6"

enum {
	SNAPSHOT_FILES = 12,
	SOFTWARE_ID = 0x20,
	FILE_SEPARATOR = 0x1c1d1e1f, /* between the files in a fuzzer's input */
};

extern const char *const snapshot_files[SNAPSHOT_FILES];
extern const struct features plain_etmv4;

/* Into the folder snapshot/. */
void write_snapshot(void);

#endif
