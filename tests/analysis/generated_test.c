/* Profiles of random programs, whose control flow keeps no calling convention, against what the
 * programs executed. */
#include "analysis/support.h"
#include "decode/decoding.h"
#include "decode/source.h"
#include "decode/synthetic/chance.h"
#include "image/symbols.h"

enum {
	SEEDS = 12,
	INSTRUCTIONS = 20000,
	REPEATS = 2,
};

struct run {
	struct toy toy;
	struct generated generated;
	struct request request;
	struct delivery delivery;
	struct cstrace_trace *trace;
	const struct space *space;
	uint64_t *executions, *taken; /* of each instruction */
};

static void name_functions(const struct run *run)
{
	const struct toy *toy = &run->toy;

	for (size_t i = 0; i < toy->functions.count; i++) {
		const struct toy_instruction *first =
			&toy->instructions.items[toy->functions.items[i].first];
		const struct toy_instruction *last = first + toy->functions.items[i].count - 1;
		const struct mapping *mapping = space_find(run->space, first->address);
		char name[32];

		snprintf(name, sizeof name, "%zu", i);
		assert_ok(image_add_symbol(mapping->image, mapping_offset(mapping, first->address),
					   toy_end_of(last) - first->address, name));
	}
}

static void count_executions(struct run *run)
{
	const struct toy *toy = &run->toy;

	run->executions = calloc(toy->instructions.count, sizeof *run->executions);
	run->taken = calloc(toy->instructions.count, sizeof *run->taken);
	for (size_t i = 0; i < toy->steps.count; i++) {
		const struct toy_step *step = &toy->steps.items[i];
		size_t index = step->instruction - toy->instructions.items;

		if (ranges_admit(&run->request.filter, step->instruction->address)) {
			run->executions[index] += REPEATS;
			run->taken[index] += REPEATS * step->taken;
		}
	}
}

static void start_run(struct run *run, uint64_t seed)
{
	*run = (struct run){0};
	toy_make(&run->toy, &(struct toy_options){.seed = seed,
						  .functions = 30,
						  .instructions = INSTRUCTIONS,
						  .aarch32 = seed % 3 == 0,
						  .signals = true});
	generate(&run->generated, &run->toy,
		 &(struct encoding){.seed = seed,
				    .features = {CSTRACE_ETMV4, .cycles = true},
				    .interrupt_period = 500});
	if (seed % 2) {
		const struct toy_instruction *all = run->toy.instructions.items;
		struct address_range half = {all[0].address,
					     all[run->toy.instructions.count / 2].address};

		MUST_APPEND(run->request.filter, half);
	}
	run->trace = open_sample_source(&run->generated.sample, &run->request, &run->delivery);
	run->space = program_space(trace_program(run->trace));
	name_functions(run);
	count_executions(run);
}

static void end_run(struct run *run)
{
	cstrace_trace_free(run->trace);
	generated_free(&run->generated);
	toy_free(&run->toy);
	free(run->request.filter.items);
	free(run->executions);
	free(run->taken);
}

static size_t instruction_at(const struct run *run, const struct cstrace_place *place)
{
	const struct toy_function *function =
		&run->toy.functions.items[strtoul(place->function, NULL, 10)];

	for (size_t i = function->first; i < function->first + function->count; i++) {
		uint64_t address = run->toy.instructions.items[i].address;

		if (mapping_offset(space_find(run->space, address), address) == place->link_address)
			return i;
	}
	fail_msg("no instruction of function %s is there", place->function);
	return 0;
}

static void check_blocks(const struct run *run, const struct cstrace_counts *counts)
{
	uint64_t total = 0, expected = 0;

	for (size_t i = 0; i < counts->block_count; i++) {
		const struct cstrace_block_counts *block = &counts->blocks[i];
		size_t first = instruction_at(run, &block->place);

		for (size_t at = first; at < first + block->instructions; at++)
			assert_int_equal(block->executions, run->executions[at]);
		total += block->executions * block->instructions;
	}
	for (size_t i = 0; i < run->toy.instructions.count; i++)
		expected += run->executions[i];
	assert_int_equal(total, expected);
	assert_int_equal(counts->instructions, expected);
	for (size_t i = 0; i < counts->conditional_count; i++) {
		const struct cstrace_branch_counts *branch = &counts->conditionals[i];
		size_t at = instruction_at(run, &branch->place);

		assert_int_equal(branch->taken, run->taken[at]);
		assert_int_equal(branch->taken + branch->not_taken, run->executions[at]);
	}
}

static void check_functions(const struct run *run, const struct cstrace_counts *counts)
{
	for (size_t i = 0; i < counts->function_count; i++) {
		const struct cstrace_function_counts *row = &counts->functions[i];
		const struct toy_function *function =
			&run->toy.functions.items[strtoul(row->place.function, NULL, 10)];
		uint64_t expected = 0;

		for (size_t at = function->first; at < function->first + function->count; at++)
			expected += run->executions[at];
		assert_int_equal(row->exclusive_instructions, expected);
		assert_in_range(row->inclusive_instructions, expected, counts->instructions);
	}
}

static void check_folded(struct cstrace_profile *profile, uint64_t instructions)
{
	char *text = folded_stacks(profile);

	for (char *at = text; (at = strchr(at, ' '));)
		instructions -= strtoull(at, &at, 10);
	assert_int_equal(instructions, 0);
	free(text);
}

static size_t occurrences(const char *text, size_t size, const char *part)
{
	size_t count = 0;

	for (size_t at = 0; at + strlen(part) <= size; at++)
		count += text[at] == part[0] && memcmp(text + at, part, strlen(part)) == 0;
	return count;
}

static void check_timeline(struct cstrace_trace *trace)
{
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	assert_int_equal(cstrace_export_perfetto(trace, CSTRACE_CLOCK_CYCLES, file), 0);
	assert_true(occurrences(text, size, ":\"B\"") > 0);
	assert_int_equal(occurrences(text, size, ":\"B\""), occurrences(text, size, ":\"E\""));
	assert_fails(cstrace_export_perfetto(trace, CSTRACE_CLOCK_TIMESTAMPS, file), ENODATA,
		     "no timestamps");
	fclose(file);
	free(text);
}

static void counts_equal_what_ran(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		const struct cstrace_counts *counts;
		struct cstrace_profile *profile;
		struct run run;

		start_run(&run, seed);
		assert_ok(cstrace_profile_new(&profile));
		for (int i = 0; i < REPEATS; i++) {
			assert_ok(cstrace_profile_add(profile, run.trace));
			assert_ok(cstrace_profile_counts(profile, &counts));
		}
		assert_int_equal(counts->regions, REPEATS);
		assert_int_equal(counts->gaps, 0);
		check_blocks(&run, counts);
		check_functions(&run, counts);
		check_folded(profile, counts->instructions);
		if (!run.request.filter.count)
			assert_int_equal(counts->cycles, REPEATS * run.generated.cycles);
		check_timeline(run.trace);
		cstrace_profile_free(profile);
		end_run(&run);
	}
}

static void gaps_are_reported_and_fail_expectations(void **state)
{
	const struct cstrace_counts *counts;
	struct cstrace_profile *profile;
	struct cstrace_path *path;
	struct run run;

	(void)state;
	start_run(&run, 2);
	run.generated.sample.recordings.items[0].lost_after = CSTRACE_GAP_BUFFER_FULL;
	assert_ok(cstrace_profile_new(&profile));
	assert_ok(cstrace_profile_add(profile, run.trace));
	assert_ok(cstrace_profile_counts(profile, &counts));
	assert_int_equal(counts->gaps, 1);
	assert_non_null(counts->first_gap);
	assert_fails(cstrace_path_open(&path, run.trace, NULL), EOVERFLOW, counts->first_gap);
	assert_int_equal(cstrace_expect_never_called(path, "1"), -EINVAL);
	assert_int_equal(cstrace_expect_instructions_at_most(path, UINT64_MAX), -EINVAL);
	assert_int_equal(cstrace_expect_same_path(path, path), -EINVAL);
	cstrace_profile_free(profile);
	end_run(&run);
}

static void exports_say_why_they_fail(void **state)
{
	struct cstrace_profile *profile;
	FILE *full = fopen("/dev/full", "we");
	struct run run;

	(void)state;
	start_run(&run, 2);
	assert_ok(cstrace_profile_new(&profile));
	assert_fails(cstrace_export_graphviz(profile, NULL, full), ENOENT, "empty");
	assert_ok(cstrace_profile_add(profile, run.trace));
	assert_fails(cstrace_export_graphviz(profile, "absent", full), ENOENT, "\"absent\"");
	assert_fails(cstrace_export_lcov(profile, full), ENODATA, "-g");
	assert_fails(cstrace_export_llvm(profile, full), ENODATA, "-g");
	assert_true(cstrace_export_graphviz(profile, NULL, full) < 0);
	assert_true(cstrace_profile_report(profile, SIZE_MAX, full) < 0);
	assert_contains(cstrace_error(), "cannot write");
	fclose(full);
	cstrace_profile_free(profile);
	end_run(&run);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_equal_what_ran),
		cmocka_unit_test(gaps_are_reported_and_fail_expectations),
		cmocka_unit_test(exports_say_why_they_fail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
