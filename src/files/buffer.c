/* Divides a sink's contents among the trace sources that wrote them. */
#include "files/buffer.h"

#include "base/error.h"

static int list_writer(struct file *file, struct bytes bytes, bool formatted,
		       const struct writer *writer)
{
	if (!writer->unit)
		return 0;
	if (unit_check(writer->unit))
		return fail(ENOTSUP, "%s: %s", file->name, cstrace_error());

	/* Sinks are circular, and nothing says whether this one went round. */
	struct chunk chunk = {.bytes = bytes.data,
			      .size = bytes.size,
			      .unit = writer->unit,
			      .runner.program = writer->program,
			      .cpu = writer->cpu,
			      .formatted = formatted,
			      .wrapped = true};

	return file_list(file, 0, (struct listed_chunk){chunk, .origin = writer->origin});
}

static int list_formatted(struct file *file, struct bytes bytes, const struct writer *writers,
			  size_t count)
{
	id_set unknown = sources_in(frames_census(bytes.data, bytes.size));
	size_t nameless = 0;
	bool any_bytes = false;
	int error = 0;

	for (size_t i = 0; i < count && !error; i++) {
		int id = writers[i].trace_id;

		if (id < 0) {
			nameless++;
		} else if (unknown & only_id(id)) {
			error = list_writer(file, bytes, true, &writers[i]);
			unknown &= ~only_id(id);
			any_bytes = true;
		}
	}
	for (id_set left = count_ids(unknown) > nameless ? unknown : 0; left && !error;)
		error = file_list(file, 0,
				  loss_chunk(CSTRACE_GAP_UNKNOWN_ID, take_lowest_id(&left)));
	if (!error && !any_bytes && !unknown)
		error = file_list(file, 0, loss_chunk(CSTRACE_GAP_NO_SYNC, bytes.size));
	return error;
}

int list_buffer(struct file *file, struct bytes bytes, bool formatted, const struct writer *writers,
		size_t count)
{
	if (!bytes.size)
		return 0;
	if (formatted)
		return list_formatted(file, bytes, writers, count);
	if (count != 1)
		return fail(EBADMSG,
			    "%s: unformatted trace must come from one trace source, "
			    "and %zu are given",
			    file->name, count);
	return list_writer(file, bytes, false, writers);
}
