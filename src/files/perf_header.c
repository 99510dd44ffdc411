/* The outline of a perf.data file: its header, events, features and run of records. */
#include "base/error.h"
#include "files/perf_recording.h"

#include <inttypes.h>

enum {
	MOST_EVENT_IDS = 4000000,
	SAMPLE_ID_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			   PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

int add_event(struct perf_recording *recording, struct bytes attr_bytes, struct bytes ids)
{
	struct perf_event_attr attr;

	bytes_read(attr_bytes, 0, &attr, sizeof attr);

	uint64_t sample_type = attr.sample_id_all ? attr.sample_type & SAMPLE_ID_FIELDS : 0;
	int error = 0;

	if (!recording->events++)
		recording->first_sample_type = sample_type;
	recording->timed |= (sample_type & PERF_SAMPLE_TIME) != 0;
	recording->traces_kernel |= attr.type >= PERF_TYPE_MAX && !attr.exclude_kernel;
	if (recording->event_ids.count + ids.size / sizeof(uint64_t) > MOST_EVENT_IDS)
		return fail(EFBIG, "the limit is %d event IDs", MOST_EVENT_IDS);

	/* An ID that is not listed stands for the first event. */
	for (size_t at = 0; at < ids.size && !error && sample_type != recording->first_sample_type;
	     at += sizeof(uint64_t))
		error = APPEND(recording->event_ids,
			       (struct event_id){bytes_word(ids, at), sample_type});
	return error;
}

static int read_events(struct perf_recording *recording, const struct perf_header *header)
{
	struct bytes contents = recording->contents;
	struct perf_section ids;
	int error = 0;

	recording->record_offset = header->attrs.offset;
	if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof ids ||
	    header->attrs.size < header->attr_size ||
	    !bytes_hold(contents, header->attrs.offset, header->attrs.size))
		return fail(EBADMSG, "the list of events is missing");
	for (size_t i = 0; i < header->attrs.size / header->attr_size && !error; i++) {
		struct bytes entry = bytes_part(
			contents, header->attrs.offset + i * header->attr_size, header->attr_size);

		bytes_read(entry, entry.size - sizeof ids, &ids, sizeof ids);
		if (!bytes_hold(contents, ids.offset, ids.size))
			return fail(EBADMSG, "an event's IDs lie outside the file");
		error = add_event(recording, bytes_part(entry, 0, entry.size - sizeof ids),
				  bytes_part(contents, ids.offset, ids.size));
	}
	return error;
}

bool find_feature(struct bytes contents, unsigned feature, struct bytes *section)
{
	struct perf_header header;
	struct perf_section place;
	size_t earlier = 0;

	*section = (struct bytes){0};
	bytes_read(contents, 0, &header, sizeof header);
	if (header.size < sizeof header || !header.data.size ||
	    !(header.features[feature / 64] >> feature % 64 & 1))
		return true;
	for (unsigned other = 0; other < feature; other++)
		earlier += header.features[other / 64] >> other % 64 & 1;

	struct bytes table = bytes_from(bytes_from(contents, header.data.offset), header.data.size);

	if (!bytes_read(table, earlier * sizeof place, &place, sizeof place) ||
	    !bytes_hold(contents, place.offset, place.size))
		return false;
	*section = bytes_part(contents, place.offset, place.size);
	return true;
}

static int read_features(struct perf_recording *recording)
{
	struct perf_event_header header;
	struct bytes section;
	int error = 0;

	find_feature(recording->contents, FEATURE_BUILD_ID, &section);
	for (; section.size && !error; section = bytes_from(section, header.size)) {
		recording->record_offset = section.data - recording->contents.data;
		if (!bytes_read(section, 0, &header, sizeof header) || header.size < sizeof header)
			return fail(EBADMSG, "the list of build IDs is malformed");
		error = read_build_id(
			recording, header,
			bytes_part(section, sizeof header, header.size - sizeof header));
	}
	for (unsigned feature = 0; feature < FEATURE_BITS && !error; feature++) {
		recording->record_offset = recording->contents.size;
		if (!find_feature(recording->contents, feature, &section))
			return fail(EBADMSG, "the file is cut short after its records");
		if (section.size)
			read_feature(recording, feature, section);
	}
	return error;
}

/* Reads the record at the start of `*rest`, with any bytes that follow it, and moves past them. */
static int read_next(struct perf_recording *recording, struct bytes *rest)
{
	struct perf_event_header header;
	bool whole = bytes_read(*rest, 0, &header, sizeof header);
	uint64_t size = header.size, following = 0;

	if (header.type >= FIRST_SIMPLEPERF_RECORD)
		size |= (uint64_t)header.misc << 16;
	if (whole && size < sizeof header)
		return fail(EBADMSG, "a record's size is %" PRIu64, size);
	if (!whole || size > rest->size)
		return fail(EBADMSG, "the data end in the middle of a record");

	struct bytes body = bytes_part(*rest, sizeof header, size - sizeof header);
	struct perf_auxtrace auxtrace;
	int error = 0;

	*rest = bytes_from(*rest, size);
	if (header.type == RECORD_AUXTRACE) {
		if (!bytes_read(body, 0, &auxtrace, sizeof auxtrace))
			return fail(EBADMSG, "an AUXTRACE record is too short");
		following = auxtrace.size;
		error = add_piece(recording, auxtrace, bytes_part(*rest, 0, following));
	} else if (header.type == RECORD_TRACING_DATA) {
		following = (uint32_t)bytes_word(body, 0);
	} else if (header.type == RECORD_COMPRESSED) {
		error = inflate_records(recording, body);
	} else if (header.type == RECORD_COMPRESSED2) {
		error = inflate_records(recording,
					bytes_part(body, sizeof(uint64_t), bytes_word(body, 0)));
	} else {
		error = read_record(recording, header, body);
	}
	if (!error && following > rest->size)
		return fail(EBADMSG, "a record has %" PRIu64 " bytes of data, and %zu are left",
			    following, rest->size);
	*rest = bytes_from(*rest, following);
	return error;
}

static int read_data(struct perf_recording *recording, uint64_t offset, uint64_t size)
{
	struct bytes data = bytes_part(recording->contents, offset, size), rest = data;
	int error = 0;

	while (!error) {
		recording->record_offset =
			MIN(offset, recording->contents.size) + data.size - rest.size;
		if (!rest.size)
			break;
		error = read_next(recording, &rest);
	}
	if (!error && recording->inflater && !inflater_is_drained(recording->inflater))
		return fail(EBADMSG, "the compressed data end in the middle of a record");
	return error;
}

static int read_seekable(struct perf_recording *recording, const struct perf_header *header)
{
	int error = read_events(recording, header)
			    ?: read_data(recording, header->data.offset,
					 header->data.size ?: UINT64_MAX);

	if (error && error != -EBADMSG)
		return error;
	if (!error && !header->data.size)
		return fail(EBADMSG, "perf did not finish the file");
	if (!error && !bytes_hold(recording->contents, header->data.offset, header->data.size))
		return fail(EBADMSG, "the file is cut short");
	if (!error)
		return read_features(recording);

	/* Build IDs still guard what came before the damage. */
	uint64_t offset = recording->record_offset;

	recording->damage = strdup(cstrace_error());
	if (!recording->damage || read_features(recording) == -ENOMEM)
		return fail_no_memory();
	recording->record_offset = offset;
	return fail(EBADMSG, "%s", recording->damage);
}

int read_recording(struct perf_recording *recording)
{
	const char *name = recording->file->name;
	struct perf_header header;
	bool whole = bytes_read(recording->contents, 0, &header, sizeof header);
	int error;

	if (bytes_start_with(recording->contents, PERF_MAGIC_SWAPPED))
		return fail(ENOTSUP,
			    "%s was recorded on a big-endian machine, which is not supported",
			    name);
	if (!bytes_start_with(recording->contents, PERF_MAGIC))
		return fail(EBADMSG,
			    "%s: offset 0: this is not a perf.data file. For a snapshot, name its "
			    "folder; for a raw dump, give the registers with --unit or --sysfs",
			    name);
	if (header.size == PIPE_HEADER_SIZE)
		error = read_data(recording, PIPE_HEADER_SIZE, UINT64_MAX);
	else if (whole && header.size >= sizeof header)
		error = read_seekable(recording, &header);
	else
		error = fail(EBADMSG, "the header is incomplete");
	if (!error)
		return 0;

	set_error("%s: offset %#" PRIx64 ": %s", name, recording->record_offset, cstrace_error());
	if (error != -EBADMSG || !recording->pieces.count || !recording->cpus.count)
		return error;
	free(recording->damage);
	recording->damage = strdup(cstrace_error());
	return recording->damage ? 0 : fail_no_memory();
}
