/* Long regions are whole, and each loss is told to those whom it touches. */
#include "module/bystander.h"
#include "module/tests.h"

#include "truth.h"

#include <unistd.h>

#define TOO_FAST "faster than it could be taken from the sink"

enum {
	HOPS_PER_KIB = 104
};

/* The ring holds it all, so that only the module has to keep up. */
static void a_region_ten_times_the_buffer_is_whole(void **state)
{
	(void)state;
	use_module("buffer_kb=512");

	uint64_t steps = 10 * sink_count_of("buffer_size") / BYTES_PER_STEP;
	struct cstrace *tracer = open_for_walk(OPTIONS(.buffer_size = 16 * MIB));

	assert_true(is_whole_walk(trace_walk(tracer, 5, steps), steps));
	assert_int_equal(sink_count_of("wraps"), 0);
}

/* Hops until the timer has published something. */
static void hop_until_a_record(struct owner *owner, uint64_t hops)
{
	uint64_t head = ring_head(&owner->ring);

	owner_hop(owner, hops);
	for (volatile uint64_t *now = (void *)&owner->ring.page->aux_head; *now == head;)
		continue;
}

static void the_timer_passes_a_long_run_through_a_small_ring(void **state)
{
	struct owner owner;

	(void)state;
	use_module("buffer_kb=64");
	move_to_cpu(1);
	owner_open(&owner, 0, 64 * KIB, false);
	owner_enable(&owner, true);
	while (owner.hops < 640 * HOPS_PER_KIB) {
		hop_until_a_record(&owner, 14 * HOPS_PER_KIB);
		owner_search(&owner);
	}
	owner_close(&owner);
	assert_true(holds_all_its_own(&owner));
}

static void a_wrap_gives_each_running_owner_a_gap(void **state)
{
	(void)state;
	use_module("buffer_kb=16" NO_TIMER);

	struct cstrace *tracer = open_for_walk(OPTIONS(.buffer_size = 4 * MIB));

	bystander_start();

	struct summary flooder = trace_walk(tracer, 5, MIB / BYTES_PER_STEP);
	struct summary bystander = bystander_finish();

	assert_true(sink_count_of("wraps") > 0);
	assert_gap(flooder, CSTRACE_GAP_BUFFER_FULL, TOO_FAST);
	assert_gap(bystander, CSTRACE_GAP_BUFFER_FULL, TOO_FAST);
	assert_recovered(tracer);
}

static void a_wrap_gives_a_flight_recorder_a_gap(void **state)
{
	(void)state;
	use_module("buffer_kb=16" NO_TIMER);

	struct cstrace *tracer =
		open_for_walk(OPTIONS(.flags = CSTRACE_FLIGHT_RECORDER, .buffer_size = 4 * MIB));

	assert_gap(trace_walk(tracer, 5, MIB / BYTES_PER_STEP), CSTRACE_GAP_BUFFER_FULL, TOO_FAST);
	assert_true(sink_count_of("wraps") > 0);
}

static void a_full_ring_is_its_owners_loss_alone(void **state)
{
	struct owner owner;

	(void)state;
	use_module("");
	bystander_start();
	owner_open(&owner, 0, 16 * KIB, false);
	owner_enable(&owner, true);
	owner_hop(&owner, 64 * HOPS_PER_KIB);
	owner_enable(&owner, false);
	/* With no room, a start fails. */
	owner_enable(&owner, true);
	owner_close(&owner);

	assert_true(is_whole_walk(bystander_finish(), BYSTANDER_STEPS));
	assert_true(holds_only_its_own(&owner));
	assert_int_equal(owner.found.barriers, 1);
	assert_int_equal(owner.found.partial, 1);
	assert_true(owner.found.truncated >= 2);
}

static void an_overwriting_ring_keeps_the_newest_bytes(void **state)
{
	struct owner owner;

	(void)state;
	use_module("");
	owner_open(&owner, 0, 16 * KIB, true);
	owner_enable(&owner, true);
	owner_hop(&owner, 64 * HOPS_PER_KIB);
	owner_enable(&owner, false);

	uint64_t head = ring_head(&owner.ring);

	owner_close(&owner);
	assert_true(head > 64 * KIB);
	assert_true(owner.found.own > 12 * HOPS_PER_KIB);
	assert_int_equal(owner.found.partial + owner.found.truncated + owner.found.barriers, 0);
}

static void a_memory_error_gives_a_gap_and_tracing_goes_on(void **state)
{
	struct cstrace_trace *trace;

	(void)state;
	use_module("");

	struct cstrace *tracer = open_for_walk(NULL);

	assert_recovered(tracer);
	assert_ok(cstrace_begin(tracer));
	board_fail_etr_write();
	for (uint64_t end = clock_now() + PATIENCE; !sink_count_of("faults") && clock_now() < end;)
		walk(1, 100);
	usleep(1000);
	walk(1, 100);
	assert_ok(cstrace_end(tracer, &trace));

	struct summary summary = summarise(trace, 1);

	assert_int_equal(sink_count_of("faults"), 1);
	assert_true(summary.gaps > 0);
	assert_true(summary.branches_after_gaps >= 100 * BRANCHES_PER_STEP);
	assert_recovered(tracer);
}

static void an_etr_that_fails_its_self_test_is_not_used(void **state)
{
	struct owner owner;

	(void)state;
	use_module("");
	owner_open(&owner, 0, 16 * KIB, false);
	board_fail_etr_write();
	owner_enable(&owner, true);
	owner_close(&owner);
	assert_int_equal(sink_count_of("faults"), 1);
	assert_true(owner.found.truncated > 0);
	assert_recovered(open_for_walk(NULL));
}

int test_loss(void)
{
	const struct CMUnitTest loss[] = {
		board_test(a_region_ten_times_the_buffer_is_whole),
		board_test(the_timer_passes_a_long_run_through_a_small_ring),
		board_test(a_wrap_gives_each_running_owner_a_gap),
		board_test(a_wrap_gives_a_flight_recorder_a_gap),
		board_test(a_full_ring_is_its_owners_loss_alone),
		board_test(an_overwriting_ring_keeps_the_newest_bytes),
		board_test(a_memory_error_gives_a_gap_and_tracing_goes_on),
		board_test(an_etr_that_fails_its_self_test_is_not_used),
	};

	return run_tests_on_board(loss);
}
