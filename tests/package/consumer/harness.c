/* A harness for the fuzzers' adapters to give a main(). */
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return size && data[0] == '!' ? -1 : 0;
}
