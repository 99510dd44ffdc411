/* Saves a trace in one pass over its chunks. */
#include "base/error.h"
#include "files/saver.h"

#include <cstrace/file.h>
#include <sys/stat.h>

enum {
	BATCH_SIZE = 256
};

static struct saver *saver_of(struct cstrace_trace *shadow)
{
	return CONTAINER_OF(shadow, struct saver, shadow);
}

static int save_runner(struct saver *saver, struct runner runner, struct saved_runner *saved)
{
	int program = number_of(&saver->programs, runner.program);

	*saved = (struct saved_runner){program, runner.pid, runner.tid};
	return program >= 0 && perf_note_runner(saver, *saved) ? 0 : -ENOMEM;
}

static int note_cause(struct saver *saver, enum cstrace_gap cause, uint64_t value)
{
	if (!cause || saver->causes.count == MOST_CAUSES)
		return 0;
	return table_get(&saver->causes, &(struct saved_cause){cause, (uint32_t)value}) ? 0
											: -ENOMEM;
}

static int save_chunk(struct saver *saver, size_t lane_number, const struct chunk *chunk)
{
	struct saver_lane *lane = &saver->lanes[lane_number];
	int unit = number_of(&saver->units, chunk->unit);
	struct saved_chunk saved = {.loss_value = chunk->loss_value,
				    .lane = lane_number,
				    .unit = unit,
				    .cpu = chunk->cpu,
				    .continues = chunk->continues && !chunk->lost_before &&
						 !lane->chunk.lost_after &&
						 chunk->unit == lane->chunk.unit,
				    .wrapped = chunk->wrapped,
				    .lost_before = chunk->lost_before,
				    .lost_after = chunk->lost_after};

	lane->previous_chunk = lane->chunk;
	lane->previous_number = lane->chunk_number;
	lane->chunk = *chunk;
	lane->chunk_number = saver->chunks++;
	lane->contexts.count = 0;

	int error = MIN(unit, 0) ?: save_runner(saver, chunk->runner, &saved.runner);

	if (!error)
		error = note_cause(saver, chunk->lost_before, chunk->loss_value)
				?: note_cause(saver, chunk->lost_after, chunk->loss_value);
	if (!error)
		error = perf_add_chunk(saver, lane, &saved);
	return error
		       ?: write_entry(saver->entries, SAVED_CHUNK, &saved, sizeof saved, NULL,
				      (struct bytes){0});
}

/* Like the source's next_chunk. A stream that has not ended is saved as far as it was fed. */
static int save_next_chunk(struct saver *saver, size_t lane, struct chunk *chunk)
{
	int result =
		saver->was_cut ? 0 : saver->trace->source->next_chunk(saver->trace, lane, chunk);

	if (result == -EAGAIN) {
		*chunk = (struct chunk){.cpu = -1, .lost_before = CSTRACE_GAP_CUT_SHORT};
		saver->was_cut = true;
	} else if (result <= 0) {
		return result;
	}
	return save_chunk(saver, lane, chunk) ?: 1;
}

static size_t watch_code(void *context, uint64_t address, void *buffer, size_t size)
{
	struct saver *saver = context;
	struct image *image = NULL;

	size = space_read(program_space(saver->watched), address, buffer, size);
	if (size && !saver->error)
		saver->error =
			image_copy(&image, buffer, size, "[memory]")
				?: space_map(saver->code_read,
					     (struct mapping){{address, address + size}, image, 0});
	image_release(image);
	return size;
}

static int watch_program(struct saver *saver, struct program *program)
{
	struct space *space;
	int error = space_new(&saver->code_read, NULL) ?: space_new(&space, program_space(program));

	if (error)
		return error;
	saver->watched = program;
	space_set_reader(space, watch_code, saver);
	error = program_new(&saver->watcher, space, program_filter(program));
	space_release(space);
	return error;
}

static int shadow_next_chunk(struct cstrace_trace *shadow, size_t lane, struct chunk *chunk)
{
	struct saver *saver = saver_of(shadow);
	int result = 1;

	if (!lane && saver->has_first_chunk) {
		*chunk = saver->lanes->chunk;
		saver->has_first_chunk = false;
	} else {
		result = save_next_chunk(saver, lane, chunk);
	}
	if (result > 0 && saver->watched && chunk->runner.program == saver->watched)
		chunk->runner.program = saver->watcher;
	return saver->error ?: result;
}

static int save_context(struct saver *saver, struct saver_lane *lane, struct saved_context context)
{
	size_t i = 0;

	while (i < lane->contexts.count &&
	       memcmp(&lane->contexts.items[i].key, &context.key, sizeof context.key) != 0)
		i++;
	if (i == lane->contexts.count) {
		if (APPEND(lane->contexts, context))
			return -ENOMEM;
	} else if (!memcmp(&lane->contexts.items[i].runner, &context.runner,
			   sizeof context.runner)) {
		return 0;
	}
	lane->contexts.items[i] = context;
	return write_entry(saver->entries, SAVED_CONTEXT, &context, sizeof context, NULL,
			   (struct bytes){0});
}

static bool is_same_chunk(const struct chunk *one, const struct chunk *other)
{
	return one->bytes == other->bytes && one->unit == other->unit;
}

static void shadow_identify(struct cstrace_trace *shadow, const struct chunk *chunk,
			    const struct context *context, uint64_t time, struct runner *runner)
{
	struct saver *saver = saver_of(shadow);

	saver->trace->source->identify(saver->trace, chunk, context, time, runner);
	for (struct saver_lane *lane = saver->lanes; lane < saver->lanes + shadow->lanes; lane++) {
		bool is_latest = is_same_chunk(&lane->chunk, chunk);
		struct saved_context saved = {
			context_key(is_latest ? lane->chunk_number : lane->previous_number,
				    context),
			.time = time};

		if ((is_latest || is_same_chunk(&lane->previous_chunk, chunk)) && !saver->error)
			saver->error = save_runner(saver, *runner, &saved.runner)
					       ?: save_context(saver, lane, saved);
	}
}

static void shadow_free(struct cstrace_trace *shadow)
{
	(void)shadow;
}

/* Only decoding tells which contexts a trace holds, and which code a callback is asked for. */
static int save_by_decoding(struct saver *saver)
{
	struct cstrace_branch batch[BATCH_SIZE];
	ssize_t count;

	saver->shadow_source =
		(struct source){.next_chunk = shadow_next_chunk,
				.identify = saver->trace->source->identify ? shadow_identify : NULL,
				.free = shadow_free};
	saver->shadow = (struct cstrace_trace){.source = &saver->shadow_source,
					       .lanes = saver->trace->lanes};
	do
		count = cstrace_read(&saver->shadow, batch, BATCH_SIZE);
	while (count > 0);
	cstrace_trace_free(&saver->shadow);
	return saver->error ?: (int)count;
}

static int save_chunks(struct saver *saver)
{
	struct chunk chunk;
	int result = save_next_chunk(saver, 0, &chunk);
	struct program *program = result > 0 ? chunk.runner.program : NULL;

	saver->has_first_chunk = result > 0;
	if (program && space_has_reader(program_space(program)))
		return watch_program(saver, program) ?: save_by_decoding(saver);
	if (result >= 0 && saver->trace->source->identify)
		return save_by_decoding(saver);
	for (size_t lane = 0; lane < saver->trace->lanes && result >= 0; lane += !result)
		result = save_next_chunk(saver, lane, &chunk);
	return result;
}

static void free_saver(struct saver *saver)
{
	for (size_t i = 0; saver->lanes && i < saver->trace->lanes; i++)
		free(saver->lanes[i].contexts.items);
	free(saver->lanes);
	spool_close(saver->out);
	spool_close(saver->index);
	spool_close(saver->entries);
	table_clear(&saver->units);
	table_clear(&saver->programs);
	table_clear(&saver->images);
	table_clear(&saver->threads);
	table_clear(&saver->tenancies);
	table_clear(&saver->causes);
	program_release(saver->watcher);
	space_release(saver->code_read);
}

static int open_spools(struct saver *saver, const char *path)
{
	int error = spool_open_beside(&saver->out, path) ?: spool_open_beside(&saver->index, path);

	return error ?: spool_open_beside(&saver->entries, path);
}

static int save(struct saver *saver, const char *path)
{
	saver->lanes = calloc(saver->trace->lanes, sizeof *saver->lanes);
	if (!saver->lanes)
		return fail_no_memory();

	int error = open_spools(saver, path) ?: cstrace_rewind(saver->trace);

	if (error)
		return error;
	error = perf_begin(saver) ?: save_chunks(saver);
	if (!error)
		error = note_cause(saver, CSTRACE_GAP_CUT_SHORT, 0) ?: number_images(saver);
	return error ?: perf_end(saver) ?: spool_commit(saver->out, path);
}

int cstrace_save(struct cstrace_trace *trace, const char *path)
{
	struct saver saver = {
		.trace = trace,
		.units = TABLE_OF(struct numbered),
		.programs = TABLE_OF(struct numbered),
		.images = TABLE_OF(struct numbered),
		.threads = TABLE_OF(struct saver_thread),
		.tenancies = TABLE_OF(struct tenancy),
		.causes = TABLE_OF(struct saver_cause),
	};
	struct stat status;

	if (!trace)
		return fail(EINVAL,
			    "there is no trace to save; check the call that should make it");
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return fail(EINVAL, "cannot save a trace to %s, which is not a regular file", path);

	/* Write through a symbolic link, as other tools do. */
	char *target = realpath(path, NULL);
	int error = save(&saver, target ?: path);
	char cause[PATH_MAX];

	snprintf(cause, sizeof cause, "%s", cstrace_error());
	free(target);
	free_saver(&saver);

	/* A trace that keeps no bytes stays at its end. */
	cstrace_rewind(trace);
	set_error("%s", cause);
	return error;
}
