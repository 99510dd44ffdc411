/* Symbols, names and lines of the arm64 programs that build-samples makes. */
#include "common/files.h"
#include "image/lines.h"
#include "image/support.h"

#include <pthread.h>
#include <stdio.h>

#define BIAS UINT64_C(0x5500000000)

enum {
	TWIN_LINE = 9,
	DAMAGE_ROUNDS = 300,
};

static struct space *load_as(const char *path, const char *name, uint64_t bias)
{
	struct space *space;
	struct image *image;

	assert_int_equal(image_open(&image, path, name), 0);
	assert_int_equal(space_new(&space, NULL), 0);
	assert_int_equal(space_map_elf(space, image, bias), 0);
	image_release(image);
	return space;
}

#define load(sample) load_as(SAMPLES "/" sample, SAMPLES "/" sample, BIAS)

static uint32_t line_at(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);
	struct cstrace_line line;

	if (!image_line(mapping->image, mapping_offset(mapping, address), &line))
		return 0;
	assert_int_equal(line.file[0], '/');
	assert_string_equal(basename(line.file), "main.c");
	return line.line;
}

static void check_symbols_and_lines(struct space *space)
{
	struct address_range twin = function_range(space, "main.c:twin", 1);
	struct cstrace_symbol symbol = describe(space, twin.start + 4);

	assert_string_equal(symbol.function, "twin");
	assert_int_equal(symbol.offset, 4);
	assert_int_equal(symbol.size, 8);
	assert_int_equal(symbol.link_address, twin.start + 4 - BIAS);
	assert_in_range(line_at(space, twin.start), TWIN_LINE, TWIN_LINE + 1);
	space_release(space);
}

static void symbols_and_lines_are_found_wherever_they_are_kept(void **state)
{
	(void)state;
	check_symbols_and_lines(load("plain"));
	check_symbols_and_lines(load("fixed"));
	check_symbols_and_lines(load("static"));
	check_symbols_and_lines(load("compressed"));
	check_symbols_and_lines(load("linked"));
	check_symbols_and_lines(load_as(SAMPLES "/root/bin/sample", "/bin/sample", BIAS));
}

static void a_debug_file_of_another_build_is_not_used(void **state)
{
	struct space *space = load("stale");

	(void)state;
	assert_not_found(space, "main", ENOENT);
	assert_contains(cstrace_error(), "stale is stripped");
	space_release(space);
}

static void a_name_covers_clones_and_aliases(void **state)
{
	struct space *space = load("plain");
	uint64_t clone = function_range(space, "cloned.isra.0", 1).start;

	(void)state;
	function_range(space, "cloned", 3);
	assert_string_equal(
		describe(space, function_range(space, "another_name", 3).start).function, "cloned");
	assert_string_equal(describe(space, clone + 4).function, "cloned.isra.0");
	assert_int_equal(describe(space, function_range(space, "unsized", 1).start).size, 12);
	space_release(space);
}

static void unknown_and_ambiguous_names_are_errors(void **state)
{
	struct space *space = load("plain");

	(void)state;
	assert_not_found(space, "twi", ENOENT);
	assert_contains(cstrace_error(), "no function is named \"twi\"");
	assert_not_found(space, "libother.so:main", ENOENT);
	assert_not_found(space, "", EINVAL);
	assert_not_found(space, "twin", ENOTUNIQ);
	assert_contains(cstrace_error(), "\"plain:main.c:twin\"");
	assert_contains(cstrace_error(), "\"plain:other.c:twin\"");
	assert_int_not_equal(function_range(space, "plain:main.c:twin", 1).start,
			     function_range(space, "other.c:twin", 1).start);
	assert_not_found(space, "shapes::grow", ENOTUNIQ);
	assert_contains(cstrace_error(), "\"plain:extern:shapes::grow(int)\"");
	space_release(space);
}

static void cpp_names_are_matched_as_written(void **state)
{
	static const char *const names[][2] = {
		{"shapes::Box::area", "shapes::Box::area(int) const"},
		{"Box::area(int)", "shapes::Box::area(int) const"},
		{"area", "shapes::Box::area(int) const"},
		{"_ZNK6shapes3Box4areaEi", "shapes::Box::area(int) const"},
		{"shapes::Box::Box", "shapes::Box::Box()"},
		{"shapes::Box::operator()", "shapes::Box::operator()(int)"},
		{"plain:extern:shapes::grow(int)", "shapes::grow(int)"},
		{"grow(char const *,unsigned long)", "shapes::grow(char const*, unsigned long)"},
		{"shapes::twice", "long shapes::twice<long>(long)"},
		{"shapes::twice<long>", "long shapes::twice<long>(long)"},
		{"::shapes::tagged", "shapes::tagged[abi:v2]()"},
		{"hidden", "(anonymous namespace)::hidden(int)"},
	};
	struct space *space = load("plain");

	(void)state;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		uint64_t start = function_range(space, names[i][0], 1).start;

		assert_string_equal(describe(space, start).function, names[i][1]);
	}
	assert_not_found(space, "rea", ENOENT);
	space_release(space);
}

/* Where the first BL of a function goes. */
static uint64_t first_callee(const struct space *space, const char *function)
{
	uint64_t at = function_range(space, function, 1).start;
	uint32_t word;

	while (space_read(space, at, &word, sizeof word) && bits(word, 31, 26) != 0x25)
		at += sizeof word;
	return at + ((int32_t)(word << 6) >> 4);
}

static void check_plt(struct space *space)
{
	uint64_t entry = first_callee(space, "main");

	assert_string_equal(describe(space, entry).function, "puts@plt");
	assert_int_equal(describe(space, entry).offset, 0);
	assert_int_equal(describe(space, entry + 12).offset, 12);
	assert_int_equal(space_role(space, entry), CODE_PLT);
	assert_int_equal(space_role(space, function_range(space, "main", 1).start), CODE_ORDINARY);
	assert_not_found(space, "puts", ENOENT);
	space_release(space);
}

static void plt_entries_have_names(void **state)
{
	(void)state;
	check_plt(load("plain"));
	check_plt(load("fixed"));
}

static void unwind_tables_bound_stripped_functions(void **state)
{
	struct space *named = load("plain"), *stripped = load("stripped");
	struct address_range range = function_range(named, "main", 1);
	const struct mapping *mapping = space_find(stripped, range.start);
	const struct symbol *symbol =
		image_symbol_at(mapping->image, mapping_offset(mapping, range.start + 8));

	(void)state;
	assert_null(symbol->name);
	assert_int_equal(symbol->size, range.end - range.start);
	assert_string_equal(describe(stripped, range.start).function, "[unknown]");
	assert_int_equal(describe(stripped, range.start).offset, range.start - BIAS);
	assert_int_equal(line_at(stripped, range.start), 0);
	space_release(named);
	space_release(stripped);
}

static void inlined_functions_are_seen(void **state)
{
	struct space *space = load("plain");
	struct address_range range = function_range(space, "main", 1);
	const struct mapping *mapping = space_find(space, range.start);
	struct source_function functions[DEEPEST_INLINING];
	uint64_t offset = mapping_offset(mapping, range.start);

	(void)state;
	assert_true(image_inlines(mapping->image, offset, "shout"));
	assert_false(image_inlines(mapping->image, offset, "twin"));
	while (image_functions_at(mapping->image, offset, functions) == 1)
		offset += 4;
	assert_string_equal(functions[0].name, "main");
	assert_string_equal(functions[1].name, "shout");
	assert_int_equal(functions[1].call_line, functions[0].first_line + 2);
	space_release(space);
}

static void thumb_and_mapping_symbols(void **state)
{
	const struct symbol *symbols;
	struct image *image;
	size_t count;

	(void)state;
	assert_int_equal(image_open(&image, SAMPLES "/thumb.o", "thumb.o"), 0);
	assert_int_equal(mapping_symbols(&(struct mapping){{0, 4096}, image, 0}, &symbols, &count),
			 0);
	assert_int_equal(count, 2);
	assert_int_equal(symbols[0].offset % 2, 0);
	assert_string_equal(image_symbol_at(image, symbols[0].offset + 7)->name, "first");
	assert_string_equal(image_symbol_at(image, symbols[0].offset + 8)->name, "second");
	image_release(image);
}

static void identity_ignores_the_load_address_and_the_path(void **state)
{
	struct space *here = load("plain"), *there = load_as(SAMPLES "/plain", "/else/where", 0);
	uint64_t start = function_range(there, "main", 1).start;

	(void)state;
	assert_int_equal(space_identity(here, start + BIAS), space_identity(there, start));
	assert_int_not_equal(space_identity(there, start + 4), space_identity(there, start));
	space_release(here);
	space_release(there);
}

static void *look_at_everything(void *space)
{
	size_t count;
	const struct mapping *code = space_mappings(space, &count);
	struct source_function functions[DEEPEST_INLINING];
	struct cstrace_line line;
	uintptr_t sum = 0;

	for (uint64_t at = code->range.start;
	     count && at < MIN(code->range.end, code->range.start + 4096); at += 4) {
		sum += strlen(describe(space, at).function);
		sum += image_line(code->image, mapping_offset(code, at), &line) ? line.line : 0;
		sum += image_functions_at(code->image, mapping_offset(code, at), functions);
	}
	return (void *)sum;
}

static void threads_may_all_be_first(void **state)
{
	struct space *space = load("plain");
	pthread_t threads[4];
	void *sum;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, look_at_everything, space), 0);
	for (size_t i = 0; i < COUNT_OF(threads); i++) {
		assert_int_equal(pthread_join(threads[i], &sum), 0);
		assert_ptr_equal(sum, look_at_everything(space));
	}
	space_release(space);
}

/* The sanitizers are the judges, so most of the files must be whole enough to be looked into. */
static void damaged_files_are_harmless(void **state)
{
	size_t size;
	uint8_t *original = read_file(SAMPLES "/plain", &size), *bytes = malloc(size);
	unsigned seed = 1;
	int mapped = 0;

	(void)state;
	for (int round = 0; round < DAMAGE_ROUNDS; round++) {
		struct image *image;
		struct space *space;

		/* The headers and tables lie at the two ends. */
		memcpy(bytes, original, size);
		for (int i = 0; i < 10; i++) {
			bytes[rand_r(&seed) % 3000] = rand_r(&seed);
			bytes[size - 1 - rand_r(&seed) % 9000] = rand_r(&seed);
		}
		assert_int_equal(image_copy(&image, bytes, size, "damaged"), 0);
		assert_int_equal(space_new(&space, NULL), 0);
		if (space_map_elf(space, image, BIAS) == 0) {
			look_at_everything(space);
			mapped++;
		}
		space_release(space);
		image_release(image);
	}
	free(bytes);
	free(original);
	assert_true(mapped > DAMAGE_ROUNDS / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_and_lines_are_found_wherever_they_are_kept),
		cmocka_unit_test(a_debug_file_of_another_build_is_not_used),
		cmocka_unit_test(a_name_covers_clones_and_aliases),
		cmocka_unit_test(unknown_and_ambiguous_names_are_errors),
		cmocka_unit_test(cpp_names_are_matched_as_written),
		cmocka_unit_test(plt_entries_have_names),
		cmocka_unit_test(unwind_tables_bound_stripped_functions),
		cmocka_unit_test(inlined_functions_are_seen),
		cmocka_unit_test(thumb_and_mapping_symbols),
		cmocka_unit_test(identity_ignores_the_load_address_and_the_path),
		cmocka_unit_test(threads_may_all_be_first),
		cmocka_unit_test(damaged_files_are_harmless),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
