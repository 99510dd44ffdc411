/* Keeps a tracer's program in step with dlopen(), generated code and the filters. */
#include "code.h"

#include "base/error.h"
#include "image/process.h"
#include "stubs.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* One lock serves every tracer, so that a fork can take it. It also covers our calls into the
 * loader, whose own lock would stay held in the child. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
	pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

static void hold_across_fork(void)
{
	pthread_atfork(lock, unlock, unlock);
}

static void forget_program(struct code *code)
{
	program_release(code->program);
	code->program = NULL;
}

static bool same_code_at(const struct space *one, const struct space *other, uint64_t address)
{
	const struct mapping *left = space_find(one, address), *right = space_find(other, address);

	if (!left || !right)
		return left == right;
	return left->image == right->image &&
	       left->range.start - left->offset == right->range.start - right->offset;
}

/* Generated code is gone if an object has been loaded or unloaded where it lay. */
static int drop_displaced(struct code *code, const struct space *loaded)
{
	size_t count;
	const struct mapping *mappings = space_mappings(code->generated, &count);
	struct space *kept;
	int error = space_new(&kept, NULL);

	if (error)
		return error;
	for (size_t i = 0; i < count && !error; i++)
		if (same_code_at(code->loaded, loaded, mappings[i].range.start))
			error = space_map(kept, mappings[i]);
	space_release(error ? kept : code->generated);
	if (!error)
		code->generated = kept;
	return error;
}

static int refresh_loaded(struct code *code)
{
	uint64_t generation = process_generation();
	struct space *loaded;

	if (code->loaded && generation == code->generation)
		return 0;

	int error = process_snapshot(&loaded, code->loaded);

	if (error)
		return error;
	if (code->loaded && (error = drop_displaced(code, loaded))) {
		space_release(loaded);
		return error;
	}
	space_release(code->loaded);
	code->loaded = loaded;
	code->generation = generation;
	code->space_is_current = false;
	return 0;
}

/* A name that is now unknown or ambiguous keeps as much of its code as is still there. */
static int find_again(struct code_filter *filter, const struct space *former,
		      const struct space *space)
{
	range_list found = {0};
	int error = filter->find(space, filter->name, &found);

	if (!error) {
		free(filter->found.items);
		filter->found = found;
		return 0;
	}
	free(found.items);
	if (error == -ENOMEM)
		return error;

	size_t kept = 0;

	for (size_t i = 0; i < filter->found.count; i++)
		if (same_code_at(former, space, filter->found.items[i].start))
			filter->found.items[kept++] = filter->found.items[i];
	filter->found.count = kept;
	return 0;
}

static int refresh_space(struct code *code)
{
	struct space *space;
	size_t count;
	int error = refresh_loaded(code);

	if (error || code->space_is_current || (error = space_new(&space, code->loaded)))
		return error;

	const struct mapping *generated = space_mappings(code->generated, &count);

	for (size_t i = 0; i < count && !error; i++)
		error = space_map(space, generated[i]);
	for (size_t i = 0; i < code->filters.count && !error; i++)
		if (code->filters.items[i].find)
			error = find_again(&code->filters.items[i], code->space, space);
	if (error) {
		space_release(space);
		return error;
	}
	space_release(code->space);
	code->space = space;
	code->space_is_current = true;
	forget_program(code);
	return 0;
}

/* The stubs are among the ranges so that the hardware traces the markers, and so that filters
 * whose code has all been unloaded admit nothing, not everything. */
static int list_ranges(const struct code *code, struct address_range stubs, range_list *list)
{
	int error = code->filters.count ? APPEND(*list, stubs) : 0;

	for (size_t i = 0; i < code->filters.count; i++) {
		const range_list *found = &code->filters.items[i].found;

		for (size_t j = 0; j < found->count && !error; j++)
			error = APPEND(*list, found->items[j]);
	}
	return error;
}

static int make_program(struct code *code)
{
	struct filter filter = {.stubs = {(uintptr_t)stubs_start, (uintptr_t)stubs_end},
				.start_marker = (uintptr_t)start_marker,
				.end_marker = (uintptr_t)end_marker};
	range_list list = {0};
	int error = list_ranges(code, filter.stubs, &list);

	filter.ranges = list.items;
	filter.count = list.count;
	if (!error)
		error = program_new(&code->program, code->space, &filter);
	if (!error) {
		for (size_t i = 1; i < list.count; i++)
			list.items[i] = widen_to_blocks(code->space, list.items[i]);
		hardware_filter_cover(&code->hardware_filter, list.items, list.count,
				      code->comparator_pairs);
	}
	free(list.items);
	return error;
}

int code_start(struct code *code, unsigned comparator_pairs)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, hold_across_fork);
	code->comparator_pairs = comparator_pairs;
	return space_new(&code->generated, NULL);
}

void code_destroy(struct code *code)
{
	code_clear_filters(code);
	free(code->filters.items);
	space_release(code->space);
	space_release(code->generated);
	space_release(code->loaded);
}

int code_view(struct code *code, struct code_view *view)
{
	lock();

	int error = refresh_space(code);

	if (!error && !code->program)
		error = make_program(code);
	if (!error)
		*view = (struct code_view){program_hold(code->program), code->hardware_filter,
					   code->generation, code->additions};
	unlock();
	return error;
}

int code_loaded(struct code *code, struct space **loaded)
{
	lock();

	int error = refresh_loaded(code);

	if (!error)
		*loaded = space_hold(code->loaded);
	unlock();
	return error;
}

/* Takes over the filter's memory, and frees it if `error` is set or arises. */
static int keep_filter(struct code *code, struct code_filter filter, int error)
{
	if (!error)
		error = APPEND(code->filters, filter);
	if (error) {
		free(filter.name);
		free(filter.found.items);
		return error;
	}
	forget_program(code);
	return 0;
}

int code_filter_name(struct code *code, name_finder *find, const char *name)
{
	struct code_filter filter = {.find = find, .name = strdup(name)};

	if (!filter.name)
		return fail_no_memory();
	lock();

	int error = refresh_space(code);

	if (!error)
		error = find(code->space, name, &filter.found);
	error = keep_filter(code, filter, error);
	unlock();
	return error;
}

int code_filter_range(struct code *code, struct address_range range)
{
	struct code_filter filter = {0};
	int error = APPEND(filter.found, range);

	lock();
	error = keep_filter(code, filter, error);
	unlock();
	return error;
}

void code_clear_filters(struct code *code)
{
	lock();
	for (size_t i = 0; i < code->filters.count; i++) {
		free(code->filters.items[i].name);
		free(code->filters.items[i].found.items);
	}
	code->filters.count = 0;
	forget_program(code);
	unlock();
}

int code_add(struct code *code, struct mapping mapping)
{
	lock();

	int error = refresh_loaded(code);

	if (!error)
		error = space_map(code->generated, mapping);
	code->space_is_current = false;
	code->additions++;
	unlock();
	return error;
}

int code_generated(struct code *code, struct space **generated)
{
	lock();

	int error = space_new(generated, code->generated);

	unlock();
	return error;
}
