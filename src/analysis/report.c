/* A profile as tables for reading. */
#include "analysis/profile.h"
#include "analysis/text.h"

#include <inttypes.h>

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}

static void end_row(FILE *file, const struct cstrace_place *place, bool with_address)
{
	if (with_address)
		fprintf(file, " %9" PRIx64, place->link_address);
	fputs("  ", file);
	write_text(file, place->function, "");
	fputs(" (", file);
	write_text(file, basename(place->line ? place->file : place->module), "");
	if (place->line)
		fprintf(file, ":%" PRIu32, place->line);
	fputs(")\n", file);
}

static void write_totals(FILE *file, const struct cstrace_counts *counts)
{
	fprintf(file, "%" PRIu64 " instructions, %" PRIu64 " branches", counts->instructions,
		counts->branches);
	if (counts->cycles)
		fprintf(file, ", %" PRIu64 " cycles", counts->cycles);
	fprintf(file, " in %" PRIu64 " trace%s\n", counts->regions,
		counts->regions == 1 ? "" : "s");
	if (!counts->gaps)
		return;
	fprintf(file, "Counts are too low because of %" PRIu64 " gap%s. The first: ", counts->gaps,
		counts->gaps == 1 ? "" : "s");
	write_text(file, counts->first_gap ? counts->first_gap : "", "");
	putc('\n', file);
}

static void write_functions(FILE *file, const struct cstrace_counts *counts, size_t rows)
{
	fprintf(file, "\nFunctions, by instructions\n%12s %6s %12s %6s %10s", "exclusive", "%",
		"inclusive", "%", "calls");
	if (counts->cycles)
		fprintf(file, " %12s %12s", "excl. cycles", "incl. cycles");
	fputs("  function\n", file);
	for (size_t i = 0; i < MIN(rows, counts->function_count); i++) {
		const struct cstrace_function_counts *row = &counts->functions[i];

		fprintf(file, "%12" PRIu64 " %6.1f %12" PRIu64 " %6.1f %10" PRIu64,
			row->exclusive_instructions,
			percent(row->exclusive_instructions, counts->instructions),
			row->inclusive_instructions,
			percent(row->inclusive_instructions, counts->instructions), row->calls);
		if (counts->cycles)
			fprintf(file, " %12" PRIu64 " %12" PRIu64, row->exclusive_cycles,
				row->inclusive_cycles);
		end_row(file, &row->place, false);
	}
}

static void write_blocks(FILE *file, const struct cstrace_counts *counts, size_t rows)
{
	fprintf(file, "\nBlocks\n%12s %6s %12s %7s %9s  function\n", "instructions", "%",
		"executions", "length", "address");
	for (size_t i = 0; i < MIN(rows, counts->block_count); i++) {
		const struct cstrace_block_counts *row = &counts->blocks[i];
		uint64_t instructions = row->executions * row->instructions;

		fprintf(file, "%12" PRIu64 " %6.1f %12" PRIu64 " %7" PRIu32, instructions,
			percent(instructions, counts->instructions), row->executions,
			row->instructions);
		end_row(file, &row->place, true);
	}
}

static void write_conditionals(FILE *file, const struct cstrace_counts *counts, size_t rows)
{
	fprintf(file, "\nConditional branches\n%12s %19s %7s %9s  function\n", "executions",
		"taken", "%", "address");
	for (size_t i = 0; i < MIN(rows, counts->conditional_count); i++) {
		const struct cstrace_branch_counts *row = &counts->conditionals[i];
		uint64_t executions = row->taken + row->not_taken;

		fprintf(file, "%12" PRIu64 " %19" PRIu64 " %7.1f", executions, row->taken,
			percent(row->taken, executions));
		end_row(file, &row->place, true);
	}
}

static void write_loops(FILE *file, const struct cstrace_counts *counts, size_t rows)
{
	fprintf(file, "\nLoops\n%12s %14s %12s %9s  function\n", "iterations", "entries",
		"mean trips", "address");
	for (size_t i = 0; i < MIN(rows, counts->loop_count); i++) {
		const struct cstrace_loop_counts *row = &counts->loops[i];

		fprintf(file, "%12" PRIu64 " %14" PRIu64 " %12.1f", row->iterations, row->entries,
			(double)row->iterations / row->entries);
		end_row(file, &row->place, true);
	}
}

int cstrace_profile_report(struct cstrace_profile *profile, size_t rows, FILE *file)
{
	const struct cstrace_counts *counts;
	int result = cstrace_profile_counts(profile, &counts);

	if (result < 0)
		return result;
	write_totals(file, counts);
	write_functions(file, counts, rows);
	write_blocks(file, counts, rows);
	write_conditionals(file, counts, rows);
	write_loops(file, counts, rows);
	return finish_writing(file);
}
