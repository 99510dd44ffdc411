/* Checks options against the ID registers. The kernel accepts any, and then fails to start. */
#include "capture/setup.h"

#include "base/error.h"
#include "base/util.h"
#include "capture/filters.h"
#include "hardware/sysfs.h"
#include "hardware/unit.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	KNOWN_FLAGS = (CSTRACE_NO_WAIT << 1) - 1,
	/* The flags that leave a thread's event as it is. */
	POLICY_FLAGS = CSTRACE_NO_WAIT | CSTRACE_ALLOW_ONE_CPU,
	DEFAULT_WAIT_MS = 10000,
	LARGEST_RING = 1 << 30,
};

static const struct feature {
	enum cstrace_flag flag;
	const char *flag_name;
	const char *field; /* under the PMU's format/ */
	uint32_t trcidr0;  /* one of these bits says that a tracer has it */
	uint32_t trcconfigr;
} features[] = {
	{CSTRACE_TIMESTAMPS, "CSTRACE_TIMESTAMPS", "timestamp", 0x1fU << 24, 1 << 11},
	{CSTRACE_CYCLE_COUNTS, "CSTRACE_CYCLE_COUNTS", "cycacc", 1 << 7, 1 << 4},
	{CSTRACE_RETURN_STACK, "CSTRACE_RETURN_STACK", "retstack", 1 << 9, 1 << 12},
	{CSTRACE_BRANCH_BROADCAST, "CSTRACE_BRANCH_BROADCAST", "branch_broadcast", 1 << 5, 1 << 3},
};

/* Fields move between kernels, so their place is read: "config:12" or "config2:0-31". */
static int set_field(struct setup *setup, const char *name, uint64_t value)
{
	char format[64];
	char *colon = NULL;

	if (read_line(PATH_OF("%s" PMU_FOLDER "/format/%s", setup->machine.root, name), format,
		      sizeof format))
		colon = strchr(format, ':');
	if (colon) {
		unsigned long position = strtoul(colon + 1, NULL, 10);
		__u64 *word = NULL;

		*colon = '\0';
		if (strcmp(format, "config") == 0)
			word = &setup->attr.config;
		else if (strcmp(format, "config2") == 0)
			word = &setup->attr.config2;
		if (word && position < 64) {
			*word |= value << position;
			return 0;
		}
	}
	return fail(ENOTSUP,
		    "this kernel's CoreSight driver has no \"%s\" option; upgrade it, or do "
		    "without",
		    name);
}

static int add_feature(struct setup *setup, const struct feature *feature)
{
	for (int number = 0; number < setup->machine.cpu_count; number++) {
		const struct cpu *cpu = &setup->machine.cpus[number];
		/* The driver makes timestamps with a counter. */
		bool lacks_counter = feature->flag == CSTRACE_TIMESTAMPS && !cpu->counters;

		if (cpu_is_known_and_traced(cpu) &&
		    (!(cpu->unit.trcidr0 & feature->trcidr0) || lacks_counter))
			return fail(ENOTSUP,
				    "CPU %d's tracer, %s, cannot do %s; leave that flag out",
				    number, cpu->tracer, feature->flag_name);
	}
	return set_field(setup, feature->field, 1);
}

static int check_options(const struct cstrace_options *options)
{
	uint32_t flags = options->flags;

	if (flags & ~KNOWN_FLAGS)
		return fail(EINVAL, "this libcstrace does not know the flags %#x; upgrade it",
			    flags & ~KNOWN_FLAGS);
	if ((flags & CSTRACE_RETURN_STACK) && (flags & CSTRACE_BRANCH_BROADCAST))
		return fail(EINVAL, "CSTRACE_BRANCH_BROADCAST switches the return stack off; leave "
				    "it or CSTRACE_RETURN_STACK out");
	if (options->buffer_size > LARGEST_RING)
		return fail(EINVAL,
			    "a buffer_size of %zu is over the limit of 1 GiB; long regions "
			    "do not need a large one",
			    options->buffer_size);
	return 0;
}

static int check_sinks(const struct machine *machine, uint32_t flags)
{
	if ((flags & CSTRACE_ALL_THREADS) && machine->takes_turns &&
	    !(flags & CSTRACE_ALLOW_ONE_CPU))
		return fail(ENOTSUP,
			    "the CPUs share a sink, which would silently corrupt the trace of "
			    "threads that run at once; load the cstrace_sink module, add "
			    "CSTRACE_ALLOW_ONE_CPU, or give each thread its own regions");
	if ((flags & CSTRACE_FLIGHT_RECORDER) && machine->kind == SINK_SMB)
		return fail(ENOTSUP, "the driver of an UltraSoC SMB cannot keep a flight recorder; "
				     "name another sink, or use cstrace_follow()");
	if ((flags & CSTRACE_RAW_SINK) && machine->kind != SINK_ETR && machine->kind != SINK_TRBE)
		return fail(ENOTSUP, "only a stock ETR can lack a formatter, and the sink is not "
				     "one; leave CSTRACE_RAW_SINK out");
	return 0;
}

static size_t ring_size_for(size_t wanted)
{
	size_t size = 2 * sysconf(_SC_PAGESIZE); /* the least that TRBE takes */

	while (size < MIN(wanted, LARGEST_RING))
		size *= 2;
	return wanted ? size : 0;
}

static int make_attr(struct setup *setup)
{
	const struct machine *machine = &setup->machine;
	int error = machine->chosen ? set_field(setup, "sinkid", machine->chosen->id) : 0;

	for (size_t i = 0; i < COUNT_OF(features) && !error; i++)
		if (setup->flags & features[i].flag)
			error = add_feature(setup, &features[i]);

	struct perf_event_attr *attr = &setup->attr;

	attr->size = sizeof *attr;
	attr->type = machine->pmu_type;
	attr->disabled = 1;
	attr->exclude_kernel = 1;
	attr->exclude_hv = 1;
	attr->mmap = 1;
	attr->sample_period = 1;
	attr->sample_id_all = 1;
	attr->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	return error;
}

static int fill(struct setup *setup, const char *root, const struct cstrace_options *options)
{
	struct machine *machine = &setup->machine;
	int error;

	setup->flags = options->flags;
	setup->ring_size = ring_size_for(options->buffer_size);
	if (!(options->flags & CSTRACE_NO_WAIT))
		setup->wait_ms = options->wait_ms ? options->wait_ms : DEFAULT_WAIT_MS;
	if ((error = check_options(options)) || (error = machine_read(machine, root)) ||
	    (error = machine_route(machine, options->sink)) ||
	    (error = check_sinks(machine, options->flags)))
		return error;
	setup->comparator_pairs = MOST_HARDWARE_RANGES;
	for (int i = 0; i < machine->cpu_count; i++)
		if (cpu_is_known_and_traced(&machine->cpus[i]))
			setup->comparator_pairs =
				MIN(setup->comparator_pairs, machine->cpus[i].comparator_pairs);
	return make_attr(setup);
}

int setup_new(struct setup **result, const char *root, const struct cstrace_options *options)
{
	struct setup *setup = calloc(1, sizeof *setup);

	if (!setup)
		return fail_no_memory();
	atomic_init(&setup->references, 1);

	int error = fill(setup, root, options);

	if (error)
		setup_release(setup);
	else
		*result = setup;
	return error;
}

struct setup *setup_hold(struct setup *setup)
{
	atomic_fetch_add(&setup->references, 1);
	return setup;
}

void setup_release(struct setup *setup)
{
	if (!setup || atomic_fetch_sub(&setup->references, 1) > 1)
		return;
	machine_destroy(&setup->machine);
	free(setup);
}

bool setups_match(const struct setup *one, const struct setup *other)
{
	return one == other ||
	       (!((one->flags ^ other->flags) & ~POLICY_FLAGS) &&
		one->ring_size == other->ring_size && one->attr.type == other->attr.type &&
		one->attr.config2 == other->attr.config2 &&
		one->machine.kind == other->machine.kind &&
		one->machine.traced_count == other->machine.traced_count);
}

int setup_unit(const struct setup *setup, int cpu, struct cstrace_unit *unit)
{
	*unit = setup->machine.cpus[cpu].unit;
	if (!unit->protocol) { /* it was offline */
		int error = unit_read(unit,
				      PATH_OF("%s" PMU_FOLDER "/cpu%d", setup->machine.root, cpu));

		if (error)
			return error;
	}
	for (size_t i = 0; i < COUNT_OF(features); i++)
		if ((setup->flags & features[i].flag) && (unit->trcidr0 & features[i].trcidr0))
			unit->trcconfigr |= features[i].trcconfigr;
	return 0;
}
