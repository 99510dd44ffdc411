/* What a perf.data file says. perf_records.c gathers it; the other perf_ files make chunks of it.
 *
 * A "moment" orders records: perf's time if the file has that, or else a record's number. */
#ifndef FILES_PERF_RECORDING_H
#define FILES_PERF_RECORDING_H

#include "files/file.h"
#include "files/perf_format.h"

/* What follows a record's body. Unknown fields are -1. */
struct sample {
	uint64_t moment;
	struct perf_thread thread;
	int cpu;
};

struct event_id {
	uint64_t id, sample_type;
};

/* A thread starts to run on a CPU, or tracing starts while it runs there. */
struct stint {
	uint64_t moment;
	struct perf_thread thread;
	int cpu;
	uint32_t order : 31;
	uint32_t starts_trace : 1;
};

struct traced_cpu {
	struct cstrace_unit unit;
	int number;
	bool counts_perf_time; /* its timestamps convert to moments */
	bool announced;	       /* the kernel gave its trace ID and sink */
	uint32_t sink;

	const struct stint *stints; /* in order */
	size_t stint_count;
	uint64_t listed_until; /* the moment of the last slice that held its bytes */
};

struct announcement {
	uint64_t hardware_id;
	int cpu;
};

/* Bytes that perf copied from an AUX ring, which belongs to a CPU or else to a thread. */
struct piece {
	struct bytes bytes;
	uint64_t offset; /* in all that went through the ring */
	uint64_t moment;
	int ring;
};

/* What a sink gave at one stop, or a loss alone. */
struct slice {
	const uint8_t *bytes;
	uint64_t offset, size;
	struct sample sample;
	uint64_t previous_moment; /* of the ring's last slice with bytes */
	int ring;
	uint32_t order;
	uint16_t flags; /* PERF_AUX_FLAG_* */
	uint16_t ring_number;
	uint8_t lost_before, lost_after;
	bool wrapped;
};

enum change_kind {
	CHANGE_NAME,
	CHANGE_EXEC,
	CHANGE_FORK,
	CHANGE_MAP,
	CHANGE_KERNEL_MAP,
};

/* Something that happened to a thread or to its address space. */
struct change {
	uint64_t moment;
	uint32_t order;
	enum change_kind kind;
	struct perf_thread thread;
	int parent_pid;
	struct address_range range;
	uint64_t offset;
	struct binary *binary;
};

struct perf_recording {
	struct file *file;
	struct bytes contents;
	bool unformatted;

	LIST(struct event_id) event_ids;
	uint64_t first_sample_type;
	size_t events;
	bool ids_sorted, timed, traces_kernel;
	struct perf_time_conversion clock;

	LIST(struct traced_cpu) cpus; /* in order of number */
	LIST(struct announcement) announcements;
	LIST(struct stint) stints;
	LIST(struct change) changes;
	LIST(struct piece) pieces;
	LIST(struct slice) slices;
	bool per_cpu; /* rings belong to CPUs */
	size_t rings;

	uint64_t moment; /* of the latest record */
	uint64_t record_offset;
	struct inflater *inflater;
	char *damage; /* why reading stopped at `record_offset` */

	struct binaries *binaries; /* only while loading */
	struct processes *processes;

	size_t slices_listed;
	uint64_t bytes_in_slices;
	bool any_chunk;
	int error;
	char *failure; /* the error's sentence */
};

/* perf_header.c: reads the whole file. Damage past the start sets `damage`, and is no error. */
int read_recording(struct perf_recording *recording);
int add_event(struct perf_recording *recording, struct bytes attr, struct bytes ids);

/* Empty if the file lacks it; false if the file is cut short of it. */
bool find_feature(struct bytes contents, unsigned feature, struct bytes *section);

/* perf_records.c */
int read_record(struct perf_recording *recording, struct perf_event_header header,
		struct bytes body);
int read_build_id(struct perf_recording *recording, struct perf_event_header header,
		  struct bytes body);
void read_feature(struct perf_recording *recording, uint64_t feature, struct bytes section);
int add_piece(struct perf_recording *recording, struct perf_auxtrace auxtrace, struct bytes bytes);
int add_slice(struct perf_recording *recording, struct slice slice);

/* perf_inflate.c: feeds read_record() from the stream that `perf record -z` cuts into records. */
int inflate_records(struct perf_recording *recording, struct bytes compressed);
bool inflater_is_drained(const struct inflater *inflater);
void inflater_free(struct inflater *inflater);

/* simpleperf compresses each piece by itself. */
int inflate_pieces(struct perf_recording *recording);

/* perf_cpus.c */
int read_cpus(struct perf_recording *recording, struct bytes info);
void settle_cpus(struct perf_recording *recording);
struct traced_cpu *cpu_numbered(const struct perf_recording *recording, int number);

/* The CPU that writes `trace_id` to the sink of CPU `near`, which may be -1. NULL if none does. */
struct traced_cpu *cpu_with_id(const struct perf_recording *recording, unsigned trace_id, int near);

/* perf_slices.c: gives each slice its bytes, and puts them all in order. */
int cut_slices(struct perf_recording *recording);

/* perf_runners.c */

/* Who ran in a slice's bytes from `cpu`, and when. `alone` says that it holds no other CPU's. */
int find_runner(struct perf_recording *recording, const struct slice *slice, struct traced_cpu *cpu,
		bool alone, struct runner *runner, struct span *span);
bool can_identify(const struct perf_recording *recording);
void identify_runner(struct file *file, const struct listed_chunk *listed,
		     const struct context *context, uint64_t time, struct runner *runner);

#endif
