/* The cache of blocks when it is full, and when threads share a program.
 *
 *	test_decode_cache [SEEDS [FIRST_SEED [TEST_PATTERN]]] */
#include "decode/cache.h"
#include "decode/tally.h"
#include "synthetic/packets.h"
#include "trial.h"

#include <cstrace/coverage.h>
#include <pthread.h>
#include <stdlib.h>

enum {
	CALLEE = 0x1000, /* one return, with the calls after it */
	FIRST_CALL = CALLEE + 4,
	CALLS = MOST_BLOCKS + 1000,
	RUNS = TALLY_RUNS + 1000,
	LAPS = 8,
	MAP_SIZE = 1 << 22,
	THREADS = 3,
	READINGS = 3,
};

static const struct delivery whole = {.batch_size = 4096};

static void start_trace_at(struct packet_writer *writer, struct sample *sample,
			   const struct features *features, uint64_t address)
{
	packet_writer_start(writer, &sample_add_recording(sample)->bytes, features, NULL);
	put_alignment_sync(writer);
	etm4_put_trace_info(writer, 0);
	etm4_put_address_with_context(writer, (struct spot){.address = address},
				      &(struct core_state){0});
}

/* The return stack predicts each return, so that it too must outlive the emptying. */
static struct sample make_many_calls(void)
{
	struct features features = {.protocol = CSTRACE_ETMV4, .return_stack = true};
	struct sample sample = {.unit = unit_with(&features)};
	const struct form *call = form_named(SET_A64, "bl");
	struct code_segment code = {.address = CALLEE};
	struct packet_writer writer;

	start_trace_at(&writer, &sample, &features, FIRST_CALL);
	assemble(&code.bytes, form_named(SET_A64, "ret"), CALLEE, 0);
	for (uint64_t i = 0; i < CALLS; i++) {
		assemble(&code.bytes, call, FIRST_CALL + 4 * i, CALLEE);
		put_atoms(&writer, "EE");
	}
	etm4_put_address(&writer, (struct spot){.address = FIRST_CALL + 4 * CALLS});
	MUST_APPEND(sample.code, code);
	return sample;
}

static void a_full_cache_loses_no_record(void **state)
{
	struct sample sample = make_many_calls();
	record_list records = {0};

	(void)state;
	assert_int_equal(decode_sample(&sample, &(struct request){0}, &whole, &records), 0);
	assert_int_equal(records.count, 1 + 2 * CALLS + 1);
	for (uint64_t i = 0; i < CALLS; i++) {
		uint64_t site = FIRST_CALL + 4 * i;
		struct cstrace_branch call = {site, CALLEE, 1, CSTRACE_CALL, true, 4};
		struct cstrace_branch back = {CALLEE, site + 4, 1, CSTRACE_RETURN, true, 4};

		assert_true(same_record(&records.items[1 + 2 * i], &call));
		assert_true(same_record(&records.items[2 + 2 * i], &back));
	}
	free(records.items);
	sample_free(&sample);
}

/* Each return leads to the next, and so is a run of its own. */
static struct sample make_many_runs(void)
{
	struct features features = {.protocol = CSTRACE_ETMV4};
	struct sample sample = {.unit = unit_with(&features)};
	struct code_segment code = {.address = CALLEE};
	struct packet_writer writer;

	start_trace_at(&writer, &sample, &features, CALLEE);
	for (uint64_t i = 0; i < RUNS; i++)
		assemble(&code.bytes, form_named(SET_A64, "ret"), CALLEE + 4 * i, 0);
	/* Laps of part of the code leave hits in runs that later laps would replace. */
	for (uint64_t lap = 0; lap < LAPS; lap++) {
		uint64_t length = lap % 2 ? RUNS : RUNS / 2;

		for (uint64_t i = 1; i <= length; i++) {
			put_atoms(&writer, "E");
			etm4_put_address(&writer,
					 (struct spot){.address = CALLEE + 4 * (i % length)});
		}
	}
	MUST_APPEND(sample.code, code);
	return sample;
}

static void a_full_tally_loses_no_hit(void **state)
{
	struct sample sample = make_many_runs();
	struct cstrace_trace *trace = open_sample_source(&sample, &(struct request){0}, &whole);
	uint8_t *map = calloc(MAP_SIZE, 1);
	uint64_t hits = 0;

	(void)state;
	assert_int_equal(cstrace_coverage(trace, map, MAP_SIZE), 0);
	for (size_t i = 0; i < MAP_SIZE; i++)
		hits += map[i];
	assert_int_equal(hits, LAPS / 2 * (RUNS + RUNS / 2));
	free(map);
	cstrace_trace_free(trace);
	sample_free(&sample);
}

struct worker {
	pthread_t thread;
	const struct trial *trial;
	struct cstrace_trace *trace;
	unsigned right_readings;
};

/* Each reading borrows a cache, perhaps one that another thread has filled. */
static void *read_repeatedly(void *argument)
{
	struct worker *worker = argument;

	for (int i = 0; i < READINGS; i++) {
		record_list records = {0};

		worker->right_readings +=
			!cstrace_rewind(worker->trace) &&
			!read_records(worker->trace, &whole, &records) &&
			first_difference(&records, &worker->trial->expected) == SIZE_MAX;
		free(records.items);
	}
	cstrace_trace_free(worker->trace);
	return NULL;
}

/* Each thread has its own encoding of the run, so units with different features share caches. */
static void threads_share_a_program(struct trial *trial)
{
	struct worker workers[THREADS];
	struct generated traces[THREADS];

	run_program(trial);
	if (once_in(&trial->dice, 2))
		choose_filter(trial);
	encode(trial);
	for (size_t i = 0; i < THREADS; i++) {
		struct encoding encoding = any_encoding(trial->machine, &trial->dice);

		generate(&traces[i], &trial->toy, &encoding);
		workers[i] = (struct worker){
			.trial = trial,
			.trace = open_sample_source(&traces[i].sample, &trial->request, &whole)};
		if (i)
			sample_source_use_program(workers[i].trace,
						  sample_source_program(workers[0].trace));
	}
	for (size_t i = 0; i < THREADS; i++)
		assert_int_equal(
			pthread_create(&workers[i].thread, NULL, read_repeatedly, &workers[i]), 0);
	for (size_t i = 0; i < THREADS; i++) {
		pthread_join(workers[i].thread, NULL);
		generated_free(&traces[i]);
	}
	for (size_t i = 0; i < THREADS; i++)
		if (workers[i].right_readings != READINGS)
			FAIL_TRIAL(trial, "thread %zu read wrong records", i);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_cache_loses_no_record),
		cmocka_unit_test(a_full_tally_loses_no_hit),
		PROPERTY(threads_share_a_program),
	};

	read_trial_arguments(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
