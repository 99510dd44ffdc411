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

/* Only the holder of the queue lock tries the sink, which keeps a thread that has just had a turn
 * from always winning the next. Returns whether this thread holds that lock. */
static ALWAYS_INLINE bool try_turn(struct turn *turn, bool at_front, bool may_pass)
{
	at_front = at_front || try_lock(turn->queue_fd);
	turn->is_held = (at_front || may_pass) && try_lock(turn->sink_fd);
	return at_front;
}

/* flock() cannot time out without a signal, so waiters poll. Returns as try_turn() does. */
__attribute__((noinline)) static bool wait_for_turn(struct turn *turn, bool at_front,
						    uint64_t limit)
{
	for (uint64_t start = clock_now(), waited = 0; !turn->is_held && waited < limit;) {
		clock_pause(MAX(SHORTEST_PAUSE, MIN(waited / PAUSES_PER_WAIT, LONGEST_PAUSE)));
		waited = clock_now() - start;
		at_front = try_turn(turn, at_front, waited >= MIN(limit, PATIENCE));
	}
	return at_front;
}

int turn_take(struct turn *turn, uint32_t wait_ms)
{
	bool at_front = try_turn(turn, false, !wait_ms);

	if (UNLIKELY(!turn->is_held))
		at_front = wait_for_turn(turn, at_front, wait_ms * MILLISECOND);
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
