/* Every thread's capture, and what they share: locked memory, the helper and the fate of a fork.
 *
 * Locks are taken in this order: the registry's, which whoever opens or closes anything holds; the
 * list's, which is brief so that the helper never waits for an open; then a capture's. */
#ifndef CAPTURE_REGISTRY_H
#define CAPTURE_REGISTRY_H

#include "capture/capture.h"
#include "capture/turn.h"

#include <pthread.h>

#pragma GCC visibility push(hidden)

struct capture {
	struct capture *next;
	int tid;
	bool is_enlisted; /* the helper has been started */
	struct turn turn;

	pthread_mutex_t lock;
	struct session *session; /* changes only under the registry's lock too */
	struct region *_Atomic region;
	struct region *_Atomic promised;

	/* The helper reads these without the lock, and so never holds up a short region. */
	_Atomic uint64_t due; /* of the next session_serve(); NEVER outside a region */
	_Atomic uint64_t interval;
	_Atomic uint64_t last_begin;
};

/* The capture that is tracing all threads, or NULL. It changes only under the registry's lock. */
extern struct capture *_Atomic process_capture;

/* Stops the running region, if there is one, and hands it back. It leaves the session open. */
struct region *capture_stop(struct capture *capture);

void registry_lock(void);
void registry_unlock(void);

/* The rest need the registry's lock. */

int registry_add_user(void);
void registry_remove_user(void);

struct capture *registry_first(void);

/* Finds or makes the calling thread's capture. */
int registry_join(struct capture **capture);

int registry_start_helper(void);

/* Closes the capture's session, unless a region is running. Returns whether it now has none. */
bool registry_close_idle(struct capture *capture);

/* capture_stop(), and then what a region of all threads needs besides. */
struct region *registry_end_region(struct capture *capture);
void registry_abandon_region(struct capture *capture);

#pragma GCC visibility pop

#endif
