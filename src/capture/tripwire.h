/* prctl() can switch all of a thread's perf events off and on again, and no record tells of the
 * trace that is lost in between. So a disabled event lies beside ours: the same call switches it
 * on, and the kernel then updates its page. */
#ifndef CAPTURE_TRIPWIRE_H
#define CAPTURE_TRIPWIRE_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

struct tripwire {
	struct perf_event_mmap_page *page; /* NULL if there is no tripwire */
	uint32_t updates_at_rest;
	int fd;
};

/* `fd` is a disabled software event. Returns a negative errno, with no sentence. */
int tripwire_map(struct tripwire *tripwire, int fd);

/* These three do nothing if there is no tripwire. */
void tripwire_unmap(struct tripwire *tripwire);
void tripwire_reset(struct tripwire *tripwire);

static inline bool is_tripped(const struct tripwire *tripwire)
{
	return tripwire->page && __atomic_load_n(&tripwire->page->lock, __ATOMIC_RELAXED) !=
					 tripwire->updates_at_rest;
}

#endif
