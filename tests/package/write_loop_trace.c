/* Saves a trace for the bindings to read on any machine. A loop of two instructions at 0x1000
 * branches back 40,000 times, and then the tracer's FIFO overflows. */
#include <cstrace.h>
#include <err.h>

enum {
	LOOP_ADDRESS = 0x1000,
	ITERATIONS = 40000,
};

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", cstrace_error());
}

int main(int argc, char **argv)
{
	static const uint32_t loop[] = {0xf1000400 /* subs x0, x0, #1 */, 0x54ffffe1 /* b.ne */};
	static const uint8_t sync[] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80};
	static const uint8_t info_and_trace_on[] = {0x01, 0x00, 0x04};
	static const uint8_t address_and_context[] = {0x85, 0, 0x08, 0, 0, 0, 0, 0, 0, 0x30};
	static const uint8_t taken[] = {0xf7}, overflow[] = {0x00, 0x05};
	const struct cstrace_stream_options options = {
		.size = sizeof options,
		.unit = {CSTRACE_ETMV4, .trace_id = 0x10, .trcidr0 = 0x28000ea1,
			 .trcidr1 = 0x4100f403, .trcidr2 = 0x488},
		.keep_bytes = true,
	};
	struct cstrace_trace *trace;

	if (argc != 2)
		errx(2, "usage: write_loop_trace FILE");
	check(cstrace_stream_open(&trace, &options));
	check(cstrace_stream_add_code(trace, LOOP_ADDRESS, loop, sizeof loop));
	check(cstrace_stream_feed(trace, sync, sizeof sync));
	check(cstrace_stream_feed(trace, info_and_trace_on, sizeof info_and_trace_on));
	check(cstrace_stream_feed(trace, address_and_context, sizeof address_and_context));
	for (int i = 0; i < ITERATIONS; i++)
		check(cstrace_stream_feed(trace, taken, sizeof taken));
	check(cstrace_stream_feed(trace, overflow, sizeof overflow));
	check(cstrace_stream_end(trace));
	check(cstrace_save(trace, argv[1]));
	cstrace_trace_free(trace);
	return 0;
}
