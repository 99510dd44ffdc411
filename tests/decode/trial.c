/* The steps that properties share. */
#include "trial.h"

#include <stdlib.h>

enum {
	LONG_RUN = 3000 /* instructions */
};

static uint64_t first_seed = 1, seed_count = 240;

void read_trial_arguments(int argc, char **argv)
{
	if (argc > 1)
		seed_count = strtoull(argv[1], NULL, 0);
	if (argc > 2)
		first_seed = strtoull(argv[2], NULL, 0);
	if (argc > 3)
		cmocka_set_test_filter(argv[3]);
}

void check_property(void **state)
{
	property *check = (property *)*state;

	for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
		struct trial trial = {
			.seed = seed,
			.machine = &machines[seed % MACHINES],
			.dice = {seed},
			.delivery = {.batch_size = 256, .as_stream = true},
		};

		trial.toy_options = any_toy_options(trial.machine, LONG_RUN, &trial.dice);
		trial.encoding = any_encoding(trial.machine, &trial.dice);
		check(&trial);
		toy_free(&trial.toy);
		generated_free(&trial.trace);
		free(trial.encoding.hardware_filter.items);
		free(trial.request.filter.items);
		free(trial.expected.items);
		free(trial.actual.items);
	}
}

void run_program(struct trial *trial)
{
	toy_make(&trial->toy, &trial->toy_options);
}

void encode(struct trial *trial)
{
	generate(&trial->trace, &trial->toy, &trial->encoding);
	trial->expected = toy_records(&trial->toy, &trial->request.filter);
}

void decode(struct trial *trial)
{
	free(trial->actual.items);
	trial->actual = (record_list){0};

	int status = decode_sample(&trial->trace.sample, &trial->request, &trial->delivery,
				   &trial->actual);

	if (status)
		FAIL_TRIAL(trial, "error %d: %s", status, cstrace_error());
}

void fail_at_record(const struct trial *trial, size_t index)
{
	print_difference(&trial->expected, &trial->actual, index);
	FAIL_TRIAL(trial, "record %zu differs", index);
}

void compare(const struct trial *trial)
{
	size_t index = first_difference(&trial->expected, &trial->actual);

	if (index != SIZE_MAX)
		fail_at_record(trial, index);
}

/* The first range holds an instruction that ran. Edges fall anywhere, and ranges may overlap. */
void choose_filter(struct trial *trial)
{
	const struct toy *toy = &trial->toy;
	struct dice *dice = &trial->dice;

	for (size_t ranges = 1 + roll(dice, 5); ranges; ranges--) {
		const struct toy_instruction *first =
			toy->steps.items[roll(dice, toy->steps.count)].instruction;
		size_t length = roll(dice, 2 << roll(dice, 7));
		const struct toy_instruction *last =
			first + MIN(length, (size_t)(&LAST(toy->instructions) - first));

		/* No trace tells whether the kernel emulated a range's last instruction. */
		while (last->form->role == ROLE_TRAPPABLE)
			last++;

		MUST_APPEND(trial->request.filter,
			    (struct address_range){first->address, toy_end_of(last)});
	}
	trial->delivery.as_stream = false;
}

void choose_hardware_filter(struct trial *trial)
{
	struct encoding *encoding = &trial->encoding;
	const range_list *filter = &trial->request.filter;

	encoding->edges = roll(&trial->dice, trial->toy.aarch32 ? 2 : 3);
	if (encoding->edges == EDGES_FIRST_ADDRESS) {
		struct sample code = {0};

		toy_load(&trial->toy, &code);
		encoding->hardware_filter = widen_in_sample(&code, filter);
		sample_free(&code);
		return;
	}
	for (size_t i = 0; i < filter->count; i++) {
		struct address_range range = filter->items[i];

		if (once_in(&trial->dice, 3)) {
			range.start -= 4 * roll(&trial->dice, 20);
			range.end += 4 * roll(&trial->dice, 20);
		}
		MUST_APPEND(encoding->hardware_filter, range);
	}
}
