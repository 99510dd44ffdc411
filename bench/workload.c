#include "workload.h"

#include "decode/opencsd.h"

#include <cstrace.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

void workload_from_trace(struct workload *workload, struct cstrace_trace *trace)
{
	*workload = (struct workload){.trace = trace};
	copy_chunks(&workload->chunks, trace);
	check(cstrace_rewind(trace));
}

void workload_generate(struct workload *workload, const struct features *features)
{
	struct toy toy;
	struct generated generated;
	struct cstrace_trace *trace;

	toy_make(&toy, &(struct toy_options){.seed = 1, .functions = 500, .instructions = 4000000});
	generate(&generated, &toy,
		 &(struct encoding){.features = *features, .formatted = true, .sync_period = 4096});

	const struct sample *sample = &generated.sample;
	const byte_list *bytes = &sample->recordings.items[0].bytes;
	struct cstrace_stream_options options = {.size = sizeof options,
						 .unit = sample->unit,
						 .formatted = true,
						 .keep_bytes = true};

	check(cstrace_stream_open(&trace, &options));
	for (size_t i = 0; i < sample->code.count; i++) {
		const struct code_segment *code = &sample->code.items[i];

		check(cstrace_stream_add_code(trace, code->address, code->bytes.items,
					      code->bytes.count));
	}
	check(cstrace_stream_feed(trace, bytes->items, bytes->count));
	check(cstrace_stream_end(trace));
	generated_free(&generated);
	toy_free(&toy);
	workload_from_trace(workload, trace);
}

void workload_free(struct workload *workload)
{
	free_chunks(&workload->chunks);
	cstrace_trace_free(workload->trace);
}

struct peer_decoder {
	struct cstrace_unit unit;
	struct opencsd *opencsd;
};

struct peer {
	LIST(struct peer_decoder) decoders;
	const struct space *space;
	uint64_t instructions;
};

static size_t read_code(void *context, uint64_t address, void *buffer, size_t size)
{
	return space_read(((struct peer *)context)->space, address, buffer, size);
}

static void count_range(void *context, const struct opencsd_range *range)
{
	((struct peer *)context)->instructions += range->instructions;
}

struct peer *peer_open(void)
{
	return allocate(sizeof(struct peer));
}

static struct opencsd *decoder_for(struct peer *peer, const struct chunk *chunk)
{
	for (size_t i = 0; i < peer->decoders.count; i++)
		if (!memcmp(&peer->decoders.items[i].unit, chunk->unit, sizeof *chunk->unit))
			return peer->decoders.items[i].opencsd;

	struct peer_decoder decoder = {
		*chunk->unit,
		opencsd_open(&(struct opencsd_options){chunk->unit, chunk->formatted, read_code,
						       peer, count_range, peer}),
	};

	if (!decoder.opencsd)
		errx(1, "OpenCSD refuses trace ID %#x", chunk->unit->trace_id);
	MUST_APPEND(peer->decoders, decoder);
	return decoder.opencsd;
}

uint64_t peer_decode(struct peer *peer, const struct chunk *chunks, size_t count)
{
	peer->instructions = 0;
	for (const struct chunk *chunk = chunks; chunk < chunks + count; chunk++) {
		peer->space = program_space(chunk->runner.program);
		opencsd_decode(decoder_for(peer, chunk), chunk->bytes, chunk->size);
	}
	return peer->instructions;
}

void peer_close(struct peer *peer)
{
	for (size_t i = 0; i < peer->decoders.count; i++)
		opencsd_close(peer->decoders.items[i].opencsd);
	free(peer->decoders.items);
	free(peer);
}
