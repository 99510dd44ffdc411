/* Loads a trace that cstrace_save() wrote, from the section that saved_format.h describes. */
#include "base/error.h"
#include "files/binaries.h"
#include "files/saved_format.h"
#include "image/symbols.h"

#include <inttypes.h>

enum {
	MOST_UNITS = 65536,
	MOST_IMAGES = 500000,
	MOST_CONTEXTS = 4000000,
};

struct entry {
	enum saved_type type;
	struct bytes fields, tail;
};

struct cause {
	struct saved_cause key;
	const char *sentence;
};

struct saved {
	struct file *file;
	struct bytes contents, entries;
	LIST(struct cstrace_unit) units;
	LIST(struct image *) images;
	LIST(struct program *) programs;
	LIST(struct saved_context) contexts;
	LIST(struct cause) causes;
	struct space *space; /* of the next program */
	bool image_is_own;   /* the last image is shared with nothing, so may take symbols */
	uint64_t bytes_in_chunks;

	struct bytes unlisted;
	uint64_t chunks_listed;
};

static int fail_malformed(const char *what)
{
	return fail(EBADMSG, "the saved trace has a malformed %s", what);
}

static bool next_entry(struct bytes *rest, struct entry *entry)
{
	struct saved_entry head;

	if (!bytes_read(*rest, 0, &head, sizeof head) ||
	    !bytes_hold(*rest, sizeof head + head.struct_size, head.tail_size))
		return false;

	uint64_t size = sizeof head + head.struct_size + head.tail_size;

	*entry = (struct entry){head.type, bytes_part(*rest, sizeof head, head.struct_size),
				bytes_part(*rest, sizeof head + head.struct_size, head.tail_size)};
	*rest = bytes_from(*rest, size + -size % SAVED_ALIGNMENT);
	return true;
}

static int read_unit(struct saved *saved, struct entry entry)
{
	struct cstrace_unit unit;

	bytes_read(entry.fields, 0, &unit, sizeof unit);
	if (saved->units.count == MOST_UNITS || unit.trace_id > UINT8_MAX)
		return fail_malformed("trace unit");
	return unit_check(&unit) ?: APPEND(saved->units, unit);
}

static int read_image(struct saved *saved, struct binaries *binaries, struct entry entry)
{
	struct saved_image fields;
	struct image *image;
	const char *name = bytes_string(entry.tail, 0);

	bytes_read(entry.fields, 0, &fields, sizeof fields);
	if (!name || fields.build_id_size > sizeof fields.build_id)
		return fail_malformed("image");
	if (saved->images.count == MOST_IMAGES)
		return fail(EFBIG, "the limit is %d images", MOST_IMAGES);

	struct bytes rest = bytes_from(entry.tail, strlen(name) + 1);
	struct build_id id = build_id_of(fields.build_id, fields.build_id_size);
	struct binary *binary;
	int error;

	saved->image_is_own = fields.content == CONTENT_BYTES;
	if (fields.content == CONTENT_ELSEWHERE)
		error = binaries_name(binaries, name, id, &binary)
				?: binaries_image(binaries, binary, &image);
	else if (fields.content == CONTENT_BYTES)
		error = image_copy(&image, rest.data, rest.size, name)
				?: file_keep_image(saved->file, image);
	else
		error = binaries_unusable(binaries, name,
					  bytes_string(rest, 0) ?: "it was not saved", &image);
	return error ?: APPEND(saved->images, image);
}

static int read_symbol(struct saved *saved, struct entry entry)
{
	struct saved_symbol symbol;
	const char *name = bytes_string(entry.tail, 0);

	bytes_read(entry.fields, 0, &symbol, sizeof symbol);
	if (!name || !saved->image_is_own)
		return fail_malformed("symbol");
	return image_add_symbol(LAST(saved->images), symbol.offset, symbol.size, name);
}

static int read_mapping(struct saved *saved, struct entry entry)
{
	struct saved_mapping mapping;

	bytes_read(entry.fields, 0, &mapping, sizeof mapping);
	if (!mapping.image || mapping.image > saved->images.count)
		return fail_malformed("mapping");
	saved->image_is_own = false;
	return file_map(saved->file, saved->space,
			(struct mapping){{mapping.start, mapping.end},
					 saved->images.items[mapping.image - 1],
					 mapping.offset});
}

static int read_program(struct saved *saved, struct entry entry)
{
	struct saved_program fields;
	struct program *program;
	size_t count = entry.tail.size / sizeof(struct address_range);
	struct address_range *ranges = calloc(count + 1, sizeof *ranges);

	if (!ranges)
		return fail_no_memory();
	bytes_read(entry.fields, 0, &fields, sizeof fields);
	bytes_read(entry.tail, 0, ranges, count * sizeof *ranges);

	struct filter filter = {ranges,
				count,
				{fields.stubs_start, fields.stubs_end},
				fields.start_marker,
				fields.end_marker};
	int error = file_new_program(saved->file, saved->space, &filter, &program)
			    ?: APPEND(saved->programs, program);

	free(ranges);
	space_release(saved->space);
	saved->space = NULL;
	return error ?: file_new_space(saved->file, &saved->space, NULL);
}

static int read_cause(struct saved *saved, struct entry entry)
{
	struct cause cause = {.sentence = bytes_string(entry.tail, 0)};

	bytes_read(entry.fields, 0, &cause.key, sizeof cause.key);
	return saved->causes.count < MOST_CAUSES ? APPEND(saved->causes, cause) : 0;
}

static int check_chunk(struct saved *saved, struct entry entry)
{
	struct saved_chunk chunk;

	bytes_read(entry.fields, 0, &chunk, sizeof chunk);
	saved->bytes_in_chunks += chunk.size;
	if (!bytes_hold(saved->contents, chunk.offset, chunk.size) ||
	    saved->bytes_in_chunks > saved->contents.size ||
	    chunk.lane >= saved->file->trace.lanes || chunk.unit > saved->units.count ||
	    chunk.runner.program > saved->programs.count || (chunk.size && !chunk.unit) ||
	    (chunk.unit && !chunk.runner.program))
		return fail_malformed("chunk");
	return 0;
}

static int read_context(struct saved *saved, struct entry entry)
{
	struct saved_context context;

	bytes_read(entry.fields, 0, &context, sizeof context);
	if (!context.runner.program || context.runner.program > saved->programs.count)
		return fail_malformed("context");
	if (saved->contexts.count == MOST_CONTEXTS)
		return fail(EFBIG, "the limit is %d changes of context", MOST_CONTEXTS);
	return APPEND(saved->contexts, context);
}

static int read_entry(struct saved *saved, struct binaries *binaries, struct entry entry)
{
	switch (entry.type) {
	case SAVED_UNIT:
		return read_unit(saved, entry);
	case SAVED_IMAGE:
		return read_image(saved, binaries, entry);
	case SAVED_SYMBOL:
		return read_symbol(saved, entry);
	case SAVED_MAPPING:
		return read_mapping(saved, entry);
	case SAVED_PROGRAM:
		return read_program(saved, entry);
	case SAVED_CAUSE:
		return read_cause(saved, entry);
	case SAVED_CHUNK:
		return check_chunk(saved, entry);
	case SAVED_CONTEXT:
		return read_context(saved, entry);
	default:
		return 0;
	}
}

static struct runner runner_of(const struct saved *saved, struct saved_runner runner)
{
	return (struct runner){runner.program ? saved->programs.items[runner.program - 1] : NULL,
			       runner.pid, runner.tid};
}

static int list_more(struct file *file)
{
	struct saved *saved = file->state;
	struct saved_chunk fields;
	struct entry entry;

	do
		if (!next_entry(&saved->unlisted, &entry))
			return 0;
	while (entry.type != SAVED_CHUNK);
	bytes_read(entry.fields, 0, &fields, sizeof fields);

	struct chunk chunk = {.bytes = saved->contents.data + fields.offset,
			      .size = fields.size,
			      .unit = fields.unit ? &saved->units.items[fields.unit - 1] : NULL,
			      .runner = runner_of(saved, fields.runner),
			      .cpu = fields.cpu,
			      .formatted = fields.formatted,
			      .continues = fields.continues,
			      .wrapped = fields.wrapped,
			      .lost_before = fields.lost_before,
			      .lost_after = fields.lost_after,
			      .loss_value = fields.loss_value};

	file->bytes_unlisted -= chunk.size;
	return file_list(file, fields.lane,
			 (struct listed_chunk){chunk, .origin = saved->chunks_listed++})
		       ?: 1;
}

static void restart(struct file *file)
{
	struct saved *saved = file->state;

	saved->unlisted = saved->entries;
	saved->chunks_listed = 0;
	file->bytes_unlisted = saved->bytes_in_chunks;
}

static int compare_contexts(const void *left, const void *right)
{
	const struct saved_context *one = left, *other = right;

	return memcmp(&one->key, &other->key, sizeof one->key) ?: ORDER(one->time, other->time);
}

static void identify(struct file *file, const struct listed_chunk *listed,
		     const struct context *context, uint64_t time, struct runner *runner)
{
	const struct saved *saved = file->state;
	struct saved_context wanted = {context_key(listed->origin, context), .time = time};
	size_t next = UPPER_BOUND(saved->contexts, &wanted, compare_contexts);

	for (size_t i = next ? next - 1 : 0; i <= next && i < saved->contexts.count; i++) {
		if (!memcmp(&saved->contexts.items[i].key, &wanted.key, sizeof wanted.key)) {
			*runner = runner_of(saved, saved->contexts.items[i].runner);
			return;
		}
	}
}

static const char *explain(const struct file *file, const struct cstrace_branch *gap)
{
	const struct saved *saved = file->state;

	for (size_t i = 0; i < saved->causes.count; i++)
		if (saved->causes.items[i].key.cause == gap->detail &&
		    saved->causes.items[i].key.value == (uint32_t)gap->to)
			return saved->causes.items[i].sentence;
	return NULL;
}

static void free_saved(void *state)
{
	struct saved *saved = state;

	space_release(saved->space);
	free(saved->units.items);
	free(saved->images.items);
	free(saved->programs.items);
	free(saved->contexts.items);
	free(saved->causes.items);
	free(saved);
}

static int read_entries(struct saved *saved, struct binaries *binaries)
{
	struct entry entry;

	for (struct bytes rest = saved->entries; rest.size;) {
		size_t offset = rest.data - saved->contents.data;
		int error = next_entry(&rest, &entry) ? read_entry(saved, binaries, entry)
						      : fail_malformed("entry");

		if (error)
			return fail(-error, "%s: offset %#zx: %s", saved->file->name, offset,
				    cstrace_error());
	}
	SORT(saved->contexts, compare_contexts);
	return 0;
}

int saved_load(struct binaries *binaries, struct bytes contents, struct bytes section)
{
	struct file *file = binaries->file;
	struct format format = {
		.list_more = list_more, .restart = restart, .explain = explain, .free = free_saved};
	struct saved_header header;

	if (!bytes_read(section, 0, &header, sizeof header) || !header.lanes ||
	    memcmp(header.magic, SAVED_MAGIC, sizeof header.magic) != 0)
		return fail(EBADMSG, "%s: offset %#tx: the saved trace has a malformed header",
			    file->name, section.data - contents.data);
	if (header.version > SAVED_VERSION)
		return fail(ENOTSUP,
			    "%s was saved in format %" PRIu32
			    " by a newer libcstrace; upgrade this one",
			    file->name, header.version);

	struct saved *saved = calloc(1, sizeof *saved);

	if (!saved)
		return fail_no_memory();
	file_set_format(file, format, saved);
	saved->file = file;
	saved->contents = contents;
	saved->entries = bytes_from(section, sizeof header);
	file->trace.markers =
		(struct markers){header.passes_start, header.passes_end, header.marker_tid};

	int error = file_set_lanes(file, header.lanes) ?: file_new_space(file, &saved->space, NULL);

	if (!error)
		error = read_entries(saved, binaries);
	format.identify = saved->contexts.count ? identify : NULL;
	file_set_format(file, format, saved);
	restart(file);
	return error;
}
