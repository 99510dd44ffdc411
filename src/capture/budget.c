/* Chooses the size of rings, and reclaims idle ones. */
#include "capture/budget.h"

#include "base/clock.h"
#include "base/error.h"
#include "capture/events.h"
#include "capture/helper.h"
#include "capture/registry.h"

#include <stdio.h>
#include <unistd.h>

#define HELPER_PATIENCE (60 * SECOND)
#define BUSY_PAUSE (10 * MILLISECOND)

enum {
	LARGEST_DEFAULT_RING = 4 << 20,
	LARGEST_DEFAULT_TOTAL = 256 << 20, /* for a user who has no limit */
	COMFORTABLE_RING = 512 << 10,
	SMALLEST_DEFAULT_RING = 32 << 10,
	/* A thread's ring takes at most this share of what is left, so that others fit too. */
	THREAD_SHARE = 4,
	BUSY_RETRIES = 30,
};

static size_t locked_by_sessions(void)
{
	size_t total = 0;

	for (const struct capture *capture = registry_first(); capture; capture = capture->next)
		if (capture->session)
			total += session_footprint(capture->session);
	return total;
}

/* Closes the session that has been idle longest. */
static bool reclaim_one(void)
{
	for (;;) {
		struct capture *oldest = NULL;

		for (struct capture *capture = registry_first(); capture; capture = capture->next)
			if (capture->session && !capture->region &&
			    (!oldest || capture->last_begin < oldest->last_begin))
				oldest = capture;
		if (!oldest)
			return false;
		if (registry_close_idle(oldest))
			return true;
	}
}

static size_t smallest_ring(void)
{
	return MAX(SMALLEST_DEFAULT_RING, 2 * sysconf(_SC_PAGESIZE));
}

static size_t largest_ring_within(size_t room)
{
	size_t size = LARGEST_DEFAULT_RING;

	while (size > smallest_ring() && ring_footprint(size) > room)
		size /= 2;
	return size;
}

static size_t default_ring_size(const struct machine *machine, bool all_threads)
{
	size_t allowed = locked_memory_budget(machine);
	size_t budget = MIN(allowed, LARGEST_DEFAULT_TOTAL);

	if (all_threads)
		return largest_ring_within(budget /
					   (machine->takes_turns ? 2 : machine->cpu_count));

	size_t wanted = MIN(COMFORTABLE_RING, largest_ring_within(budget / THREAD_SHARE));

	for (;;) {
		size_t locked = locked_by_sessions();
		size_t size = largest_ring_within((budget - MIN(locked, budget)) / THREAD_SHARE);

		if (size >= wanted || !reclaim_one())
			return size;
	}
}

struct opening {
	struct session *session;
	struct setup *setup;
	size_t ring_size;
	int error;
};

/* Not on the caller's stack, which a helper that is late might outlive. */
static char helper_error[1024];

static void open_on_helper(void *argument)
{
	struct opening *opening = argument;

	opening->error = session_open(&opening->session, opening->setup, true, opening->ring_size);
	snprintf(helper_error, sizeof helper_error, "%s", cstrace_error());
}

/* The ETR driver confuses the buffers of per-thread and per-CPU events that one thread opened, even
 * for a while after they are closed. So the helper, which is never traced, opens the latter. */
static int open_once(struct session **session, struct setup *setup, bool all_threads, size_t size)
{
	struct opening opening = {.setup = setup, .ring_size = size};

	if (!all_threads)
		return session_open(session, setup, false, size);
	if (!helper_run(open_on_helper, &opening, sizeof opening, HELPER_PATIENCE))
		return fail(ETIMEDOUT, "the library's helper thread does not get to run");
	*session = opening.session;
	return opening.error ? fail(-opening.error, "%s", helper_error) : 0;
}

int budget_open_session(struct session **session, struct setup *setup, bool all_threads)
{
	size_t size = setup->ring_size;
	int retries = 0;

	if (!size)
		size = default_ring_size(&setup->machine, all_threads);
	for (;;) {
		int error = open_once(session, setup, all_threads, size);

		/* An event that we closed lives on until a new child has closed it too. */
		if (error == -EBUSY && retries++ < BUSY_RETRIES) {
			clock_pause(BUSY_PAUSE);
			continue;
		}
		if (error != -EAGAIN && error != -ENOMEM)
			return error;
		if (reclaim_one())
			continue;
		if (setup->ring_size || size <= smallest_ring())
			return -ENOMEM;
		size /= 2;
	}
}
