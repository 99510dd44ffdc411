/* Turns the decoder's test cases, and some generated traces, into starting inputs.
 *
 *	write_decode_seeds frames|packets FOLDER */
#include "common/require.h"
#include "decode/notation.h"
#include "decode/synthetic/chance.h"
#include "packets_input.h"

#include <string.h>
#include <unistd.h>

enum {
	GENERATED_SEEDS = 60,
	GENERATED_FUNCTIONS = 5,
	GENERATED_INSTRUCTIONS = 300,
	LARGEST_CODE = 4096,
};

static void write_bytes(FILE *file, const byte_list *bytes)
{
	REQUIRE(!bytes->count || fwrite(bytes->items, bytes->count, 1, file) == 1);
}

static void write_header_and_code(FILE *file, const struct sample *sample,
				  const struct request *request)
{
	const struct recording *last = &LAST(sample->recordings);
	bool region = request->filter.count || request->stubs.end || last->lane;
	size_t segments = MIN(sample->code.count, INPUT_SEGMENTS);
	struct packets_input input = {
		.unit = sample->unit,
		.stubs = request->stubs,
		.start_marker = request->start_marker,
		.end_marker = request->end_marker,
		.flags = (sample->formatted ? INPUT_FORMATTED : 0) | (region ? INPUT_REGION : 0) |
			 (last->lost_before ? INPUT_LOSS_AT_RESTART : 0) |
			 (last->lane ? INPUT_LANES : 0),
		.show = request->show,
	};

	if (request->filter.count)
		input.filter = request->filter.items[0];
	for (const struct recording *earlier = sample->recordings.items; earlier < last; earlier++)
		input.restart_offset += earlier->bytes.count;
	for (size_t i = 0; i < segments; i++) {
		input.segments[i].address = sample->code.items[i].address;
		input.segments[i].size = sample->code.items[i].bytes.count;
	}
	REQUIRE(fwrite(&input, sizeof(input), 1, file) == 1);
	for (size_t i = 0; i < segments; i++)
		write_bytes(file, &sample->code.items[i].bytes);
}

static void write_seed(const struct sample *sample, const struct request *request, bool frames_only)
{
	static unsigned written;
	char name[16];

	if ((frames_only && !sample->formatted) || sample->code.items[0].bytes.count > LARGEST_CODE)
		return;
	snprintf(name, sizeof(name), "%u", written++);

	FILE *file = fopen(name, "wb");

	REQUIRE(file);
	if (!frames_only)
		write_header_and_code(file, sample, request);
	for (size_t i = 0; i < sample->recordings.count; i++)
		write_bytes(file, &sample->recordings.items[i].bytes);
	REQUIRE(fclose(file) == 0);
}

static void write_generated_seed(unsigned seed, bool frames_only)
{
	const struct machine *machine = &machines[seed % MACHINES];
	struct dice dice = {seed};
	struct toy_options options = any_toy_options(machine, GENERATED_INSTRUCTIONS, &dice);
	struct encoding encoding = any_encoding(machine, &dice);
	struct toy toy;
	struct generated trace;

	options.functions = GENERATED_FUNCTIONS;
	toy_make(&toy, &options);
	generate(&trace, &toy, &encoding);
	write_seed(&trace.sample, &(struct request){.show = seed}, frames_only);
	generated_free(&trace);
	toy_free(&toy);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3 && chdir(argv[2]) == 0);

	bool frames_only = !strcmp(argv[1], "frames");
	case_list cases = {0};

	read_case_files(&cases);
	for (size_t i = 0; i < cases.count; i++)
		write_seed(&cases.items[i].sample, &cases.items[i].request, frames_only);
	free_cases(&cases);
	for (unsigned seed = 0; seed < GENERATED_SEEDS; seed++)
		write_generated_seed(seed, frames_only);
	return 0;
}
