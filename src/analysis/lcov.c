/* Line and function coverage in the tracefile format of lcov. */
#include "analysis/source_rows.h"
#include "analysis/text.h"

#include <errno.h>
#include <inttypes.h>

/* The copy of a source line that one function holds. Copies add up. */
struct line_copy {
	struct {
		const char *file;
		uint64_t line;
		const struct function *function;
	} key;
	uint64_t count;
	bool is_heading; /* the function's first line */
};

static struct line_copy *count_line(struct table *lines, const struct counted_row *row,
				    uint32_t line, uint64_t count)
{
	struct line_copy wanted = {.key = {row->row->line.file, line, row->function}};
	struct line_copy *copy = table_get(lines, &wanted.key);

	if (copy)
		copy->count = MAX(copy->count, count);
	return copy;
}

struct coverage {
	struct table lines;
	const struct function *last_headed;
};

static int add_heading(struct coverage *coverage, const struct counted_row *row)
{
	struct source_function functions[DEEPEST_INLINING];
	size_t count = image_functions_at(row->start.module->image, row->start.offset, functions);
	uint32_t line = row->row->line.line;

	/* A function's first row is its opening brace, but gcov counts the line with its name. */
	if (count && functions[0].first_line && functions[0].first_line < line)
		line = functions[0].first_line;

	struct line_copy *heading = count_line(&coverage->lines, row, line, row->function->calls);

	if (!heading)
		return -ENOMEM;
	heading->is_heading = true;
	coverage->last_headed = row->function;
	return 0;
}

/* Other rows mark instructions that were moved away from their statement. */
static int add_row(void *context, const struct counted_row *row)
{
	struct coverage *coverage = context;

	if (!row->row->is_statement)
		return 0;
	if (is_entry(row->function, row->start) && row->function != coverage->last_headed &&
	    add_heading(coverage, row) < 0)
		return -ENOMEM;
	return count_line(&coverage->lines, row, row->row->line.line, row->count) ? 0 : -ENOMEM;
}

static int compare_copies(const void *left, const void *right)
{
	const struct line_copy *a = *(void *const *)left, *b = *(void *const *)right;
	int order = strcmp(a->key.file, b->key.file);

	return order ? order : ORDER(a->key.line, b->key.line);
}

static void write_functions(FILE *file, void *const *copies, size_t count)
{
	size_t found = 0, hit = 0;

	for (size_t i = 0; i < count; i++) {
		const struct line_copy *copy = copies[i];

		if (!copy->is_heading)
			continue;
		fprintf(file, "FN:%" PRIu64 ",", copy->key.line);
		write_text(file, linkage_name(copy->key.function), ",");
		fprintf(file, "\nFNDA:%" PRIu64 ",", copy->key.function->calls);
		write_text(file, linkage_name(copy->key.function), ",");
		putc('\n', file);
		found++;
		hit += copy->key.function->calls > 0;
	}
	fprintf(file, "FNF:%zu\nFNH:%zu\n", found, hit);
}

static void write_lines(FILE *file, void *const *copies, size_t count)
{
	size_t found = 0, hit = 0;
	uint64_t executions = 0;

	for (size_t i = 0; i < count; i++) {
		const struct line_copy *copy = copies[i];

		executions += copy->count;
		if (i + 1 < count && compare_copies(&copies[i], &copies[i + 1]) == 0)
			continue;
		fprintf(file, "DA:%" PRIu64 ",%" PRIu64 "\n", copy->key.line, executions);
		found++;
		hit += executions > 0;
		executions = 0;
	}
	fprintf(file, "LF:%zu\nLH:%zu\n", found, hit);
}

static const char *source_of(const struct table *lines, size_t index)
{
	return ((const struct line_copy *)lines->items[index])->key.file;
}

int cstrace_export_lcov(struct cstrace_profile *profile, FILE *file)
{
	struct coverage coverage = {.lines = TABLE_OF(struct line_copy)};
	struct table *lines = &coverage.lines;
	int result = visit_source_rows(profile, add_row, &coverage);

	table_sort(lines, compare_copies);
	for (size_t first = 0, end = 0; result == 0 && first < lines->count; first = end) {
		while (end < lines->count &&
		       strcmp(source_of(lines, first), source_of(lines, end)) == 0)
			end++;
		fputs("TN:\nSF:", file);
		write_text(file, source_of(lines, first), "");
		putc('\n', file);
		write_functions(file, lines->items + first, end - first);
		write_lines(file, lines->items + first, end - first);
		fputs("end_of_record\n", file);
	}
	table_clear(lines);
	return result < 0 ? result : finish_writing(file);
}
