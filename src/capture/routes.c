/* Predicts which sink the kernel gives each CPU, as its etm_setup_aux() decides. The kernel itself
 * reports every such failure as ENOMEM, or not at all. */
#include "capture/machine.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>

enum {
	TRACE_ID_COUNT = 111,
	CPUS_WITH_FIXED_ID = 48,
	SENTENCE_SIZE = 512,
};

/* The kernel prefers a CPU's own buffer, then system memory, then on-chip memory. */
static int rank_of(const struct sink *sink)
{
	static const int ranks[] = {[SINK_ETB] = 1, [SINK_ETF] = 1,    [SINK_SMB] = 1,
				    [SINK_ETR] = 2, [SINK_MODULE] = 2, [SINK_TRBE] = 3};

	return ranks[sink->kind];
}

static struct sink *sink_for(const struct machine *machine, const struct cpu *cpu)
{
	struct sink *best = NULL;
	int best_distance = 0;

	for (int i = 0; i < machine->sink_count; i++) {
		struct sink *sink = &machine->sinks[i];
		int distance = cpu->distances[i];

		if (!distance || sink->kind == SINK_PORT ||
		    (machine->chosen && sink != machine->chosen))
			continue;
		if (!best || rank_of(sink) > rank_of(best) ||
		    (rank_of(sink) == rank_of(best) && distance < best_distance)) {
			best = sink;
			best_distance = distance;
		}
	}
	return best;
}

/* Trace IDs were a function of the CPU number, then came from one pool, and now each sink has a
 * pool of its own. */
static bool has_trace_id(const struct machine *machine, int cpu, const struct sink *sink)
{
	if (machine->kernel < KERNEL_VERSION_OF(6, 3))
		return cpu < CPUS_WITH_FIXED_ID || sink->kind == SINK_TRBE;
	if (machine->kernel < KERNEL_VERSION_OF(6, 12))
		return machine->traced_count < TRACE_ID_COUNT;
	return sink->cpu_count < TRACE_ID_COUNT;
}

static enum route route_of(const struct machine *machine, int number)
{
	const struct cpu *cpu = &machine->cpus[number];

	if (!cpu->tracer[0])
		return ROUTE_NO_TRACER;
	if (!cpu->sink)
		return ROUTE_NO_PATH;
	if (machine->traced_count && cpu->sink->kind != machine->kind)
		return ROUTE_OTHER_KIND;
	return has_trace_id(machine, number, cpu->sink) ? ROUTE_TRACED : ROUTE_NO_TRACE_ID;
}

static void route_all(struct machine *machine, const struct sink *chosen)
{
	machine->chosen = chosen;
	machine->spoiler = -1;
	machine->traced_count = 0;
	machine->takes_turns = false;
	for (int i = 0; i < machine->sink_count; i++)
		machine->sinks[i].cpu_count = 0;
	for (int number = 0; number < machine->cpu_count; number++) {
		struct cpu *cpu = &machine->cpus[number];

		cpu->sink = sink_for(machine, cpu);
		cpu->route = route_of(machine, number);
		if (cpu->route != ROUTE_TRACED)
			continue;
		machine->kind = cpu->sink->kind;
		machine->traced_count++;
		if (++cpu->sink->cpu_count > 1 && cpu->sink->kind != SINK_MODULE)
			machine->takes_turns = true;
	}
}

static int last_cpu_with_tracer(const struct machine *machine)
{
	int cpu = machine->cpu_count - 1;

	while (cpu > 0 && !machine->cpus[cpu].tracer[0])
		cpu--;
	return cpu;
}

/* The kernel takes a thread's buffer from the last CPU's default sink, even if that CPU has none
 * that fits. Only naming a sink gets round that. */
static void route_by_default(struct machine *machine)
{
	int last = last_cpu_with_tracer(machine);

	route_all(machine, NULL);
	if (!machine->traced_count || (machine->cpus[last].route != ROUTE_NO_PATH &&
				       machine->cpus[last].route != ROUTE_OTHER_KIND))
		return;

	const struct sink *busiest = machine->sinks;

	for (int i = 0; i < machine->sink_count; i++)
		if (machine->sinks[i].cpu_count > busiest->cpu_count)
			busiest = &machine->sinks[i];
	route_all(machine, busiest);
	machine->spoiler = last;
}

/* The kernel ranks cstrace_sink no higher than a stock ETR, and sometimes lower, so name it. */
static void route_to_best(struct machine *machine)
{
	route_by_default(machine);
	if (machine->kind == SINK_TRBE)
		return;

	int traced_by_default = machine->traced_count;

	for (int i = 0; i < machine->sink_count; i++) {
		if (machine->sinks[i].kind != SINK_MODULE)
			continue;
		route_all(machine, &machine->sinks[i]);
		if (machine->traced_count >= traced_by_default)
			return;
	}
	route_by_default(machine);
}

static int route_to_named(struct machine *machine, const char *name)
{
	char names[SENTENCE_SIZE] = "";
	size_t length = 0;

	for (int i = 0; i < machine->sink_count; i++) {
		const struct sink *sink = &machine->sinks[i];

		if (strcmp(sink->name, name) == 0) {
			if (sink->kind == SINK_PORT)
				return fail(ENODEV,
					    "the sink %s does not store trace where a program can "
					    "read it; name another, or none",
					    name);
			route_all(machine, sink);
			return 0;
		}
		if (sink->kind != SINK_PORT && length < sizeof names)
			length +=
				snprintf(names + length, sizeof names - length, " %s", sink->name);
	}
	return fail(ENOENT, "there is no sink named \"%s\"; this machine has%s", name,
		    length ? names : " none");
}

int machine_route(struct machine *machine, const char *sink_name)
{
	if (!sink_name) {
		route_to_best(machine);
	} else {
		int error = route_to_named(machine, sink_name);

		if (error)
			return error;
	}
	if (machine->traced_count)
		return 0;

	/* A CPU that has a tracer came nearest to working. */
	char cause[SENTENCE_SIZE];

	machine_explain_cpu(machine, last_cpu_with_tracer(machine), cause, sizeof cause);
	return fail(ENODEV, "no CPU can be traced: %s", cause);
}

static bool reaches_a_sink(const struct machine *machine, int cpu)
{
	for (int i = 0; i < machine->sink_count; i++)
		if (machine->cpus[cpu].distances[i] && machine->sinks[i].kind != SINK_PORT)
			return true;
	return false;
}

static void explain_no_path(const struct machine *machine, int cpu, char *text, size_t size)
{
	const char *tracer = machine->cpus[cpu].tracer;

	if (machine->spoiler >= 0 && reaches_a_sink(machine, cpu))
		snprintf(text, size,
			 "CPU %d does not reach %s, the only sink that the kernel can use while "
			 "CPU %d lacks one like the first CPU's; name another sink, or keep the "
			 "thread off CPU %d with taskset",
			 cpu, machine->chosen->name, machine->spoiler, cpu);
	else if (machine->spoiler < 0 && machine->chosen)
		snprintf(text, size,
			 "CPU %d's tracer, %s, has no path to %s; name another sink or none, or "
			 "keep the thread off that CPU with taskset",
			 cpu, tracer, machine->chosen->name);
	else
		snprintf(text, size,
			 "CPU %d's tracer, %s, has no path to a sink that stores trace; try `sudo "
			 "modprobe -a coresight-funnel coresight-replicator coresight-tmc "
			 "coresight-trbe` (TRBE needs kpti=off), check the firmware's CoreSight "
			 "links, or keep the thread off that CPU with taskset",
			 cpu, tracer);
}

void machine_explain_cpu(const struct machine *machine, int cpu, char *text, size_t size)
{
	switch (cpu < machine->cpu_count ? machine->cpus[cpu].route : ROUTE_NO_TRACER) {
	case ROUTE_NO_TRACER:
		snprintf(text, size,
			 "CPU %d has no tracer; try `sudo modprobe coresight-etm4x`, see whether "
			 "the firmware describes one with `sudo dmesg | grep -i etm`, or keep the "
			 "thread off that CPU with taskset",
			 cpu);
		break;
	case ROUTE_NO_PATH:
		explain_no_path(machine, cpu, text, size);
		break;
	case ROUTE_OTHER_KIND:
		snprintf(text, size,
			 "CPU %d's sink, %s, is of another kind than the first CPU's, and the "
			 "kernel cannot mix them; name one sink, and keep the thread on its CPUs "
			 "with taskset",
			 cpu, machine->cpus[cpu].sink->name);
		break;
	case ROUTE_NO_TRACE_ID:
		snprintf(text, size,
			 "CPU %d gets no trace ID, as lower CPUs use them all up; keep the thread "
			 "on those with taskset%s",
			 cpu,
			 machine->kernel < KERNEL_VERSION_OF(6, 12)
				 ? ", or move to Linux 6.12, which has 111 IDs for each sink"
				 : "");
		break;
	case ROUTE_TRACED:
		snprintf(text, size,
			 "the kernel did not trace CPU %d, whose tracer may have come or gone "
			 "since cstrace_open(); close every tracer, and open one again",
			 cpu);
		break;
	}
}
