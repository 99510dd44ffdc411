/* Begins and ends regions. A warm thread takes no lock but its own. */
#include "capture/capture.h"

#include "base/clock.h"
#include "base/error.h"
#include "capture/budget.h"
#include "capture/helper.h"
#include "capture/registry.h"

struct capture *capture_of_process(void)
{
	return process_capture;
}

struct region *capture_region(const struct capture *capture)
{
	return capture ? capture->region : NULL;
}

struct region *capture_promised(const struct capture *capture)
{
	return capture ? capture->promised : NULL;
}

static bool has_session_for(const struct capture *capture, const struct setup *setup)
{
	return capture->session && setups_match(capture->session->units->setup, setup) &&
	       !session_is_worn(capture->session);
}

static int fail_already(void)
{
	return fail(EALREADY, "this thread is already in a region, and regions do not nest; call "
			      "cstrace_end(), or cstrace_cancel() after a longjmp");
}

static int make_room_for_all_threads(void)
{
	for (struct capture *other = registry_first(); other; other = other->next)
		if (!registry_close_idle(other))
			return fail(EBUSY,
				    "thread %d is in a region of its own, which must end before "
				    "one of all threads can begin",
				    other->tid);
	return 0;
}

/* Gives an idle capture a session for the setup. The caller holds the registry's lock. */
static int equip(struct capture *capture, struct setup *setup, bool all_threads)
{
	struct session *session;
	int error = 0;

	if (process_capture)
		return fail_already();
	if (all_threads)
		error = make_room_for_all_threads();
	else if (has_session_for(capture, setup))
		return 0;
	registry_close_idle(capture);
	if (error || (error = budget_open_session(&session, setup, all_threads)))
		return error;
	pthread_mutex_lock(&capture->lock);
	capture->session = session;
	capture->interval = session_interval(session);
	pthread_mutex_unlock(&capture->lock);
	return 0;
}

int captures_open(struct setup *setup)
{
	struct capture *capture;

	registry_lock();

	int error = registry_add_user();

	if (!error) {
		error = registry_join(&capture);
		if (!error && !capture->region && !process_capture)
			error = equip(capture, setup, false);
		if (error)
			registry_remove_user();
	}
	registry_unlock();
	return error;
}

static void abandon_regions_of(struct capture *capture, const void *owner)
{
	pthread_mutex_lock(&capture->lock);

	struct region *region = capture->region, *promised = capture->promised;
	bool owns_region = region && region->owner == owner;

	if (promised && promised->owner == owner) {
		capture->promised = NULL;
		promised->abandon(promised, false);
	}
	pthread_mutex_unlock(&capture->lock);
	if (owns_region)
		registry_abandon_region(capture);
}

void captures_close(const void *owner)
{
	registry_lock();
	for (struct capture *capture = registry_first(); capture; capture = capture->next)
		abandon_regions_of(capture, owner);
	registry_remove_user();
	registry_unlock();
}

/* All that a region needs but its session. The caller holds the registry's lock. */
static int enlist(struct capture **capture, const struct setup *setup)
{
	int error = registry_join(capture);

	if (!error && setup->machine.takes_turns)
		error = turn_open(&(*capture)->turn);
	if (!error)
		error = registry_start_helper();
	if (!error)
		(*capture)->is_enlisted = true;
	return error;
}

int capture_prepare(struct setup *setup)
{
	struct capture *capture;

	if (capture_region(capture_of_thread()))
		return fail_already();
	registry_lock();

	int error = enlist(&capture, setup);

	if (!error && !(setup->flags & CSTRACE_ALL_THREADS))
		error = equip(capture, setup, false);
	registry_unlock();
	return error;
}

int capture_promise(struct region *region)
{
	struct capture *capture;

	registry_lock();

	int error = registry_join(&capture);

	if (!error && capture->promised)
		error = fail(EALREADY, "this thread's next region is already being followed");
	if (!error)
		capture->promised = region;
	registry_unlock();
	return error;
}

/* The caller holds the capture's lock. */
static int start(struct capture *capture, const struct hardware_filter *filter,
		 struct region *region)
{
	uint64_t now = clock_now();

	/* Waking the helper may cost this thread its CPU, which had better not be traced. */
	capture->last_begin = now;
	capture->due = now + capture->interval;
	helper_wake(now + capture->interval);

	int error = session_start(capture->session, filter);

	if (error) {
		capture->due = NEVER;
		return error;
	}
	region->start(region, capture->session->units);
	if (region == capture->promised)
		capture->promised = NULL;
	capture->region = region;
	return 0;
}

static int equip_and_start(struct capture *capture, struct setup *setup,
			   const struct hardware_filter *filter, struct region *region)
{
	bool all_threads = setup->flags & CSTRACE_ALL_THREADS;

	registry_lock();

	int error = equip(capture, setup, all_threads);

	if (!error) {
		pthread_mutex_lock(&capture->lock);
		error = start(capture, filter, region);
		pthread_mutex_unlock(&capture->lock);
		if (error)
			registry_close_idle(capture);
		else if (all_threads)
			process_capture = capture;
	}
	registry_unlock();
	return error;
}

static int start_in_turn(struct capture *capture, struct setup *setup,
			 const struct hardware_filter *filter, struct region *region)
{
	pthread_mutex_lock(&capture->lock);

	bool is_warm = !(setup->flags & CSTRACE_ALL_THREADS) && has_session_for(capture, setup);
	int error = is_warm ? start(capture, filter, region) : 0;

	pthread_mutex_unlock(&capture->lock);
	return is_warm ? error : equip_and_start(capture, setup, filter, region);
}

int capture_begin(struct capture *capture, struct setup *setup,
		  const struct hardware_filter *filter, struct region *region)
{
	bool takes_turns = setup->machine.takes_turns;
	int error = 0;

	if (capture_region(capture) || process_capture)
		return fail_already();
	if (!capture || !capture->is_enlisted || (takes_turns && !capture->turn.is_open)) {
		registry_lock();
		error = enlist(&capture, setup);
		registry_unlock();
	}
	if (error || (takes_turns && (error = turn_take(&capture->turn, setup->wait_ms))))
		return error;
	error = start_in_turn(capture, setup, filter, region);
	if (error)
		turn_give(&capture->turn);
	return error;
}

struct region *capture_end(struct capture *capture)
{
	if (!capture)
		return NULL;
	if (capture != process_capture)
		return capture_stop(capture);
	registry_lock();

	struct region *region = registry_end_region(capture);

	registry_unlock();
	return region;
}
