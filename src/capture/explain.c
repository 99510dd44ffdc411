/* Says what the machine has, what stands in the way of tracing, and what mends it. */
#include "capture/explain.h"

#include "base/error.h"
#include "base/util.h"
#include "capture/events.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FORBIDDEN                                                                                  \
	"firmware forbids tracing on CPU %d (TRCAUTHSTATUS); enable non-invasive debug (NIDEN) "   \
	"in the boot firmware"

enum {
	SENTENCE_SIZE = 512,
	KIB = 1024,
	SMALL_SINK = 256 * KIB,
	SMALL_BUDGET = 4096 * KIB,
};

static bool explain_sysfs_holder(const struct machine *machine, char text[SENTENCE_SIZE])
{
	const struct sink *sink = machine_sink_held_by_sysfs(machine);

	if (sink)
		snprintf(text, SENTENCE_SIZE,
			 "%s is switched on through sysfs; write 0 to each enable_source, and then "
			 "to %s/enable_sink, in " DEVICES_FOLDER,
			 sink->name, sink->name);
	return sink;
}

static const char *explain_full_buffer(const struct machine *machine)
{
	if (machine->kind == SINK_TRBE)
		return "TRBE stops for a moment at the end of its ring, and when that is full; "
		       "raise buffer_size above the region's trace, or add filters";
	if (machine->kind != SINK_ETR && machine->kind != SINK_MODULE)
		return "the sink's on-chip memory filled before it could be emptied; use an ETR if "
		       "there is one, or add filters";
	return "trace came faster than it could be taken from the sink; raise buffer_size, add "
	       "filters, or leave a CPU free for the library's helper thread";
}

static const char *explain_cut(const struct setup *setup, char text[SENTENCE_SIZE])
{
	for (int cpu = 0; cpu < setup->machine.cpu_count; cpu++) {
		if (setup->machine.cpus[cpu].forbidden) {
			snprintf(text, SENTENCE_SIZE, FORBIDDEN, cpu);
			return text;
		}
	}
	return "the region was cancelled, the program switched its perf events with prctl(), or "
	       "the kernel did not trace all of it; run it again, and if that does not help, run "
	       "`cstrace doctor`";
}

const char *explain_loss(const struct setup *setup, enum cstrace_gap cause, uint64_t value)
{
	static _Thread_local char text[SENTENCE_SIZE];

	switch (cause) {
	case CSTRACE_GAP_BUFFER_FULL:
		return explain_full_buffer(&setup->machine);
	case CSTRACE_GAP_SINK_BUSY:
		if (explain_sysfs_holder(&setup->machine, text))
			return text;
		return "a tool that does not take turns held the sink or the tracer; stop `perf "
		       "record -e cs_etm` or the sysfs session, or load the cstrace_sink module";
	case CSTRACE_GAP_UNTRACED_CPU:
		if ((setup->flags & CSTRACE_ALL_THREADS) && setup->machine.takes_turns)
			return "a thread left the one CPU to which CSTRACE_ALLOW_ONE_CPU had moved "
			       "it; do not set affinities in such a region, or load the "
			       "cstrace_sink module";
		machine_explain_cpu(&setup->machine, MIN(value, INT32_MAX), text, sizeof text);
		return text;
	case CSTRACE_GAP_RECORDS_LOST:
		if ((setup->flags & CSTRACE_ALL_THREADS) &&
		    setup->machine.kernel < KERNEL_VERSION_OF(6, 12))
			return "the kernel did not say whose trace this was; raise buffer_size, "
			       "and before Linux 6.12 let only threads that predate the region "
			       "start others";
		return "the thread switched too often for the kernel's records to be read in time; "
		       "raise buffer_size";
	case CSTRACE_GAP_CUT_SHORT:
		return explain_cut(setup, text);
	default:
		return NULL;
	}
}

struct report {
	FILE *text;
	int obstacles;
};

static void add_obstacle(struct report *report, const char *sentence)
{
	fprintf(report->text, "Obstacle: %s.\n", sentence);
	report->obstacles++;
}

static bool look_alike(const struct cpu *one, const struct cpu *other)
{
	bool same_sink = one->sink == other->sink ||
			 (one->sink && other->sink && one->sink->kind == SINK_TRBE &&
			  other->sink->kind == SINK_TRBE);

	return same_sink && one->route == other->route && one->online == other->online &&
	       one->forbidden == other->forbidden &&
	       one->comparator_pairs == other->comparator_pairs &&
	       memcmp(&one->unit, &other->unit, sizeof one->unit) == 0;
}

/* The last of the like CPUs that follow `first`. */
static int last_alike(const struct machine *machine, int first)
{
	int last = first;

	while (last + 1 < machine->cpu_count &&
	       look_alike(&machine->cpus[first], &machine->cpus[last + 1]))
		last++;
	return last;
}

static void describe_tracer(FILE *text, const struct cpu *cpu)
{
	const struct cstrace_unit *unit = &cpu->unit;

	if (unit->protocol == CSTRACE_ETE)
		fprintf(text, "ETE 1.%u", bits(unit->trcdevarch, 19, 16));
	else
		fprintf(text, "ETMv4.%u", bits(unit->trcidr1, 7, 4));
	fprintf(text, ", %u address ranges, TRCIDR0 %#010x, TRCIDR1 %#010x, TRCIDR2 %#010x",
		cpu->comparator_pairs, unit->trcidr0, unit->trcidr1, unit->trcidr2);
}

static void describe_cpus(FILE *text, const struct machine *machine)
{
	for (int first = 0, last; first < machine->cpu_count; first = last + 1) {
		const struct cpu *cpu = &machine->cpus[first];

		last = last_alike(machine, first);
		if (first == last)
			fprintf(text, "CPU %d: ", first);
		else
			fprintf(text, "CPUs %d-%d: ", first, last);
		if (!cpu->online)
			fputs("offline", text);
		else if (!cpu->tracer[0])
			fputs("no tracer", text);
		else
			describe_tracer(text, cpu);
		if (cpu->route != ROUTE_TRACED)
			fputs("; not traced\n", text);
		else
			fprintf(text, "; traced to %s\n",
				cpu->sink->kind == SINK_TRBE ? "TRBE" : cpu->sink->name);
	}
}

static void describe_sinks(FILE *text, const struct machine *machine)
{
	static const char *const kinds[] = {
		[SINK_PORT] = "leads off the chip",
		[SINK_ETB] = "on-chip memory",
		[SINK_ETF] = "on-chip memory",
		[SINK_SMB] = "reserved memory",
		[SINK_ETR] = "system memory",
		[SINK_MODULE] = "system memory, open to many threads at once",
	};

	for (int i = 0; i < machine->sink_count; i++) {
		const struct sink *sink = &machine->sinks[i];
		int reached_by = 0;

		if (sink->kind == SINK_TRBE)
			continue;
		for (int cpu = 0; cpu < machine->cpu_count; cpu++)
			reached_by += machine->cpus[cpu].distances[i] != 0;
		fprintf(text, "Sink %s: %s", sink->name, kinds[sink->kind]);
		if (sink->capacity)
			fprintf(text, ", %zu KiB", sink->capacity / KIB);
		fprintf(text, "; reached by %d of %d CPUs, used by %d\n", reached_by,
			machine->cpu_count, sink->cpu_count);
	}
}

static void check_cpus(struct report *report, const struct machine *machine)
{
	char sentence[SENTENCE_SIZE];

	for (int first = 0, last; first < machine->cpu_count; first = last + 1) {
		const struct cpu *cpu = &machine->cpus[first];

		last = last_alike(machine, first);
		if (!cpu->online || (cpu->route == ROUTE_TRACED && !cpu->forbidden))
			continue;
		if (cpu->route == ROUTE_TRACED)
			snprintf(sentence, sizeof sentence, FORBIDDEN, first);
		else
			machine_explain_cpu(machine, first, sentence, sizeof sentence);
		add_obstacle(report, sentence);
		if (last > first)
			fprintf(report->text, "  The same holds up to CPU %d.\n", last);
	}
}

/* Privileges may let this process trace all the same, so on this machine ask the kernel. */
static void check_permission(struct report *report, const struct machine *machine)
{
	if (machine->root[0] ? check_paranoia(machine) : event_probe(machine))
		add_obstacle(report, cstrace_error());
}

static void advise(FILE *text, const struct machine *machine)
{
	if (machine->takes_turns)
		fprintf(text,
			"Advice: the CPUs share a sink, so regions take turns, and a region of all "
			"threads must run on one CPU.%s\n",
			machine->kind == SINK_ETR ? " The optional cstrace_sink module lifts both "
						    "limits; see docs/kernel-module.md."
						  : "");
	for (int i = 0; i < machine->sink_count; i++)
		if (machine->sinks[i].cpu_count && machine->sinks[i].capacity &&
		    machine->sinks[i].capacity < SMALL_SINK)
			fprintf(text,
				"Advice: %s is small, so long regions may have gaps; use narrow "
				"filters.\n",
				machine->sinks[i].name);
	if (machine->kernel < KERNEL_VERSION_OF(5, 18))
		fputs("Advice: before Linux 5.18 filters work only in software, so all user code "
		      "takes room in the sink.\n",
		      text);
	if (!machine->root[0] && locked_memory_budget(machine) < SMALL_BUDGET)
		fputs("Advice: little memory may be locked, so rings will be small; raise `ulimit "
		      "-l`.\n",
		      text);
}

static void diagnose(struct report *report, struct machine *machine)
{
	char sentence[SENTENCE_SIZE];

	/* If nothing can be routed, each CPU gives its own reason below. */
	int error = machine_route(machine, NULL);

	fprintf(report->text, "Linux %d.%d\n", machine->kernel / KERNEL_VERSION_OF(1, 0),
		machine->kernel % KERNEL_VERSION_OF(1, 0));
	describe_cpus(report->text, machine);
	describe_sinks(report->text, machine);
	check_cpus(report, machine);
	check_permission(report, machine);
	if (explain_sysfs_holder(machine, sentence))
		add_obstacle(report, sentence);
	if (!error)
		advise(report->text, machine);
}

int cstrace_diagnose(const char *root, char **text)
{
	struct machine machine;
	size_t size;

	*text = NULL;

	struct report report = {.text = open_memstream(text, &size)};

	if (!report.text)
		return fail_no_memory();
	if (machine_read(&machine, root ? root : "") == 0)
		diagnose(&report, &machine);
	else
		add_obstacle(&report, cstrace_error());
	machine_destroy(&machine);
	if (fclose(report.text) != 0) {
		free(*text);
		*text = NULL;
		return fail_no_memory();
	}
	/* Names in a copy of sysfs may hold anything. */
	for (char *letter = *text; *letter; letter++)
		if ((*letter < ' ' || *letter > '~') && *letter != '\n')
			*letter = '?';
	return report.obstacles;
}
