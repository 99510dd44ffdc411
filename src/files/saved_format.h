/* The feature section in which a saved trace keeps what perf.data has no place for. docs/files.md
 * describes it. Later releases must read it, so nothing here may change: a struct may only grow at
 * its end, and a reader takes what is missing as zero and skips entries that it does not know. */
#ifndef FILES_SAVED_FORMAT_H
#define FILES_SAVED_FORMAT_H

#include "decode/source.h"

#define SAVED_MAGIC "CSTRACE"

enum {
	SAVED_VERSION = 1, /* goes up when an older reader would decode wrongly */
	SAVED_ALIGNMENT = 8,
	MOST_CAUSES = 256,
};

struct saved_header {
	char magic[8];
	uint32_t version;
	uint32_t lanes;
	int32_t marker_tid;
	uint8_t passes_start, passes_end, reserved[2];
};

/* Units, images and programs are numbered from 1 in the order of their entries, and 0 means none.
 * Each comes before any entry that refers to it. */
enum saved_type {
	SAVED_UNIT = 1,	   /* struct cstrace_unit */
	SAVED_IMAGE = 2,   /* then its name, and its bytes or problem */
	SAVED_SYMBOL = 3,  /* of the last image; then its name */
	SAVED_MAPPING = 4, /* of the next program */
	SAVED_PROGRAM = 5, /* then the filter's ranges */
	SAVED_CAUSE = 6,   /* then a sentence */
	SAVED_CHUNK = 7,
	SAVED_CONTEXT = 8,
};

/* The struct for the type follows, then `tail_size` more bytes, then padding. */
struct saved_entry {
	uint32_t type;
	uint32_t struct_size;
	uint64_t tail_size;
};

enum saved_content {
	CONTENT_ELSEWHERE = 0, /* in the file of that name and build ID */
	CONTENT_BYTES = 1,
	CONTENT_PROBLEM = 2,
};

struct saved_image {
	uint8_t content, build_id_size, reserved[2];
	uint8_t build_id[20];
};

struct saved_symbol {
	uint64_t offset, size;
};

struct saved_mapping {
	uint64_t start, end, offset, image;
};

struct saved_program {
	uint64_t stubs_start, stubs_end, start_marker, end_marker;
};

struct saved_cause {
	uint64_t cause, value;
};

struct saved_runner {
	uint32_t program;
	int32_t pid, tid;
};

struct saved_chunk {
	uint64_t offset, size; /* in the file */
	uint64_t loss_value;
	uint32_t lane, unit;
	struct saved_runner runner;
	int32_t cpu;
	uint8_t formatted, continues, wrapped, lost_before, lost_after, reserved[3];
};

struct saved_context_key {
	uint64_t chunk; /* counts from 0 */
	uint32_t context_id, vmid;
	uint8_t has_context_id, has_vmid, secure, exception_level, reserved[4];
};

/* Who runs when the trace gives this context, from `time` on. */
struct saved_context {
	struct saved_context_key key;
	uint64_t time;
	struct saved_runner runner;
	uint32_t reserved;
};

static inline struct saved_context_key context_key(uint64_t chunk, const struct context *context)
{
	return (struct saved_context_key){.chunk = chunk,
					  .context_id = context->context_id,
					  .vmid = context->vmid,
					  .has_context_id = context->has_context_id,
					  .has_vmid = context->has_vmid,
					  .secure = context->secure,
					  .exception_level = context->exception_level};
}

#endif
