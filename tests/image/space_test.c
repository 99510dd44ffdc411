/* Address spaces. */
#include "image/support.h"

enum {
	SIZE = 256
};

static struct image *counting_image(void)
{
	uint8_t bytes[SIZE];
	struct image *image;

	for (size_t i = 0; i < SIZE; i++)
		bytes[i] = i;
	assert_int_equal(image_copy(&image, bytes, SIZE, "counting"), 0);
	return image;
}

static void assert_matches_model(const struct space *space, const int model[SIZE])
{
	size_t count;
	const struct mapping *mappings = space_mappings(space, &count);

	for (size_t i = 1; i < count; i++)
		assert_true(mappings[i - 1].range.end <= mappings[i].range.start);
	assert_true(!count || space_first_in(space, (struct address_range){0, SIZE})->range.start ==
				      mappings->range.start);
	for (size_t address = 0; address < SIZE; address++) {
		uint8_t byte;

		assert_int_equal(space_read(space, address, &byte, 1) ? byte : -1, model[address]);
	}
}

static void mappings_replace_what_they_overlap(void **state)
{
	struct image *image = counting_image();
	struct space *space, *copy;
	unsigned seed = 1;
	int model[SIZE];

	(void)state;
	memset(model, -1, sizeof model);
	assert_int_equal(space_new(&space, NULL), 0);
	for (int round = 0; round < 300; round++) {
		uint64_t size = rand_r(&seed) % 40, start = rand_r(&seed) % (SIZE - size);
		struct mapping mapping = {
			{start, start + size}, image, rand_r(&seed) % (SIZE - size)};

		assert_int_equal(space_new(&copy, space), 0);
		assert_int_equal(space_map(copy, mapping), 0);
		assert_matches_model(space, model);
		for (size_t i = 0; i < size; i++)
			model[start + i] = mapping.offset + i;
		assert_matches_model(copy, model);
		space_release(space);
		space = copy;
	}
	space_release(space);
	image_release(image);
}

static void many_mappings_in_descending_order(void **state)
{
	const uint64_t wanted = 200000;
	struct image *image = counting_image();
	struct space *space;
	size_t count;

	(void)state;
	assert_int_equal(space_new(&space, NULL), 0);
	for (uint64_t i = wanted; i > 0; i--) {
		assert_int_equal(space_map(space, (struct mapping){{i * 16, i * 16 + 8}, image, 0}),
				 0);
		assert_non_null(space_find(space, i * 16 + 7));
	}
	assert_int_equal(space_mappings(space, &count)->range.start, 16);
	assert_int_equal(count, wanted);
	space_release(space);
	image_release(image);
}

static void reads_stop_at_the_end_of_the_image(void **state)
{
	struct image *image = counting_image();
	uint8_t bytes[2 * SIZE];
	struct space *space;

	(void)state;
	assert_int_equal(space_new(&space, NULL), 0);
	assert_int_equal(space_map(space, (struct mapping){{0x1000, 0x2000}, image, 6}), 0);
	assert_int_equal(space_read(space, 0x1000, bytes, sizeof bytes), SIZE - 6);
	assert_int_equal(space_read(space, 0x1800, bytes, sizeof bytes), 0);
	assert_int_equal(space_map(space, (struct mapping){{0x2000, 0x1000}, image, 0}), -EINVAL);
	assert_int_equal(space_map_elf(space, image, 0), -ENOEXEC);
	space_release(space);
	image_release(image);
}

static void added_symbols_reach_to_the_next(void **state)
{
	struct image *image = counting_image();

	(void)state;
	assert_int_equal(image_add_symbol(image, 64, 0, "second"), 0);
	assert_int_equal(image_add_symbol(image, 16, 0, "first"), 0);
	assert_int_equal(image_add_symbol(image, 128, 64, "outer"), 0);
	assert_int_equal(image_add_symbol(image, 140, 8, "inner"), 0);
	assert_null(image_symbol_at(image, 15));
	assert_string_equal(image_symbol_at(image, 63)->name, "first");
	assert_string_equal(image_symbol_at(image, 64)->name, "second");
	assert_string_equal(image_symbol_at(image, 147)->name, "inner");
	assert_string_equal(image_symbol_at(image, 148)->name, "outer");
	assert_null(image_symbol_at(image, 192));
	image_release(image);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mappings_replace_what_they_overlap),
		cmocka_unit_test(many_mappings_in_descending_order),
		cmocka_unit_test(reads_stop_at_the_end_of_the_image),
		cmocka_unit_test(added_symbols_reach_to_the_next),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
