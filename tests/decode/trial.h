/* Runs a property once for each seed, on a random program under a random encoding. */
#ifndef TESTS_DECODE_TRIAL_H
#define TESTS_DECODE_TRIAL_H

#include "common/assertions.h"
#include "decoding.h"
#include "synthetic/chance.h"

#include <inttypes.h>

/* One seed's program, encoding and results. Properties fill in what they need. */
struct trial {
	uint64_t seed;
	const struct machine *machine;
	struct dice dice;
	struct toy_options toy_options;
	struct toy toy;
	struct encoding encoding;
	struct generated trace;
	struct request request;
	struct delivery delivery;
	record_list expected, actual;
};

typedef void property(struct trial *trial);

void check_property(void **state);

#define PROPERTY(check)                                                                            \
	((struct CMUnitTest){#check, check_property, .initial_state = (void *)(check)})

#define FAIL_TRIAL(trial, format, ...)                                                             \
	fail_msg("seed %" PRIu64 " (%s): " format, (trial)->seed, (trial)->machine->name,          \
		 __VA_ARGS__)

/* [SEEDS [FIRST_SEED [TEST_PATTERN]]] */
void read_trial_arguments(int argc, char **argv);

/* The steps of a trial, in order. Those that choose filters are optional. */
void run_program(struct trial *trial);
void choose_filter(struct trial *trial);
void choose_hardware_filter(struct trial *trial);
void encode(struct trial *trial);
void decode(struct trial *trial);
void compare(const struct trial *trial);

void fail_at_record(const struct trial *trial, size_t index);

#endif
