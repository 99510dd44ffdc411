/* A round of bytes fits the queue, whatever they are. */
#include "common/assertions.h"
#include "decode/parser.h"
#include "synthetic/packets.h"

enum {
	REPEATS = 24,
	FINISHING_ELEMENTS = 2, /* a gap, and the atoms before it */
};

static void assert_few_enough_elements(struct features features)
{
	static struct parser parser;
	struct cstrace_unit unit = unit_with(&features);

	parser_init(&parser);
	for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
		uint8_t bytes[2 * REPEATS + LONGEST_PACKET] = {0};

		for (size_t i = 0; i < 2 * (size_t)REPEATS; i++)
			bytes[i] = pair >> i % 2 * 8;
		queue_init(&parser.queue);
		parser_start(&parser, &unit, false);
		parser.in_sync = parser.history.started = true;

		size_t parsed = parser_run(&parser, bytes, 2 * (size_t)REPEATS);

		assert_in_range(parser.queue.end - parser.queue.elements, 0,
				parsed * parser.protocol->most_elements_per_byte +
					FINISHING_ELEMENTS);
	}
}

static void no_pair_of_bytes_makes_more_elements_than_its_protocol_says(void **state)
{
	(void)state;
	assert_few_enough_elements((struct features){CSTRACE_ETMV4, .cycles = true});
	assert_few_enough_elements((struct features){CSTRACE_ETE, .speculation = 32});
	assert_few_enough_elements((struct features){.protocol = CSTRACE_ETMV3});
	assert_few_enough_elements((struct features){CSTRACE_ETMV3, .cycles = true});
	assert_few_enough_elements((struct features){.protocol = CSTRACE_PTM});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_pair_of_bytes_makes_more_elements_than_its_protocol_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
