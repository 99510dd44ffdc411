/* Works out which thread, in which code, made each part of a recording. */
#include "decode/unit.h"
#include "files/processes.h"

enum {
	CONFIG_CONTEXT_ID = 6, /* bits of TRCCONFIGR */
	CONFIG_VMID_IS_CONTEXT_ID = 15,
	ASID_BITS = 8, /* lie below the thread in a 32-bit kernel's context ID */
	STINTS_SEARCHED = 64,
};

static int compare_moments(const void *left, const void *right)
{
	return ORDER(((const struct stint *)left)->moment, ((const struct stint *)right)->moment);
}

/* How many of a CPU's stints have begun by `moment`. */
static size_t stints_begun(const struct stint *stints, size_t count, uint64_t moment)
{
	struct stint wanted = {.moment = moment};

	return upper_bound(stints, count, sizeof wanted, &wanted, compare_moments);
}

static int make_runner(struct perf_recording *recording, struct perf_thread thread,
		       struct span span, struct runner *runner)
{
	if (thread.pid <= 0)
		thread.pid = process_of(recording->processes, thread.tid, span.end);
	runner->pid = thread.pid;
	runner->tid = MAX(thread.tid, 0);
	return process_program(recording->processes, thread.pid, span, &runner->program);
}

/* What the stints have in common. A field in which they differ is -1. */
static struct perf_thread common_thread(const struct perf_recording *recording,
					const struct stint *stints, size_t count)
{
	struct perf_thread common = {0, 0};
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		struct perf_thread thread = stints[i].thread;

		/* Neither the idle thread nor one that has exited runs user code. */
		if (thread.tid < 0 || (!thread.tid && !recording->traces_kernel))
			continue;
		common.pid = !any || common.pid == thread.pid ? thread.pid : -1;
		common.tid = !any || common.tid == thread.tid ? thread.tid : -1;
		any = true;
	}
	return common;
}

/* A shared sink holds all that a CPU did since its bytes were last copied. If it holds one CPU's
 * alone, it was copied at every stop. */
static struct perf_thread thread_on_cpu(const struct perf_recording *recording,
					const struct traced_cpu *cpu, bool alone, struct span *span)
{
	size_t first = stints_begun(cpu->stints, cpu->stint_count, span->begin);
	size_t end = stints_begun(cpu->stints, cpu->stint_count, span->end);

	for (size_t i = first; alone && i < end; i++)
		if (cpu->stints[i].starts_trace)
			first = i;
	if (first < end && cpu->stints[first].starts_trace)
		span->begin = cpu->stints[first].moment;
	else if (first)
		first--;
	return first < end ? common_thread(recording, &cpu->stints[first], end - first)
			   : (struct perf_thread){0, 0};
}

/* A thread's slice begins when tracing last started, unless a slice has ended since. */
static void narrow_to_last_start(struct perf_recording *recording, const struct slice *slice,
				 struct span *span)
{
	const struct traced_cpu *cpu = cpu_numbered(recording, slice->sample.cpu);
	const struct stint *stints = cpu ? cpu->stints : recording->stints.items;
	size_t count = cpu ? cpu->stint_count : recording->stints.count;
	size_t end = stints_begun(stints, count, span->end);

	for (size_t i = end; i-- > 0 && end - i <= STINTS_SEARCHED;) {
		if (stints[i].starts_trace && stints[i].thread.tid == slice->ring &&
		    stints[i].moment <= span->end) {
			span->begin = MAX(span->begin, stints[i].moment);
			return;
		}
	}
}

int find_runner(struct perf_recording *recording, const struct slice *slice, struct traced_cpu *cpu,
		bool alone, struct runner *runner, struct span *span)
{
	struct perf_thread thread = slice->sample.thread;
	bool own = !cpu || slice->sample.cpu < 0 || slice->sample.cpu == cpu->number;

	span->begin = span->end = slice->sample.moment;
	if (cpu && recording->per_cpu) {
		span->begin = MIN(cpu->listed_until, span->end);
		cpu->listed_until = span->end;

		struct perf_thread found = thread_on_cpu(recording, cpu, alone && own, span);

		if (found.tid || !own)
			thread = found;
	} else if (cpu) {
		span->begin = MIN(slice->previous_moment, span->end);
		if (own)
			narrow_to_last_start(recording, slice, span);
		else /* a sibling, whose bytes the shared sink gave to this one */
			thread.tid = -1;
	}
	return make_runner(recording, thread, *span, runner);
}

static bool has_context_ids(const struct cstrace_unit *unit)
{
	return bit(unit->trcconfigr, CONFIG_CONTEXT_ID) ||
	       bit(unit->trcconfigr, CONFIG_VMID_IS_CONTEXT_ID) || bits(unit->etmcr, 15, 14);
}

static bool converts_time(const struct perf_recording *recording, const struct traced_cpu *cpu)
{
	return cpu->counts_perf_time && recording->timed && recording->clock.has_zero &&
	       recording->clock.shift < 64;
}

bool can_identify(const struct perf_recording *recording)
{
	for (size_t i = 0; i < recording->cpus.count; i++)
		if (has_context_ids(&recording->cpus.items[i].unit) ||
		    (recording->per_cpu && converts_time(recording, &recording->cpus.items[i])))
			return true;
	return false;
}

/* The formula is that of struct perf_event_mmap_page. */
static uint64_t moment_of(const struct perf_time_conversion *clock, uint64_t cycles)
{
	if (clock->is_short)
		cycles = clock->cycles + ((cycles - clock->cycles) & clock->mask);

	uint64_t remainder = cycles & ((UINT64_C(1) << clock->shift) - 1);

	return clock->zero + (cycles >> clock->shift) * clock->multiplier +
	       (remainder * clock->multiplier >> clock->shift);
}

/* 0 if the context does not say. */
static int thread_in_context(const struct cstrace_unit *unit, const struct context *context)
{
	if (bit(unit->trcconfigr, CONFIG_VMID_IS_CONTEXT_ID))
		return context->has_vmid ? (int)context->vmid : 0;
	if (!context->has_context_id)
		return 0;
	return (int)(!is_etm4(unit) ? context->context_id >> ASID_BITS : context->context_id);
}

/* The timestamp may come from before the thread was switched in, so the span runs to the end of the
 * thread's next stint. */
static void narrow_by_time(const struct traced_cpu *cpu, uint64_t moment,
			   struct perf_thread *thread, struct span *span)
{
	size_t next = stints_begun(cpu->stints, cpu->stint_count, moment);
	size_t end = MIN(cpu->stint_count, next + STINTS_SEARCHED);

	if (!next || moment < span->begin || moment > span->end)
		return;
	span->begin = MAX(span->begin, cpu->stints[next - 1].moment);
	if (!thread->tid)
		*thread = cpu->stints[next - 1].thread;
	while (next < end && cpu->stints[next].thread.tid != thread->tid)
		next++;
	while (next < end && cpu->stints[next].thread.tid == thread->tid)
		next++;
	if (next < end)
		span->end = MIN(span->end, cpu->stints[next].moment);
}

void identify_runner(struct file *file, const struct listed_chunk *listed,
		     const struct context *context, uint64_t time, struct runner *runner)
{
	struct perf_recording *recording = file->state;
	const struct traced_cpu *cpu = CONTAINER_OF(listed->chunk.unit, struct traced_cpu, unit);
	struct perf_thread thread = {0, thread_in_context(&cpu->unit, context)};
	struct span span = listed->span;

	/* Under a kernel at EL2, what runs at EL1 is a guest's kernel. */
	if (bit(cpu->unit.trcconfigr, CONFIG_VMID_IS_CONTEXT_ID) && context->exception_level == 1) {
		runner->program = program_without_code(recording->processes);
		return;
	}
	if (time && recording->per_cpu && converts_time(recording, cpu))
		narrow_by_time(cpu, moment_of(&recording->clock, time), &thread, &span);

	/* A recording made in a PID namespace numbers threads otherwise than context IDs do. */
	if (listed->chunk.runner.pid && !process_of(recording->processes, thread.tid, span.end))
		*runner = listed->chunk.runner;
	else if (make_runner(recording, thread, span, runner))
		runner->program = program_without_code(recording->processes);
}
