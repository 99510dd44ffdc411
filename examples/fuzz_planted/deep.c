/* An ordinary harness. Linking it with cstrace::libfuzzer or cstrace::afl makes it a fuzzer. */
#include "planted.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	planted_parse_deep(data, size);
	return 0;
}
