/* Writes the section that saved_format.h describes. */
#include "files/saver.h"
#include "image/symbols.h"

int write_entry(struct spool *spool, enum saved_type type, const void *fields, size_t size,
		const char *name, struct bytes tail)
{
	size_t name_size = name ? strlen(name) + 1 : 0;
	struct saved_entry entry = {type, size, name_size + tail.size};

	spool_write(spool, &entry, sizeof entry);
	spool_write(spool, fields, size);
	spool_write(spool, name, name_size);
	spool_write(spool, tail.data, tail.size);
	return spool_write_zeros(spool, -(size + entry.tail_size) % SAVED_ALIGNMENT);
}

static int number_images_of(struct saver *saver, const struct space *space)
{
	size_t count;
	const struct mapping *mappings = space_mappings(space, &count);

	for (size_t i = 0; i < count; i++)
		if (number_of(&saver->images, mappings[i].image) < 0)
			return -ENOMEM;
	return 0;
}

int number_images(struct saver *saver)
{
	int error = saver->code_read ? number_images_of(saver, saver->code_read) : 0;

	for (size_t i = 0; i < saver->programs.count && !error; i++)
		error = number_images_of(saver, program_space(numbered(&saver->programs, i + 1)));
	return error;
}

/* Whether loading can find the image again, and be sure of it. */
static bool is_on_disk(const struct image *image)
{
	struct image *found;

	if (*image_name(image) != '/' || !image_build_id(image).size ||
	    image_open(&found, image_name(image), image_name(image)))
		return false;

	bool same = build_ids_equal(image_build_id(found), image_build_id(image));

	image_release(found);
	return same;
}

/* Other images carry their symbols in their bytes. */
static bool has_added_symbols(const struct image *image)
{
	Elf32_Ehdr header;

	return !read_elf_header(image, &header) || header.e_type == ET_CORE;
}

static int write_symbols(struct spool *out, struct image *image)
{
	const struct symbol *symbols;
	size_t count;
	int error = image_symbols(image, &symbols, &count);

	for (size_t i = 0; !error && i < count; i++) {
		struct saved_symbol saved = {symbols[i].offset, symbols[i].size};

		if (symbols[i].name)
			error = write_entry(out, SAVED_SYMBOL, &saved, sizeof saved,
					    symbols[i].name, (struct bytes){0});
	}
	return error;
}

static int write_image(struct spool *out, struct image *image)
{
	struct build_id id = image_build_id(image);
	struct saved_image saved = {.build_id_size = id.size};
	const char *problem = image_problem(image);
	struct bytes tail = {0};

	memcpy(saved.build_id, id.bytes, id.size);
	if (problem) {
		saved.content = CONTENT_PROBLEM;
		tail = (struct bytes){(const uint8_t *)problem, strlen(problem) + 1};
	} else if (!is_on_disk(image)) {
		saved.content = CONTENT_BYTES;
		tail.data = image_bytes(image, &tail.size);
	}

	int error = write_entry(out, SAVED_IMAGE, &saved, sizeof saved, image_name(image), tail);

	if (!error && saved.content == CONTENT_BYTES && has_added_symbols(image))
		return write_symbols(out, image);
	return error;
}

static void write_mappings(struct saver *saver, const struct space *space)
{
	size_t count;
	const struct mapping *mappings = space_mappings(space, &count);

	for (size_t i = 0; i < count; i++) {
		const struct mapping *mapping = &mappings[i];
		struct saved_mapping saved = {mapping->range.start, mapping->range.end,
					      mapping->offset,
					      number_of(&saver->images, mapping->image)};

		write_entry(saver->out, SAVED_MAPPING, &saved, sizeof saved, NULL,
			    (struct bytes){0});
	}
}

static void write_program(struct saver *saver, const struct program *program)
{
	const struct filter *filter = program_filter(program);
	struct saved_program saved = {filter->stubs.start, filter->stubs.end, filter->start_marker,
				      filter->end_marker};
	struct bytes ranges = {(const uint8_t *)filter->ranges,
			       filter->count * sizeof *filter->ranges};

	if (program == saver->watched)
		write_mappings(saver, saver->code_read);
	write_mappings(saver, program_space(program));
	write_entry(saver->out, SAVED_PROGRAM, &saved, sizeof saved, NULL, ranges);
}

static void write_causes(struct saver *saver)
{
	for (size_t i = 0; saver->trace->source->explain && i < saver->causes.count; i++) {
		struct saved_cause saved =
			((const struct saver_cause *)saver->causes.items[i])->key;
		struct cstrace_branch gap = {
			.kind = CSTRACE_GAP, .detail = saved.cause, .to = saved.value};
		const char *sentence = saver->trace->source->explain(saver->trace, &gap);

		if (sentence)
			write_entry(saver->out, SAVED_CAUSE, &saved, sizeof saved, sentence,
				    (struct bytes){0});
	}
}

int write_saved_section(struct saver *saver)
{
	const struct markers *markers = &saver->trace->markers;
	struct saved_header header = {.magic = SAVED_MAGIC,
				      .version = SAVED_VERSION,
				      .lanes = saver->trace->lanes,
				      .marker_tid = markers->tid,
				      .passes_start = markers->start,
				      .passes_end = markers->end};
	int error = spool_write(saver->out, &header, sizeof header);

	for (size_t i = 0; i < saver->units.count; i++)
		write_entry(saver->out, SAVED_UNIT, numbered(&saver->units, i + 1),
			    sizeof(struct cstrace_unit), NULL, (struct bytes){0});
	for (size_t i = 0; i < saver->images.count && !error; i++)
		error = write_image(saver->out, numbered(&saver->images, i + 1));
	for (size_t i = 0; i < saver->programs.count; i++)
		write_program(saver, numbered(&saver->programs, i + 1));
	write_causes(saver);
	return error ?: spool_append(saver->out, saver->entries);
}
