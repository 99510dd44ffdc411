/* Events for every thread of the process. */
#include "capture/threads.h"

#include "base/error.h"
#include "base/list.h"
#include "capture/events.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	MOST_LOOKS = 16
};

struct pinned_thread {
	int tid;
	cpu_set_t former_cpus;
};

struct pinning {
	int cpu;
	int helper_tid;
	LIST(struct pinned_thread) threads;
};

struct attachment {
	struct session *session;
	struct perf_event_attr attr;
	bool needs_dummy;
	LIST(int) seen;
};

/* The next thread in /proc/self/task other than `skipped`, or 0. */
static int next_thread(DIR *tasks, int skipped)
{
	for (struct dirent *entry; (entry = readdir(tasks));) {
		int tid = strtol(entry->d_name, NULL, 10);

		if (tid && tid != skipped)
			return tid;
	}
	return 0;
}

static int choose_cpu(const struct machine *machine, const cpu_set_t *preferred)
{
	int fallback = -1;

	for (int cpu = MIN(machine->cpu_count, CPU_SETSIZE) - 1; cpu >= 0; cpu--) {
		if (!cpu_is_known_and_traced(&machine->cpus[cpu]))
			continue;
		if (CPU_ISSET(cpu, preferred))
			return cpu;
		fallback = cpu;
	}
	return fallback;
}

static int pin_thread(struct pinning *pinning, const struct machine *machine, int tid)
{
	struct pinned_thread thread = {.tid = tid};
	cpu_set_t one;

	if (sched_getaffinity(tid, sizeof thread.former_cpus, &thread.former_cpus) != 0)
		return fail(errno, "cannot read the CPUs of thread %d: %m", tid);
	if (!pinning->threads.count)
		pinning->cpu = choose_cpu(machine, &thread.former_cpus);
	if (APPEND(pinning->threads, thread) < 0)
		return -ENOMEM;
	CPU_ZERO(&one);
	CPU_SET(pinning->cpu, &one);
	if (sched_setaffinity(tid, sizeof one, &one) != 0)
		return fail(errno, "cannot move thread %d to CPU %d: %m", tid, pinning->cpu);
	return 0;
}

/* A thread that started while the others were pinned gets the CPUs of the first. */
static const cpu_set_t *former_cpus_of(const struct pinning *pinning, int tid)
{
	size_t i = pinning->threads.count - 1;

	while (i > 0 && pinning->threads.items[i].tid != tid)
		i--;
	return &pinning->threads.items[i].former_cpus;
}

void pinning_undo(struct pinning *pinning)
{
	if (!pinning)
		return;

	DIR *tasks = pinning->threads.count ? opendir("/proc/self/task") : NULL;

	for (int tid; tasks && (tid = next_thread(tasks, pinning->helper_tid));) {
		cpu_set_t cpus;

		/* A thread that has since chosen other CPUs keeps them. */
		if (sched_getaffinity(tid, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) == 1 &&
		    CPU_ISSET(pinning->cpu, &cpus))
			sched_setaffinity(tid, sizeof cpus, former_cpus_of(pinning, tid));
	}
	if (tasks)
		closedir(tasks);
	free(pinning->threads.items);
	free(pinning);
}

/* When it switches between threads that inherited the same events, the kernel leaves the tracer
 * running, which mixes their bytes. From Linux 6.12, PERF_SAMPLE_READ prevents that. Before, a
 * dummy event does, but only for the children of threads that have one. */
static void choose_inheritance(struct attachment *attachment, const struct machine *machine)
{
	struct perf_event_attr *attr = &attachment->attr;

	attr->inherit = 1;
	attr->inherit_thread = machine->kernel >= KERNEL_VERSION_OF(5, 13);
	attachment->needs_dummy = machine->kernel < KERNEL_VERSION_OF(6, 12);
	if (attachment->needs_dummy)
		attr->context_switch = 1;
	else
		attr->sample_type |= PERF_SAMPLE_READ;
}

/* A CPU that is not traced has events too, so that time spent there is known. */
static int attach_thread(struct attachment *attachment, int tid, bool may_have_inherited)
{
	struct session *session = attachment->session;
	const struct machine *machine = &session->units->setup->machine;
	int error = session->pinning ? pin_thread(session->pinning, machine, tid) : 0;

	if (!error && attachment->needs_dummy)
		error = event_add_dummy(session, tid);
	for (int cpu = 0; cpu < machine->cpu_count && !error; cpu++) {
		bool traced = session->pinning ? cpu == session->pinning->cpu
					       : machine->cpus[cpu].route == ROUTE_TRACED;

		error = event_add(session, &attachment->attr, tid, cpu, &session->channels[cpu],
				  traced);
		if (error == -EBUSY && may_have_inherited)
			error = 0;
	}
	return error == -ESRCH ? 0 : error; /* it has exited */
}

static bool has_seen(const struct attachment *attachment, int tid)
{
	for (size_t i = 0; i < attachment->seen.count; i++)
		if (attachment->seen.items[i] == tid)
			return true;
	return false;
}

static int list_new_threads(struct attachment *attachment)
{
	DIR *tasks = opendir("/proc/self/task");
	int error = 0;

	if (!tasks)
		return fail(errno, "cannot list the threads in /proc/self/task: %m");
	for (int tid; !error && (tid = next_thread(tasks, gettid()));)
		if (!has_seen(attachment, tid))
			error = APPEND(attachment->seen, tid);
	closedir(tasks);
	return error;
}

/* A thread may start another before it has its events, so look again until no new one shows. In a
 * process that never stops making threads, the new ones soon all have inherited theirs. */
static int attach_all(struct attachment *attachment)
{
	size_t done = 0;

	for (int look = 0; look < MOST_LOOKS; look++) {
		int error = list_new_threads(attachment);

		if (error || done == attachment->seen.count)
			return error;
		for (; done < attachment->seen.count; done++) {
			error = attach_thread(attachment, attachment->seen.items[done], look > 0);
			if (error)
				return error;
		}
	}
	return 0;
}

int threads_attach(struct session *session)
{
	const struct setup *setup = session->units->setup;
	struct attachment attachment = {.session = session, .attr = setup->attr};

	if (setup->machine.takes_turns) {
		session->pinning = calloc(1, sizeof *session->pinning);
		if (!session->pinning)
			return fail_no_memory();
		session->pinning->helper_tid = gettid();
	}
	choose_inheritance(&attachment, &setup->machine);

	int error = attach_all(&attachment);

	free(attachment.seen.items);
	return error;
}
