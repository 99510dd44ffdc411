/* Opens a session's events and maps its rings, and says why when that fails. */
#include "capture/events.h"

#include "base/error.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	MOST_PARANOID_LEVEL = 2, /* at which a user may trace their own code */
	KIB = 1024,
};

int check_paranoia(const struct machine *machine)
{
	int64_t paranoid = machine_setting(machine, "perf_event_paranoid", 0);

	if (paranoid > MOST_PARANOID_LEVEL)
		return fail(EACCES,
			    "no permission to trace: kernel.perf_event_paranoid is %" PRId64
			    "; run `sudo sysctl kernel.perf_event_paranoid=2`",
			    paranoid);
	return 0;
}

static int explain_refusal(const struct machine *machine, int code)
{
	switch (code) {
	case EACCES:
		if (check_paranoia(machine))
			return -EACCES;
		return fail(code,
			    "no permission to trace: a security module such as SELinux refuses "
			    "perf_event_open; allow it in the policy");
	case EPERM:
	case ENOSYS:
		return fail(code,
			    "no permission to trace: perf_event_open is blocked, as seccomp does "
			    "in a container; start it with `--cap-add PERFMON`");
	case EBUSY:
		return fail(code,
			    "another tool is tracing this thread or the whole machine, and the "
			    "kernel allows only one; stop `perf record -e cs_etm` (see `pgrep "
			    "-a perf`)");
	case ENOENT:
	case ENODEV:
		return fail(ENODEV, "the CoreSight driver has been unloaded since cstrace_open(); "
				    "open a new tracer");
	case EMFILE:
		return fail(code,
			    "out of file descriptors, of which CSTRACE_ALL_THREADS takes one for "
			    "each thread and CPU; raise `ulimit -n`");
	default:
		errno = code;
		return fail(code, "perf_event_open failed: %m; run `cstrace doctor`");
	}
}

int event_probe(const struct machine *machine)
{
	struct perf_event_attr attr = {
		.size = sizeof attr, .type = machine->pmu_type, .disabled = 1, .exclude_kernel = 1};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0)
		close(fd);
	/* EBUSY may mean no more than that the thread has a tracer open. */
	return fd >= 0 || errno == EBUSY ? 0 : explain_refusal(machine, errno);
}

size_t locked_memory_budget(const struct machine *machine)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur > SIZE_MAX / 2 || geteuid() == 0 ||
	    machine_setting(machine, "perf_event_paranoid", 0) < 0)
		return SIZE_MAX / 2;

	size_t budget = limit.rlim_cur;
	size_t allowance = machine_setting(machine, "perf_event_mlock_kb", 0) * KIB;

	for (int i = 0; i < machine->cpu_count; i++)
		budget += machine->cpus[i].online ? allowance : 0;
	return budget;
}

static int explain_mapping(const struct session *session, int error)
{
	size_t size = session->ring_size;

	if (error == -EPERM)
		return fail(EAGAIN,
			    "a ring of %zu KiB does not fit in the locked memory that is left; use "
			    "a smaller buffer_size, or raise `ulimit -l` or `sysctl "
			    "kernel.perf_event_mlock_kb`",
			    size / KIB);
	/* The setup has ruled out the other things that the kernel calls ENOMEM. */
	if (error == -ENOMEM)
		return fail(ENOMEM,
			    "the kernel cannot find %zu KiB for the ring and as much for the sink; "
			    "use a smaller buffer_size, or boot with a larger cma=. If the sinks "
			    "have changed since cstrace_open(), open a new tracer",
			    size / KIB);
	errno = -error;
	return error ? fail(-error, "cannot map the trace ring: %m") : 0;
}

static int open_event(struct session *session, struct perf_event_attr *attr, int tid, int cpu,
		      struct channel *channel)
{
	int error = RESERVE(session->events, session->event_capacity, session->event_count + 1);

	if (error)
		return error;

	int fd = syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return explain_refusal(&session->units->setup->machine, errno);
	session->events[session->event_count++] = (struct event){fd, tid, channel};
	return fd;
}

int event_add(struct session *session, struct perf_event_attr *attr, int tid, int cpu,
	      struct channel *channel, bool traced)
{
	/* TRBE stops at the watermark, and loses trace there. */
	attr->aux_watermark = session->ring_size;

	bool overwrites = session->units->setup->flags & CSTRACE_FLIGHT_RECORDER;
	int fd = open_event(session, attr, tid, cpu, channel);

	if (fd < 0)
		return fd;
	if (!channel->ring.page)
		return explain_mapping(session, ring_map(&channel->ring, fd, session->ring_size,
							 traced, overwrites));

	const struct event *first = session->events;

	while (first->channel != channel)
		first++;
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, first->fd) != 0)
		return fail(errno, "cannot join a thread to CPU %d's ring: %m", cpu);
	return 0;
}

static int open_dummy(struct session *session, int tid)
{
	struct perf_event_attr attr = {.size = sizeof attr,
				       .type = PERF_TYPE_SOFTWARE,
				       .config = PERF_COUNT_SW_DUMMY,
				       .disabled = 1,
				       .exclude_kernel = 1};

	return open_event(session, &attr, tid, -1, NULL);
}

int event_add_dummy(struct session *session, int tid)
{
	int fd = open_dummy(session, tid);

	return MIN(fd, 0);
}

int event_add_tripwire(struct session *session, struct channel *channel)
{
	int fd = open_dummy(session, gettid());

	return fd < 0 ? fd : explain_mapping(session, tripwire_map(&channel->tripwire, fd));
}
