/* The source of chunks behind a loaded trace. */
#include "files/file.h"

#include "base/error.h"

enum {
	/* Longer chunks are given in parts, so that progress shows. */
	LONGEST_PART = 8 << 20,
	MOST_MAPPINGS = 4000000,
	MOST_CHUNKS_HELD = 3000000,
};

static struct file *file_of(const struct cstrace_trace *trace)
{
	return CONTAINER_OF(trace, struct file, trace);
}

static void give_part(struct file_lane *lane, struct chunk *chunk)
{
	*chunk = lane->chunks.items[lane->next].chunk;
	if (!lane->bytes_given) {
		lane->latest[1] = lane->latest[0];
		lane->latest[0] = lane->chunks.items[lane->next];
	} else {
		chunk->bytes += lane->bytes_given;
		chunk->size -= lane->bytes_given;
		chunk->continues = true;
		chunk->lost_before = 0;
	}
	if (chunk->size > LONGEST_PART) {
		chunk->size = LONGEST_PART;
		chunk->lost_after = 0;
		lane->bytes_given += LONGEST_PART;
	} else {
		lane->bytes_given = 0;
		lane->next++;
	}
}

static int give_next(struct file *file, struct file_lane *lane, struct chunk *chunk)
{
	file->bytes_read += lane->bytes_out;
	lane->bytes_out = 0;
	while (lane->next == lane->chunks.count) {
		if (!file->format.list_more)
			return 0;
		file->chunks_held -= lane->chunks.count;
		lane->next = lane->chunks.count = 0;

		int more = file->format.list_more(file);

		if (more <= 0)
			return more;
	}
	give_part(lane, chunk);
	lane->bytes_out = chunk->size;
	return 1;
}

static int next_chunk(struct cstrace_trace *trace, size_t lane, struct chunk *chunk)
{
	struct file *file = file_of(trace);
	int result = give_next(file, &file->lanes[lane], chunk);
	uint64_t total = file->bytes_listed + file->bytes_unlisted;

	file->progress = total ? (double)file->bytes_read / (double)total : 1;
	return result;
}

static int rewind_lanes(struct cstrace_trace *trace)
{
	struct file *file = file_of(trace);

	for (struct file_lane *lane = file->lanes; lane < file->lanes + trace->lanes; lane++) {
		lane->next = lane->bytes_given = lane->bytes_out = 0;
		if (file->format.restart)
			lane->chunks.count = 0;
	}
	file->bytes_read = 0;
	file->progress = 0;
	if (file->format.restart) {
		file->bytes_listed = file->chunks_held = 0;
		file->format.restart(file);
	}
	return 0;
}

static const struct listed_chunk *find_listed(const struct file_lane *lane,
					      const struct chunk *part)
{
	for (size_t i = 0; i < COUNT_OF(lane->latest); i++) {
		const struct chunk *whole = &lane->latest[i].chunk;

		if (whole->unit == part->unit &&
		    (uintptr_t)part->bytes - (uintptr_t)whole->bytes < whole->size)
			return &lane->latest[i];
	}
	return NULL;
}

static void identify(struct cstrace_trace *trace, const struct chunk *chunk,
		     const struct context *context, uint64_t time, struct runner *runner)
{
	struct file *file = file_of(trace);

	for (size_t tried = 0; tried < trace->lanes; tried++) {
		const struct listed_chunk *listed =
			find_listed(&file->lanes[file->busy_lane], chunk);

		if (listed) {
			file->format.identify(file, listed, context, time, runner);
			return;
		}
		file->busy_lane = (file->busy_lane + 1) % trace->lanes;
	}
}

static const char *explain(const struct cstrace_trace *trace, const struct cstrace_branch *gap)
{
	const struct file *file = file_of(trace);

	return file->format.explain ? file->format.explain(file, gap) : NULL;
}

static void free_file(struct cstrace_trace *trace)
{
	struct file *file = file_of(trace);

	if (file->format.free)
		file->format.free(file->state);
	for (size_t i = 0; i < trace->lanes; i++)
		free(file->lanes[i].chunks.items);
	for (size_t i = 0; i < file->programs.count; i++)
		program_release(file->programs.items[i]);
	for (size_t i = 0; i < file->images.count; i++)
		image_release(file->images.items[i]);
	for (size_t i = 0; i < file->contents.count; i++)
		bytes_unmap(file->contents.items[i]);
	space_release(file->given_code);
	free(file->programs.items);
	free(file->images.items);
	free(file->contents.items);
	free(file->lanes);
	free(file->name);
	free(file);
}

int file_new(struct file **result, const char *name)
{
	struct file *file = calloc(1, sizeof *file);

	if (!file)
		return fail_no_memory();
	file->source = (struct source){.next_chunk = next_chunk,
				       .rewind = rewind_lanes,
				       .explain = explain,
				       .free = free_file};
	file->trace.source = &file->source;
	file->name = strdup(name);
	if (!file->name || space_new(&file->given_code, NULL)) {
		free_file(&file->trace);
		return fail_no_memory();
	}
	*result = file;
	return 0;
}

void file_set_format(struct file *file, struct format format, void *state)
{
	file->format = format;
	file->state = state;
	file->source.identify = format.identify ? identify : NULL;
}

int file_set_lanes(struct file *file, size_t count)
{
	if (count > MOST_LANES)
		return fail(EFBIG, "%s has %zu trace buffers, and the limit is %d", file->name,
			    count, MOST_LANES);
	file->lanes = calloc(count, sizeof *file->lanes);
	if (!file->lanes)
		return fail_no_memory();
	file->trace.lanes = count;
	return 0;
}

int file_list(struct file *file, size_t lane, struct listed_chunk listed)
{
	if (file->chunks_held == MOST_CHUNKS_HELD)
		return fail(EFBIG,
			    "merging the CPUs of %s needs over %d time slices at once; record for "
			    "less time",
			    file->name, MOST_CHUNKS_HELD);
	file->chunks_held++;
	file->bytes_listed += listed.chunk.size;
	return APPEND(file->lanes[lane].chunks, listed);
}

int file_keep_bytes(struct file *file, struct bytes bytes)
{
	int error = APPEND(file->contents, bytes);

	if (error)
		bytes_unmap(bytes);
	return error;
}

int file_keep_image(struct file *file, struct image *image)
{
	int error = APPEND(file->images, image);

	if (error)
		image_release(image);
	return error;
}

int file_keep_spool(struct file *file, struct spool *spool, struct bytes *bytes)
{
	return spool_map(spool, bytes) ?: file_keep_bytes(file, *bytes);
}

int file_count_mappings(struct file *file, size_t count)
{
	file->mappings_made += count;
	if (file->mappings_made > MOST_MAPPINGS)
		return fail(EFBIG,
			    "the address spaces of %s need over %d mappings in all; trace fewer "
			    "processes, or for less time",
			    file->name, MOST_MAPPINGS);
	return 0;
}

int file_new_space(struct file *file, struct space **space, const struct space *original)
{
	size_t count = 0;

	if (original)
		space_mappings(original, &count);
	return file_count_mappings(file, count + 1) ?: space_new(space, original);
}

int file_map(struct file *file, struct space *space, struct mapping mapping)
{
	if (mapping.range.end <= mapping.range.start)
		return 0;
	return file_count_mappings(file, 1) ?: space_map(space, mapping);
}

int file_map_all(struct file *file, struct space *space, const struct space *mappings)
{
	size_t count;
	const struct mapping *mapping = space_mappings(mappings, &count);
	int error = 0;

	for (size_t i = 0; i < count && !error; i++)
		error = file_map(file, space, mapping[i]);
	return error;
}

int file_new_program(struct file *file, struct space *space, const struct filter *filter,
		     struct program **program)
{
	int error = RESERVE(file->programs.items, file->programs.capacity, file->programs.count + 1)
			    ?: file_map_all(file, space, file->given_code)
			    ?: program_new(program, space, filter);

	return error ?: APPEND(file->programs, *program);
}

double cstrace_progress(const struct cstrace_trace *trace)
{
	return trace->source->next_chunk == next_chunk ? file_of(trace)->progress : 0;
}
