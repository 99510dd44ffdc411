/* Keeps the list of captures, through thread exits and forks, and has the helper serve it. */
#include "capture/registry.h"

#include "base/clock.h"
#include "base/error.h"
#include "capture/helper.h"

#include <stdlib.h>
#include <unistd.h>

/* The helper keeps looking for this long after a begin, so that the next need not wake it. */
#define WATCHFUL_TIME (250 * MILLISECOND)

struct capture *_Atomic process_capture;

static pthread_mutex_t registry_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t list_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct capture *first_capture;
static size_t user_count;
static pthread_key_t thread_key; /* exists while there are users */

void registry_lock(void)
{
	pthread_mutex_lock(&registry_mutex);
}

void registry_unlock(void)
{
	pthread_mutex_unlock(&registry_mutex);
}

struct capture *registry_first(void)
{
	return first_capture;
}

struct capture *capture_of_thread(void)
{
	return pthread_getspecific(thread_key);
}

/* Frees a capture that is off the list. Only in a child can its region still be there. */
static void destroy(struct capture *capture, bool in_child)
{
	struct region *region = capture->region, *promised = capture->promised;

	if (region)
		region->abandon(region, in_child);
	if (promised)
		promised->abandon(promised, in_child);
	session_close(capture->session, in_child);
	turn_close(&capture->turn);
	pthread_mutex_destroy(&capture->lock);
	free(capture);
}

static void leave(struct capture *capture)
{
	struct capture **link = &first_capture;

	pthread_mutex_lock(&list_mutex);
	while (*link != capture)
		link = &(*link)->next;
	*link = capture->next;
	pthread_mutex_unlock(&list_mutex);
	destroy(capture, false);

	/* A helper with nobody to serve would keep the process alive. */
	if (!first_capture)
		helper_stop();
}

/* The last user may have freed the capture since the thread began to exit, so look it up. */
static void on_thread_exit(void *unused)
{
	int tid = gettid();

	(void)unused;
	registry_lock();

	struct capture *capture = first_capture;

	while (capture && capture->tid != tid)
		capture = capture->next;
	if (capture) {
		registry_abandon_region(capture);
		leave(capture);
	}
	registry_unlock();
}

static void before_fork(void)
{
	registry_lock();
	pthread_mutex_lock(&list_mutex);
	for (struct capture *capture = first_capture; capture; capture = capture->next)
		pthread_mutex_lock(&capture->lock);
}

static void after_fork(void)
{
	for (struct capture *capture = first_capture; capture; capture = capture->next)
		pthread_mutex_unlock(&capture->lock);
	pthread_mutex_unlock(&list_mutex);
	registry_unlock();
}

/* The child's descriptors still control the parent's events and turns, so it only closes them. */
static void after_fork_in_child(void)
{
	after_fork();
	while (first_capture) {
		struct capture *capture = first_capture;

		first_capture = capture->next;
		destroy(capture, true);
	}
	if (user_count)
		pthread_setspecific(thread_key, NULL);
	process_capture = NULL;
	helper_forget();
}

int registry_add_user(void)
{
	static bool handles_forks;

	if (!handles_forks && pthread_atfork(before_fork, after_fork, after_fork_in_child) != 0)
		return fail_no_memory();
	handles_forks = true;
	if (!user_count && pthread_key_create(&thread_key, on_thread_exit) != 0)
		return fail(EAGAIN, "the process has used up its thread-specific keys");
	user_count++;
	return 0;
}

void registry_remove_user(void)
{
	if (--user_count)
		return;
	pthread_key_delete(thread_key);
	while (first_capture)
		leave(first_capture);
}

int registry_join(struct capture **result)
{
	struct capture *capture = *result = capture_of_thread();

	if (capture)
		return 0;
	capture = calloc(1, sizeof *capture);
	if (!capture || pthread_setspecific(thread_key, capture) != 0) {
		free(capture);
		return fail_no_memory();
	}
	capture->tid = gettid();
	capture->due = NEVER;
	pthread_mutex_init(&capture->lock, NULL);
	pthread_mutex_lock(&list_mutex);
	capture->next = first_capture;
	first_capture = capture;
	pthread_mutex_unlock(&list_mutex);
	*result = capture;
	return 0;
}

bool registry_close_idle(struct capture *capture)
{
	pthread_mutex_lock(&capture->lock);

	bool is_idle = !capture->region;
	struct session *session = is_idle ? capture->session : NULL;

	if (is_idle)
		capture->session = NULL;
	pthread_mutex_unlock(&capture->lock);
	session_close(session, false);
	return is_idle;
}

struct region *capture_stop(struct capture *capture)
{
	pthread_mutex_lock(&capture->lock);

	struct region *region = capture->region;

	if (region) {
		capture->due = NEVER;
		session_stop(capture->session, &region->consumer);
		turn_give(&capture->turn);
		region->stop(region);
		capture->region = NULL;
	}
	pthread_mutex_unlock(&capture->lock);
	return region;
}

struct region *registry_end_region(struct capture *capture)
{
	struct region *region = capture_stop(capture);

	/* Events for all threads would keep each of them from having its own. */
	if (capture == process_capture) {
		registry_close_idle(capture);
		process_capture = NULL;
	}
	return region;
}

void registry_abandon_region(struct capture *capture)
{
	struct region *region = registry_end_region(capture);

	if (region)
		region->abandon(region, false);
}

void captures_visit(const void *owner, region_visitor *visit, void *context)
{
	pthread_mutex_lock(&list_mutex);
	for (struct capture *capture = first_capture; capture; capture = capture->next) {
		pthread_mutex_lock(&capture->lock);

		struct region *region = capture->region;

		if (region && region->owner == owner)
			visit(region, capture->session, context);
		pthread_mutex_unlock(&capture->lock);
	}
	pthread_mutex_unlock(&list_mutex);
}

/* Returns when the capture next needs a look. */
static uint64_t serve(struct capture *capture)
{
	uint64_t now = clock_now();

	if (capture->due <= now && pthread_mutex_trylock(&capture->lock) == 0) {
		struct region *region = capture->region;

		if (region) {
			session_serve(capture->session, &region->consumer);
			capture->due = clock_now() + capture->interval;
		}
		pthread_mutex_unlock(&capture->lock);
	}

	uint64_t due = capture->due;

	if (due != NEVER && due > now)
		return due;
	if (due != NEVER || (capture->last_begin && now < capture->last_begin + WATCHFUL_TIME))
		return now + capture->interval;
	return NEVER;
}

static uint64_t serve_all(void)
{
	uint64_t next = NEVER;

	pthread_mutex_lock(&list_mutex);
	for (struct capture *capture = first_capture; capture; capture = capture->next) {
		uint64_t due = serve(capture);

		next = MIN(next, due);
	}
	pthread_mutex_unlock(&list_mutex);
	return next;
}

int registry_start_helper(void)
{
	return helper_start(serve_all);
}
