/* Each vector path unpacks frames as the byte-wise one does. The fuzz target compares them. */
#include "common/assertions.h"
#include "decode/frames.h"
#include "fuzz/fuzzer.h"
#include "synthetic/sample.h"

enum {
	FRAMES = 8,
	TRIALS = 4000,
	OWN_ID_BYTE = SAMPLE_TRACE_ID << 1 | 1,
};

static void paths_agree_wherever_ids_lie(void **state)
{
	/* Repeats, another source, padding and a sync. */
	static const uint8_t id_bytes[] = {OWN_ID_BYTE,	    OWN_ID_BYTE, OWN_ID_BYTE,
					   OWN_ID_BYTE + 2, 0x01,	 0xff};
	struct dice dice = {1};

	(void)state;
	for (int trial = 0; trial < TRIALS; trial++) {
		uint8_t bytes[FRAMES * FRAME_SIZE] = {OWN_ID_BYTE};
		unsigned id_period = 4 << trial % 4;

		for (size_t at = 1; at < sizeof bytes; at++)
			if (at % 2)
				bytes[at] = roll(&dice, 256);
			else if (once_in(&dice, id_period))
				bytes[at] = id_bytes[roll(&dice, sizeof id_bytes)];
			else
				bytes[at] = 2 * roll(&dice, 128);
		LLVMFuzzerTestOneInput(bytes, sizeof bytes);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(paths_agree_wherever_ids_lie)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
