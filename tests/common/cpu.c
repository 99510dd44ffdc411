/* Chooses where the calling thread runs. */
#include "common/cpu.h"

#include "common/require.h"

#include <sched.h>
#include <string.h>

void move_to_cpu(int cpu)
{
	cpu_set_t cpus;

	memset(&cpus, cpu < 0 ? 0xff : 0, sizeof cpus);
	if (cpu >= 0)
		CPU_SET(cpu, &cpus);
	REQUIRE(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
}
