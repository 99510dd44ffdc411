/* The layout of perf.data, after tools/perf in Linux. Records are given without their header. */
#ifndef FILES_PERF_FORMAT_H
#define FILES_PERF_FORMAT_H

#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_MAGIC "PERFILE2"
#define PERF_MAGIC_SWAPPED "2ELIFREP"

struct perf_section {
	uint64_t offset, size;
};

struct perf_header {
	char magic[8];
	uint64_t size;
	uint64_t attr_size; /* of an attr and the section that lists its IDs */
	struct perf_section attrs, data, event_types;
	uint64_t features[4]; /* a section for each set bit is listed after the data */
};

enum {
	PIPE_HEADER_SIZE = 16,

	FEATURE_BUILD_ID = 2,
	FEATURE_HOST = 3,
	FEATURE_KERNEL_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_AUXTRACE = 18,
	FEATURE_CSTRACE = 227, /* see saved_format.h */
	FEATURE_BITS = 256,

	RECORD_HW_ID = 21,
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,

	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	FIRST_SIMPLEPERF_RECORD = 32768, /* these keep the top half of their size in `misc` */

	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_SIZE = 1 << 15,

	AUX_FLAG_COLLISION = 0x8,
	AUX_FLAG_RAW = 0x100,

	AUXTRACE_CORESIGHT = 3,
	AUXTRACE_ALIGNMENT = 8,
	NEWEST_CORESIGHT_HEADER = 2,
};

#define MAGIC_ETMV3 0x3030303030303030
#define MAGIC_ETMV4 0x4040404040404040
#define MAGIC_ETE 0x5050505050505050

struct perf_thread {
	int32_t pid, tid;
};

struct perf_mmap {
	struct perf_thread thread;
	uint64_t start, size, offset;
};

/* Follows struct perf_mmap in PERF_RECORD_MMAP2. */
struct perf_mmap2 {
	uint8_t build_id_size, reserved[3], build_id[20]; /* or else the device and inode */
	uint32_t protection, flags;
};

struct perf_fork {
	int32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
};

struct perf_aux {
	uint64_t offset, size, flags;
};

struct perf_auxtrace {
	uint64_t size, offset, reference;
	int32_t index, tid, cpu, reserved;
};

struct perf_build_id {
	int32_t pid;
	uint8_t bytes[20], size, reserved[3];
};

struct perf_time_conversion {
	uint64_t shift, multiplier, zero, cycles, mask;
	uint8_t has_zero, is_short, reserved[6];
};

/* The start of AUXTRACE_INFO. For each CPU follow a magic, its number, a count (not in version 0),
 * and that many registers. */
struct perf_coresight_info {
	uint32_t type, reserved;
	uint64_t version;
	uint32_t cpus, pmu_type;
	uint64_t snapshot;
};

struct perf_etmv3_registers {
	uint64_t etmcr, trace_id, etmccer, etmidr;
};

/* For ETE, TRCDEVARCH follows. Then comes the source of timestamps, if it is there. */
struct perf_etmv4_registers {
	uint64_t trcconfigr, trace_id, trcidr0, trcidr1, trcidr2, trcidr8, trcauthstatus;
};

#endif
