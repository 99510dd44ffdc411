/* Fuzzes the reader of perf.data, and of the section that a saved trace adds. */
#include "fuzz/loading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char path[PATH_MAX];

	write_file(in_workshop("perf.data", path), data, size);
	check_loading("perf.data", size);
	return 0;
}
