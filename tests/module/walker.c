/* For perf to trace: `walker FILE SIDE STEPS`. The two sides, 0 and 1, take their steps in legs,
 * and wait for each other after each without leaving the CPU. FILE holds how far each has come. */
#include "capture/walk.h"

#include <err.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum {
	LEGS = 10,
	LEG_TIME = CLOCKS_PER_SEC / 200, /* several of the module's ticks */
};

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: walker FILE SIDE STEPS");

	atomic_int *legs = mmap(NULL, 2 * sizeof *legs, PROT_READ | PROT_WRITE, MAP_SHARED,
				open(argv[1], O_RDWR), 0);
	int side = argv[2][0] == '1';
	uint64_t seed = 1 + side, steps = strtoul(argv[3], NULL, 10);

	if (legs == MAP_FAILED)
		err(2, "%s", argv[1]);
	while (legs[side] < LEGS) {
		seed = walk(seed, steps / LEGS);
		legs[side]++;
		for (clock_t end = clock() + LEG_TIME; clock() < end || legs[!side] < legs[side];)
			continue;
	}
	return 0;
}
