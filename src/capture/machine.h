/* The CoreSight hardware that sysfs describes, and where each CPU's trace would go. */
#ifndef CAPTURE_MACHINE_H
#define CAPTURE_MACHINE_H

#include <cstrace/stream.h>

#define PMU_FOLDER "/sys/bus/event_source/devices/cs_etm"
#define DEVICES_FOLDER "/sys/bus/coresight/devices"
#define KERNEL_VERSION_OF(major, minor) ((major)*1000 + (minor))

enum {
	DEVICE_NAME_SIZE = 64
};

/* Sinks of one kind share a driver, and one event can use only one kind. */
enum sink_kind {
	SINK_PORT, /* leads off the chip, so perf cannot use it */
	SINK_ETB,
	SINK_ETF,
	SINK_SMB,
	SINK_ETR,
	SINK_MODULE, /* an ETR under cstrace_sink */
	SINK_TRBE,
};

struct sink {
	char name[DEVICE_NAME_SIZE];
	enum sink_kind kind;
	uint32_t id;	 /* selects it in perf_event_attr */
	size_t capacity; /* of its own memory; 0 if it is as large as the ring */
	int cpu_count;	 /* that are routed to it */
};

enum route {
	ROUTE_TRACED,
	ROUTE_NO_TRACER,
	ROUTE_NO_PATH,
	ROUTE_OTHER_KIND, /* its sink is not of the first CPU's kind */
	ROUTE_NO_TRACE_ID,
};

struct cpu {
	char tracer[DEVICE_NAME_SIZE]; /* empty if there is none */
	bool online;
	struct cstrace_unit unit; /* zero unless the CPU has a tracer and is online */
	unsigned comparator_pairs, counters;
	bool forbidden;	    /* the authentication signals disable trace */
	uint8_t *distances; /* to each sink; 0 if there is no path */
	enum route route;
	struct sink *sink;
};

static inline bool cpu_is_known_and_traced(const struct cpu *cpu)
{
	return cpu->route == ROUTE_TRACED && cpu->online;
}

struct machine {
	char *root;
	int kernel; /* KERNEL_VERSION_OF */
	uint32_t pmu_type;
	struct cpu *cpus;
	int cpu_count;
	struct sink *sinks;
	int sink_count;

	/* Set by machine_route(). */
	const struct sink *chosen; /* NULL if each CPU goes to the kernel's default */
	int spoiler;		   /* the CPU on whose account one had to be chosen, or -1 */
	enum sink_kind kind;
	int traced_count;
	bool takes_turns; /* a sink serves several CPUs, and only one opener at a time */
};

/* `root` is put before every path: "" for this machine. Call machine_destroy() whatever the
 * result. */
int machine_read(struct machine *machine, const char *root);
void machine_destroy(struct machine *machine);

/* Routes the CPUs as the kernel will, to the named sink or, given NULL, to the best ones. Fails if
 * no CPU can be traced. */
int machine_route(struct machine *machine, const char *sink_name);

/* Writes why a CPU is not traced, with the remedy. */
void machine_explain_cpu(const struct machine *machine, int cpu, char *text, size_t size);

/* A sink on some CPU's route that is switched on through sysfs at this moment, or NULL. */
const struct sink *machine_sink_held_by_sysfs(const struct machine *machine);

/* A setting under /proc/sys/kernel. */
int64_t machine_setting(const struct machine *machine, const char *name, int64_t otherwise);

#endif
