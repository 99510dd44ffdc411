/* Reaches the guest's RAM by physical address. */
#include "ram.h"

#include <sys/mman.h>

#include "fail.h"
#include "hardware.h"

static uint8_t *ram;
static uint64_t ram_size;

void ram_map(int file, uint64_t size)
{
	ram = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (ram == MAP_FAILED)
		fail_run("cannot map the guest's RAM");
	ram_size = size;
}

void *ram_at(uint64_t physical, uint64_t size)
{
	uint64_t offset = physical - RAM_BASE;

	return offset < ram_size && size <= ram_size - offset ? ram + offset : NULL;
}
