/* Runs the cases in cases/, and one for each instruction that the assembler knows.
 *
 *	test_decode_cases [NAME_PATTERN] */
#include "common/assertions.h"
#include "notation.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool records_match(const struct decode_case *test, const record_list *records)
{
	if (records->count != test->expected.count)
		return false;
	for (size_t i = 0; i < records->count; i++)
		if (fnmatch(test->expected.items[i].text, spell_record(&records->items[i]).text, 0))
			return false;
	return true;
}

static void check_delivery(const struct decode_case *test, const struct delivery *delivery)
{
	record_list records = {0};
	int status = decode_sample(&test->sample, &test->request, delivery, &records);
	bool right = records_match(test, &records);

	for (size_t i = 0; !right && i < MAX(records.count, test->expected.count); i++)
		print_error("  %-48s %s\n",
			    i < test->expected.count ? test->expected.items[i].text : "",
			    i < records.count ? spell_record(&records.items[i]).text : "");
	free(records.items);
	if (status || !right)
		fail_msg("status %d from a %s in pieces of %zu; expected records are on the left",
			 status, delivery->as_stream ? "stream" : "source", delivery->piece_size);
}

static bool fits_a_stream(const struct decode_case *test)
{
	const struct request *request = &test->request;

	for (size_t i = 0; i < test->sample.recordings.count; i++) {
		const struct recording *recording = &test->sample.recordings.items[i];

		if (recording->lane || recording->wrapped || recording->lost_after)
			return false;
	}
	return !request->filter.count && !request->stubs.end &&
	       !(request->show & (CSTRACE_SHOW_CPU | CSTRACE_SHOW_THREAD));
}

static void check_case(void **state)
{
	static const size_t piece_sizes[] = {0, 1, 2, 7};
	const struct decode_case *test = *state;

	for (size_t i = 0; i < COUNT_OF(piece_sizes); i++) {
		struct delivery delivery = {.piece_size = piece_sizes[i], .batch_size = i ? i : 64};

		check_delivery(test, &delivery);
		delivery.as_stream = true;
		if (fits_a_stream(test))
			check_delivery(test, &delivery);
	}
}

static const char *thumb_mark(enum instruction_set set)
{
	return set == SET_T32 ? "t" : "";
}

/* The instruction runs, goes on at `next`, and a jump there ends the trace. */
static void write_form_case(FILE *out, const struct form *form, uint64_t address, uint64_t next)
{
	static const char *const sets[] = {"A64", "A32", "T32"};
	bool branch = form_is_branch(form), direct = form->field != NO_OFFSET;
	struct features features = {.protocol = CSTRACE_ETE, .wait_atoms = true};
	struct cstrace_branch record = {address, next, 1, form->role, true, form_size(form)};
	struct cstrace_branch jump = {next, next, branch ? 1 : 2, CSTRACE_JUMP, true, 4};
	const char *mark = thumb_mark(form->set), *next_mark = thumb_mark(form_target_set(form));

	fprintf(out, "case %s %s, going on at %" PRIx64 "\n", sets[form->set], form->name, next);
	fprintf(out, "unit ete wait-atoms %s\n", form->set == SET_A64 ? "" : "aarch32");
	fprintf(out, "code %" PRIx64 "%s: %s", address, mark, form->name);
	if (direct)
		fprintf(out, " %" PRIx64, next);
	fprintf(out, ", %" PRIx64 "%s: %s %" PRIx64 "\n", next, next_mark, *next_mark ? "b.w" : "b",
		next);
	fprintf(out, "trace start %" PRIx64 "%s", address, mark);
	if (form_has_atom(form, &features))
		fputs(", atoms E", out);
	if (branch && !direct)
		fprintf(out, ", address %" PRIx64 "%s", next, next_mark);
	fprintf(out, ", atoms E\nrecords enter %" PRIx64 ", %s, %s, leave %" PRIx64 "\n", address,
		branch ? spell_record(&record).text : "", spell_record(&jump).text, next);
}

/* A direct branch is tried at both ends of its reach. */
static char *write_form_cases(void)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < instruction_form_count; i++) {
		const struct form *form = &instruction_forms[i];
		uint64_t address = form->set == SET_T32 ? 0x40000002 : 0x40000000;
		uint64_t step = form_target_set(form) == SET_T32 ? 2 : 4;

		if (form->field != NO_OFFSET) {
			write_form_case(out, form, address, form_reach(form, address).start);
			write_form_case(out, form, address, form_reach(form, address).end - step);
		} else if (form_is_branch(form)) {
			write_form_case(out, form, address, 0x8000);
		} else if (form->role != ROLE_IT && form->role != ROLE_SYSTEM_CALL) {
			write_form_case(out, form, address, address + form_size(form));
		}
	}
	fclose(out);
	return text;
}

int main(int argc, char **argv)
{
	char *form_cases = write_form_cases();
	case_list cases = {0};
	LIST(struct CMUnitTest) tests = {0};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	read_case_files(&cases);
	read_cases(&cases, form_cases, "instruction forms");
	free(form_cases);
	for (size_t i = 0; i < cases.count; i++)
		MUST_APPEND(tests, (struct CMUnitTest){.name = cases.items[i].name,
						       .test_func = check_case,
						       .initial_state = &cases.items[i]});

	int failures = _cmocka_run_group_tests("cases", tests.items, tests.count, NULL, NULL);

	free(tests.items);
	free_cases(&cases);
	return failures != 0;
}
