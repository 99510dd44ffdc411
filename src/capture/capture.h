/* Regions on the threads of this process. The kernel allows a thread one CoreSight event, so all
 * tracers share each thread's capture. */
#ifndef CAPTURE_CAPTURE_H
#define CAPTURE_CAPTURE_H

#include "capture/session.h"

#pragma GCC visibility push(hidden)

struct capture;

/* Its user embeds this. Slices arrive on any thread, one at a time. */
struct region {
	struct consumer consumer;
	const void *owner;

	/* Called before the first slice and after the last, while the rings are still there. */
	void (*start)(struct region *region, struct units *units);
	void (*stop)(struct region *region);

	/* Nobody will ask for the region: its thread has exited, say, or stayed in the parent. */
	void (*abandon)(struct region *region, bool in_child);
};

/* Counts a user of captures, after checking that the kernel accepts the setup. */
int captures_open(struct setup *setup);

/* Abandons the owner's regions. The last user to leave closes everything. */
void captures_close(const void *owner);

/* Calls `visit` for each running region of the owner, which meanwhile cannot end. */
typedef void region_visitor(struct region *region, struct session *session, void *context);
void captures_visit(const void *owner, region_visitor *visit, void *context);

/* The calling thread's capture, and the one that is tracing all threads. Either may be NULL, which
 * the next three functions accept. These two and capture_region() are async-signal-safe. */
struct capture *capture_of_thread(void);
struct capture *capture_of_process(void);

/* The region that is running, and the one that has been promised to run next. */
struct region *capture_region(const struct capture *capture);
struct region *capture_promised(const struct capture *capture);

/* Stops the running region, if there is one, and hands it back. */
struct region *capture_end(struct capture *capture);

/* These act on the calling thread. */
int capture_prepare(struct setup *setup);
int capture_promise(struct region *region);

/* `capture` is what capture_of_thread() gives. */
int capture_begin(struct capture *capture, struct setup *setup,
		  const struct hardware_filter *filter, struct region *region);

#pragma GCC visibility pop

#endif
