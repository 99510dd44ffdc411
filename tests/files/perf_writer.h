/* Writes perf.data files, with no code or definitions in common with the library's reader. */
#ifndef TESTS_FILES_PERF_WRITER_H
#define TESTS_FILES_PERF_WRITER_H

#include "files/workshop.h"

#include <linux/perf_event.h>
#include <zstd.h>

enum {
	WRITER_CPUS = 2,
	WRITER_RINGS = 16, /* threads are numbered below this */
	FLAG_COLLISION = 0x8,
	FLAG_RAW = 0x100,
};

enum compression {
	UNCOMPRESSED,
	PERF_Z,
	PERF_Z_ALIGNED, /* PERF_RECORD_COMPRESSED2 */
	SIMPLEPERF_Z,
};

struct perf_style {
	unsigned version; /* of the CoreSight header; before 2, a thread's records lack the CPU */
	bool pipe, per_cpu, traces_kernel;
	bool virtual_time; /* a hardware timestamp is then half of perf's time */
	enum compression compression;
	struct features features;
};

struct perf_writer {
	struct perf_style style;
	int pid, tid, cpu; /* of the next record */
	uint64_t time;
	byte_list records, build_ids;
	byte_list trace; /* for the next slice */
	uint64_t heads[WRITER_RINGS];
	ZSTD_CStream *stream;
};

static inline uint8_t preferred_id(int cpu)
{
	return 0x10 + 2 * cpu;
}

void perf_open(struct perf_writer *writer, struct perf_style style);

/* Frees the writer, and gives the file. */
byte_list perf_close(struct perf_writer *writer);

void perf_record(struct perf_writer *writer, uint32_t type, uint16_t misc, const uint64_t *words,
		 size_t count, const char *name);

/* `id` is every byte of the build ID, or 0. */
void perf_map(struct perf_writer *writer, uint64_t base, const char *name, char id);
void perf_map_kernel(struct perf_writer *writer, uint64_t base);
void perf_list_build_id(struct perf_writer *writer, const char *name, char id);
void perf_exec(struct perf_writer *writer);
void perf_fork(struct perf_writer *writer, int pid, int tid);
void perf_trace_id(struct perf_writer *writer, uint8_t trace_id, uint32_t sink);
void perf_lost(struct perf_writer *writer);

/* Each makes the thread the one that runs. */
void perf_start(struct perf_writer *writer, int pid, int tid, int cpu);
void perf_switch(struct perf_writer *writer, int pid, int tid);

/* Adds to the next slice, with the running thread and CPU unless they are given. */
void perf_run(struct perf_writer *writer, uint64_t base, unsigned turns);
void perf_run_as(struct perf_writer *writer, uint8_t trace_id, struct run run);

/* The kernel's record of the slice; perf's copy of its bytes from `skip` on; and both. */
void perf_aux(struct perf_writer *writer, uint64_t flags);
void perf_copy(struct perf_writer *writer, size_t skip);
void perf_slice(struct perf_writer *writer, uint64_t flags);

#endif
