/* Opens a cs_etm event on the calling thread, and copies out what it gathered. */
#include "capture.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sequences.h"
#include "truth.h"

#define RECORDS_SIZE (33 * PAGE_BYTES)
#define TRACE_SIZE (256 * PAGE_BYTES)

struct aux_record {
	struct perf_event_header header;
	uint64_t offset, size, flags;
	uint32_t cpu;
};

uint32_t read_number(const char *path_format, ...)
{
	char path[256], line[32];
	va_list arguments;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	FILE *file = fopen(path, "r");

	assert_non_null(file);
	assert_non_null(fgets(line, sizeof(line), file));
	fclose(file);
	return strtoul(line, NULL, 0);
}

static int open_event(const struct request *request)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = read_number(PMU "type"),
		.config = request->options,
		.config2 = request->sink ? read_number(PMU "sinks/%s", request->sink) : 0,
		.sample_type = PERF_SAMPLE_CPU,
		.sample_id_all = 1,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int event = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);

	assert_true(event >= 0);
	if (request->filter)
		assert_int_equal(ioctl(event, PERF_EVENT_IOC_SET_FILTER, request->filter), 0);
	return event;
}

static void *map(int event, size_t size, off_t offset)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, event, offset);

	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

static const struct capture *gather(const struct perf_event_mmap_page *page, const uint8_t *trace)
{
	static struct capture capture;
	static uint8_t copy[TRACE_SIZE];
	const struct aux_record *record;

	capture.count = 0;
	capture.truncated = false;
	memcpy(copy, trace, page->aux_head);
	for (uint64_t at = 0; at < page->data_head; at += record->header.size) {
		record = (const void *)((const char *)page + page->data_offset + at);
		if (record->header.type != PERF_RECORD_AUX)
			continue;
		assert_true(capture.count < MOST_CHUNKS);
		capture.truncated |= record->flags & PERF_AUX_FLAG_TRUNCATED;
		if (record->size)
			capture.chunks[capture.count++] =
				(struct chunk){copy + record->offset, record->size, record->cpu};
	}
	return &capture;
}

const struct capture *capture_call(const struct request *request)
{
	int event = open_event(request);
	struct perf_event_mmap_page *page = map(event, RECORDS_SIZE, 0);

	page->aux_offset = RECORDS_SIZE;
	page->aux_size = TRACE_SIZE;
	uint8_t *trace = map(event, TRACE_SIZE, RECORDS_SIZE);

	ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
	board_truth_start();
	request->function();
	board_truth_stop();
	ioctl(event, PERF_EVENT_IOC_DISABLE, 0);

	const struct capture *capture = gather(page, trace);

	munmap(trace, TRACE_SIZE);
	munmap(page, RECORDS_SIZE);
	close(event);
	return capture;
}
