#include "capture/tripwire.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

int tripwire_map(struct tripwire *tripwire, int fd)
{
	struct perf_event_mmap_page *page =
		mmap(NULL, sysconf(_SC_PAGESIZE), PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return -errno;
	*tripwire = (struct tripwire){.page = page, .updates_at_rest = page->lock, .fd = fd};
	return 0;
}

void tripwire_unmap(struct tripwire *tripwire)
{
	if (tripwire->page)
		munmap(tripwire->page, sysconf(_SC_PAGESIZE));
}

void tripwire_reset(struct tripwire *tripwire)
{
	if (!is_tripped(tripwire))
		return;
	ioctl(tripwire->fd, PERF_EVENT_IOC_DISABLE, NULL);
	tripwire->updates_at_rest = tripwire->page->lock;
}
