/* Opens and closes tracers, and takes their filters and generated code. */
#include "tracer.h"

#include "base/error.h"
#include "image/symbols.h"
#include "recording.h"

#include <stdlib.h>

#define DEFAULT_TRACE_LIMIT ((size_t)1 << 30)

static int check_units(const struct setup *setup)
{
	int error = 0;

	for (int cpu = 0; cpu < setup->machine.cpu_count && !error; cpu++) {
		struct cstrace_unit unit;

		if (!cpu_is_known_and_traced(&setup->machine.cpus[cpu]))
			continue;
		error = setup_unit(setup, cpu, &unit);
		unit.trace_id = 1; /* any will do: the kernel has yet to choose */
		if (!error)
			error = unit_check(&unit);
	}
	return error;
}

int cstrace_open(struct cstrace **result, const struct cstrace_options *given)
{
	struct cstrace_options options;
	int error = copy_options(&options, sizeof options, given, "cstrace_options");

	*result = NULL;
	if (error)
		return error;

	struct cstrace *tracer = calloc(1, sizeof *tracer);

	if (!tracer)
		return fail_no_memory();
	tracer->trace_limit = options.trace_limit ? options.trace_limit : DEFAULT_TRACE_LIMIT;
	if ((error = setup_new(&tracer->setup, "", &options)) ||
	    (error = check_units(tracer->setup)) || (error = captures_open(tracer->setup))) {
		setup_release(tracer->setup);
		free(tracer);
		return error;
	}
	error = code_start(&tracer->code, tracer->setup->comparator_pairs);
	if (error)
		cstrace_close(tracer);
	else
		*result = tracer;
	return error;
}

void cstrace_close(struct cstrace *tracer)
{
	if (!tracer)
		return;
	stop_reporting_crashes(tracer);
	captures_close(tracer);
	code_destroy(&tracer->code);
	setup_release(tracer->setup);
	free(tracer);
}

static int filter_name(struct cstrace *tracer, name_finder *find, const char *name)
{
	if (!tracer)
		return fail_no_tracer();
	if (!name)
		return fail(EINVAL, "the name to filter by is NULL");
	return code_filter_name(&tracer->code, find, name);
}

int cstrace_filter_function(struct cstrace *tracer, const char *name)
{
	return filter_name(tracer, find_function, name);
}

int cstrace_filter_module(struct cstrace *tracer, const char *name)
{
	return filter_name(tracer, find_module, name);
}

static int make_range(const struct cstrace *tracer, const void *start, size_t size,
		      struct address_range *range)
{
	*range = (struct address_range){(uintptr_t)start, (uintptr_t)start + size};
	if (!tracer)
		return fail_no_tracer();
	if (range->end <= range->start || range->end > INT64_MAX)
		return fail(EINVAL,
			    "%zu bytes at %p are no range of user code; give a start and a size",
			    size, start);
	return 0;
}

int cstrace_filter_range(struct cstrace *tracer, const void *start, size_t size)
{
	struct address_range range;
	int error = make_range(tracer, start, size, &range);

	return error ? error : code_filter_range(&tracer->code, range);
}

void cstrace_clear_filters(struct cstrace *tracer)
{
	if (tracer)
		code_clear_filters(&tracer->code);
}

/* What the region has traced so far keeps the code that it ran. */
static void add_to_region(struct region *region, struct session *session, void *mapping)
{
	session_flush(session, &region->consumer);
	recording_add_code(recording_of(region), mapping, 1);
}

int cstrace_add_code(struct cstrace *tracer, const void *start, size_t size, const char *name)
{
	struct mapping mapping = {0};
	int error = make_range(tracer, start, size, &mapping.range);

	name = name ? name : "[generated]";
	if (error || (error = image_copy(&mapping.image, start, size, name)))
		return error;
	error = image_add_symbol(mapping.image, 0, size, name);
	if (!error)
		error = code_add(&tracer->code, mapping);
	if (!error)
		captures_visit(tracer, add_to_region, &mapping);
	image_release(mapping.image);
	return error;
}
