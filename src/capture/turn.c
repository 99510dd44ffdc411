/* Turns are flock() locks on two read-only files of the PMU. Every user can open those, nobody can
 * replace them, nothing is left behind, and the kernel frees a dead holder's lock. */
#include "capture/turn.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/util.h"
#include "capture/machine.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define SINK_LOCK PMU_FOLDER "/type"
#define QUEUE_LOCK PMU_FOLDER "/nr_addr_filters"

#define SHORTEST_PAUSE (20 * MICROSECOND)
#define LONGEST_PAUSE (2 * MILLISECOND)
/* After this long the waiter at the front may be a stopped process, and is passed. */
#define PATIENCE (500 * MILLISECOND)

enum {
	PAUSES_PER_WAIT = 8
};

static int open_lock(int *fd, const char *path)
{
	*fd = open(path, O_RDONLY | O_CLOEXEC);
	return *fd < 0 ? fail(errno, "cannot open %s, by which regions take turns: %m", path) : 0;
}

int turn_open(struct turn *turn)
{
	if (turn->is_open)
		return 0;

	int error = open_lock(&turn->sink_fd, SINK_LOCK);

	if (error)
		return error;
	error = open_lock(&turn->queue_fd, QUEUE_LOCK);
	if (error)
		close(turn->sink_fd);
	turn->is_open = !error;
	return error;
}

void turn_close(struct turn *turn)
{
	if (turn->is_open) {
		close(turn->sink_fd);
		close(turn->queue_fd);
	}
	*turn = (struct turn){0};
}

static bool try_lock(int fd)
{
	return flock(fd, LOCK_EX | LOCK_NB) == 0;
}

/* flock() cannot time out without a signal, so waiters poll. Only the holder of the queue lock
 * polls the sink, which keeps a thread that has just had a turn from always winning the next. */
int turn_take(struct turn *turn, uint32_t wait_ms)
{
	uint64_t limit = wait_ms * MILLISECOND;
	uint64_t start = 0, waited = 0;
	bool at_front = false;

	for (;;) {
		at_front = at_front || try_lock(turn->queue_fd);
		if (at_front || waited >= MIN(limit, PATIENCE))
			turn->is_held = try_lock(turn->sink_fd);
		if (turn->is_held || waited >= limit)
			break;
		start = start ? start : clock_now();
		clock_pause(MAX(SHORTEST_PAUSE, MIN(waited / PAUSES_PER_WAIT, LONGEST_PAUSE)));
		waited = clock_now() - start;
	}
	if (at_front)
		flock(turn->queue_fd, LOCK_UN);
	if (turn->is_held)
		return 0;
	return fail(EBUSY,
		    "the CPUs share one sink, and another region still had it after %u ms "
		    "(`lslocks` shows whose); keep regions short, raise wait_ms, or load the "
		    "cstrace_sink module, which lets them run at once",
		    wait_ms);
}

void turn_give(struct turn *turn)
{
	if (turn->is_held)
		flock(turn->sink_fd, LOCK_UN);
	turn->is_held = false;
}
