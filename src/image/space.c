/* Address spaces, as a balanced tree of mappings that do not overlap. */
#include "image/space.h"

#include "base/error.h"
#include "base/hash.h"
#include "image/private.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct space {
	atomic_size_t references;
	void *tree;
	size_t count;

	/* The tree's mappings in order, written when first asked for. */
	struct mapping *list;
	size_t list_capacity;
	atomic_bool list_is_current;

	cstrace_code_reader *read;
	void *read_context;
	ifunc_runner *run_ifunc;
};

/* Ranges that overlap compare as equal. */
static int compare_mappings(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return (a->range.start >= b->range.end) - (a->range.end <= b->range.start);
}

static struct mapping *find_overlap(const struct space *space, struct address_range range)
{
	struct mapping key = {.range = range};
	struct mapping **node = tfind(&key, &space->tree, compare_mappings);

	return node ? *node : NULL;
}

static void free_mapping(void *mapping)
{
	image_release(((struct mapping *)mapping)->image);
	free(mapping);
}

/* The range must be free. */
static int insert(struct space *space, struct mapping mapping)
{
	if (RESERVE(space->list, space->list_capacity, space->count + 1) < 0)
		return -ENOMEM;

	struct mapping *node = malloc(sizeof *node);

	if (node)
		*node = mapping;
	if (!node || !tsearch(node, &space->tree, compare_mappings)) {
		free(node);
		return fail_no_memory();
	}
	image_hold(mapping.image);
	space->count++;
	return 0;
}

static int cut_out(struct space *space, struct mapping *old, struct address_range hole)
{
	bool keeps_head = old->range.start < hole.start;
	bool keeps_tail = old->range.end > hole.end;
	struct mapping tail = {
		.range = {hole.end, old->range.end},
		.image = old->image,
		.offset = mapping_offset(old, hole.end),
	};

	if (keeps_head) {
		old->range.end = hole.start;
		return keeps_tail ? insert(space, tail) : 0;
	}
	if (keeps_tail) {
		*old = tail;
		return 0;
	}
	tdelete(old, &space->tree, compare_mappings);
	free_mapping(old);
	space->count--;
	return 0;
}

int space_map(struct space *space, struct mapping mapping)
{
	int result = 0;

	if (mapping.range.end < mapping.range.start)
		return fail(EINVAL, "the code of %s runs past the end of the address space",
			    image_name(mapping.image));
	if (mapping.range.end == mapping.range.start)
		return 0;
	space->list_is_current = false;
	/* The mappings that go may hold the only references to the image. */
	image_hold(mapping.image);
	for (struct mapping *old; result == 0 && (old = find_overlap(space, mapping.range));)
		result = cut_out(space, old, mapping.range);
	if (result == 0)
		result = insert(space, mapping);
	image_release(mapping.image);
	return result;
}

int space_map_elf(struct space *space, struct image *image, uint64_t bias)
{
	bool has_code = false;

	for (size_t i = 0; i < image->segments.count; i++) {
		const struct segment *segment = &image->segments.items[i];
		uint64_t start = segment->link_address + bias;
		struct mapping mapping = {{start, start + segment->size}, image, segment->offset};
		int result = segment->executable ? space_map(space, mapping) : 0;

		if (result < 0)
			return result;
		has_code |= segment->executable;
	}
	if (!has_code)
		return fail(ENOEXEC, "%s is not an ELF file with executable segments", image->name);
	return 0;
}

static int copy_space(struct space *space, const struct space *original)
{
	size_t count;
	const struct mapping *mappings = space_mappings(original, &count);

	space->read = original->read;
	space->read_context = original->read_context;
	space->run_ifunc = original->run_ifunc;
	for (size_t i = 0; i < count; i++)
		if (insert(space, mappings[i]) < 0)
			return -ENOMEM;
	return 0;
}

int space_new(struct space **space, const struct space *original)
{
	struct space *made = calloc(1, sizeof *made);

	if (!made)
		return fail_no_memory();
	atomic_init(&made->references, 1);
	if (original && copy_space(made, original) < 0) {
		space_release(made);
		return -ENOMEM;
	}
	*space = made;
	return 0;
}

struct space *space_hold(struct space *space)
{
	atomic_fetch_add_explicit(&space->references, 1, memory_order_relaxed);
	return space;
}

void space_release(struct space *space)
{
	if (!space || atomic_fetch_sub(&space->references, 1) > 1)
		return;
	tdestroy(space->tree, free_mapping);
	free(space->list);
	free(space);
}

void space_set_reader(struct space *space, cstrace_code_reader *read, void *context)
{
	space->read = read;
	space->read_context = context;
}

bool space_has_reader(const struct space *space)
{
	return space->read;
}

void space_set_ifunc_runner(struct space *space, ifunc_runner *run)
{
	space->run_ifunc = run;
}

uint64_t space_ifunc_target(const struct space *space, uint64_t resolver)
{
	return space->run_ifunc ? space->run_ifunc(space, resolver) : 0;
}

static void list_node(const void *node, VISIT visit, void *cursor)
{
	struct mapping **next = cursor;

	if (visit == postorder || visit == leaf)
		*(*next)++ = **(struct mapping *const *)node;
}

const struct mapping *space_mappings(const struct space *space, size_t *count)
{
	if (!space->list_is_current) {
		struct mapping *next = space->list;

		lazy_lock();
		if (!space->list_is_current)
			twalk_r(space->tree, list_node, &next);
		((struct space *)space)->list_is_current = true;
		lazy_unlock();
	}
	*count = space->count;
	return space->list;
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	if (address == UINT64_MAX)
		return NULL;
	return find_overlap(space, (struct address_range){address, address + 1});
}

const struct mapping *space_first_in(const struct space *space, struct address_range range)
{
	const struct mapping *first = NULL, *lower;

	while (range.start < range.end && (lower = find_overlap(space, range))) {
		first = lower;
		range.end = lower->range.start;
	}
	return first;
}

size_t space_read(const struct space *space, uint64_t address, void *buffer, size_t size)
{
	const struct mapping *mapping = space_find(space, address);

	if (!mapping) {
		size_t copied =
			space->read ? space->read(space->read_context, address, buffer, size) : 0;

		return MIN(copied, size);
	}

	uint64_t offset = mapping_offset(mapping, address);

	if (offset >= mapping->image->size)
		return 0;
	size = MIN(size, mapping->range.end - address);
	size = MIN(size, mapping->image->size - offset);
	/* What follows is likely to be read soon, and not yet to be in the CPU's cache. */
	for (size_t line = 2; line < 6; line++)
		__builtin_prefetch(mapping->image->bytes + offset + 64 * line);
	memcpy(buffer, mapping->image->bytes + offset, size);
	return size;
}

uint64_t space_identity(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);

	return hash_number(mapping ? mapping->image->identity + mapping_offset(mapping, address)
				   : address);
}

enum code_role space_role(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);

	return mapping ? image_role(mapping->image, mapping_offset(mapping, address))
		       : CODE_ORDINARY;
}
