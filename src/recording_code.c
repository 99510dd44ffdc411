/* Follows code that changes during a region. */
#include "recording.h"

#include <string.h>

#define REPLACED                                                                                   \
	"one object was unloaded and another loaded at its address within a region, and the "      \
	"trace does not say which of them ran; call dlclose() outside the region"

static struct program *latest_program(const struct recording *recording)
{
	return recording->later_program ? recording->later_program : recording->program;
}

/* Replaces `*program` by one with the mappings laid over its code. */
static void overlay(struct recording *recording, struct program **program,
		    const struct mapping *mappings, size_t count)
{
	struct program *changed;
	struct space *space = NULL;
	int error = space_new(&space, program_space(*program));

	for (size_t i = 0; i < count && !error; i++)
		error = space_map(space, mappings[i]);
	if (!error)
		error = program_new(&changed, space, program_filter(*program));
	space_release(space);
	if (error) {
		recording->out_of_memory = true;
		return;
	}
	program_release(*program);
	*program = changed;
}

void recording_add_code(struct recording *recording, const struct mapping *mappings, size_t count)
{
	overlay(recording, &recording->program, mappings, count);
	if (recording->later_program)
		overlay(recording, &recording->later_program, mappings, count);
}

static bool same_file(const struct image *one, const struct image *other)
{
	if (one == other)
		return true;

	struct build_id one_id = image_build_id(one), other_id = image_build_id(other);
	size_t one_size, other_size;
	const uint8_t *one_bytes = image_bytes(one, &one_size);
	const uint8_t *other_bytes = image_bytes(other, &other_size);

	if (one_id.size)
		return build_ids_equal(one_id, other_id);
	return one_size && one_size == other_size && memcmp(one_bytes, other_bytes, one_size) == 0;
}

enum novelty {
	ALREADY_KNOWN,
	NEW_CODE,
	REPLACES_CODE,
};

static enum novelty novelty_of(const struct mapping *mapping, const struct program *program)
{
	size_t count;
	const struct mapping *known = space_mappings(program_space(program), &count);
	enum novelty novelty = NEW_CODE;

	for (size_t i = 0; i < count; i++) {
		if (known[i].range.end <= mapping->range.start ||
		    known[i].range.start >= mapping->range.end)
			continue;
		if (known[i].range.start - known[i].offset ==
			    mapping->range.start - mapping->offset &&
		    same_file(known[i].image, mapping->image))
			return ALREADY_KNOWN;
		novelty = REPLACES_CODE;
	}
	return novelty;
}

/* Makes the mapping's range a gap, since either version of it may have run. */
static void overlay_doubt(struct recording *recording, struct program **program,
			  struct mapping mapping)
{
	if (image_unusable(&mapping.image, image_name(mapping.image), REPLACED) != 0) {
		recording->out_of_memory = true;
		return;
	}
	overlay(recording, program, &mapping, 1);
	image_release(mapping.image);
}

void recording_map_file(struct recording *recording, struct address_range range, uint64_t offset,
			const char *path)
{
	struct mapping mapping = {.range = range, .offset = offset};

	/* What cannot be opened is shared memory, or has been deleted: cstrace_add_code()'s job. */
	if (image_open(&mapping.image, path, path) != 0)
		return;
	switch (novelty_of(&mapping, latest_program(recording))) {
	case ALREADY_KNOWN:
		break;
	case NEW_CODE:
		recording_add_code(recording, &mapping, 1);
		break;
	case REPLACES_CODE:
		if (!recording->later_program)
			recording->later_program = program_hold(recording->program);
		overlay(recording, &recording->later_program, &mapping, 1);
		overlay_doubt(recording, &recording->program, mapping);
		break;
	}
	image_release(mapping.image);
}

/* The kernel told of what the traced threads loaded, so the latest program lacks only the rest. */
static void add_unseen(struct recording *recording, struct program **program,
		       const struct space *loaded)
{
	size_t count;
	const struct mapping *mappings = space_mappings(loaded, &count);

	for (size_t i = 0; i < count; i++) {
		if (novelty_of(&mappings[i], latest_program(recording)) == ALREADY_KNOWN)
			continue;
		if (novelty_of(&mappings[i], *program) == REPLACES_CODE)
			overlay_doubt(recording, program, mappings[i]);
		else
			overlay(recording, program, &mappings[i], 1);
	}
}

void recording_add_loaded(struct recording *recording, const struct space *loaded)
{
	struct program *original = NULL, *changed = NULL;

	for (struct piece *piece = recording->first; piece; piece = piece->next) {
		if (piece->program == original) {
			program_release(piece->program);
			piece->program = program_hold(changed);
			continue;
		}
		original = piece->program;
		add_unseen(recording, &piece->program, loaded);
		changed = piece->program;
	}
}
