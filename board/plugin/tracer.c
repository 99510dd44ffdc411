/* The order of trace elements, with the variations that are seen on silicon. */
#include "tracer.h"

#include <time.h>

#define MOST_RUNS_LOST 32
#define NANOSECONDS_PER_TICK 16
#define SYNC_NOW (UINT64_C(1) << 32) /* more bytes than any period */

static bool happens(struct tracer *tracer, unsigned percent)
{
	return chance(&tracer->dice, percent);
}

static void give_address(struct tracer *tracer, uint64_t address)
{
	packets_address(&tracer->packets, address,
			!happens(tracer, tracer->style.uncompressed_address));
}

static void give_address_and_context(struct tracer *tracer, uint64_t address)
{
	if (happens(tracer, tracer->style.separate_context)) {
		packets_context(&tracer->packets, &tracer->user_context);
		give_address(tracer, address);
	} else {
		packets_address_with_context(&tracer->packets, address, &tracer->user_context);
	}
	tracer->user_context_sent = true;
}

/* All tracers share one clock. */
static void give_timestamp(struct tracer *tracer)
{
	struct timespec now;

	if (!tracer->stamps_time)
		return;
	clock_gettime(CLOCK_MONOTONIC, &now);
	packets_timestamp(&tracer->packets,
			  (now.tv_sec * UINT64_C(1000000000) + now.tv_nsec) / NANOSECONDS_PER_TICK,
			  tracer->cycles);
	tracer->branches_since_timestamp = 0;
}

static bool sync_is_due(const struct tracer *tracer)
{
	return tracer->packets.bytes_since_sync >= tracer->sync_period;
}

static void synchronise(struct tracer *tracer)
{
	packets_sync(&tracer->packets);
	tracer->user_context_sent = false;
	tracer->return_depth = 0;
}

void tracer_start(struct tracer *tracer, uint64_t kernel_address)
{
	tracer->flowing = false;
	tracer->debt = OWES_NOTHING;
	tracer->cycles = 0;
	tracer->runs_to_lose = 0;
	synchronise(tracer);
	if (happens(tracer, tracer->style.address_on_enable))
		give_address(tracer, kernel_address);
	give_timestamp(tracer);
	packets_drain(&tracer->packets);
}

static void push_return(struct tracer *tracer, uint64_t address)
{
	if (tracer->return_depth == RETURN_STACK_DEPTH)
		memmove(tracer->return_stack, tracer->return_stack + 1,
			--tracer->return_depth * sizeof(*tracer->return_stack));
	tracer->return_stack[tracer->return_depth++] = address;
}

static bool pop_return(struct tracer *tracer, uint64_t address)
{
	if (!tracer->return_depth || tracer->return_stack[tracer->return_depth - 1] != address)
		return false;
	tracer->return_depth--;
	return true;
}

static void pay_debt(struct tracer *tracer, uint64_t target, bool still_flowing)
{
	switch (tracer->debt) {
	case OWES_NOTHING:
		return;
	case OWES_TARGET_UNLESS_STACKED:
		if (still_flowing && pop_return(tracer, target))
			break;
		__attribute__((fallthrough));
	case OWES_TARGET:
		give_address(tracer, target);
		break;
	case OWES_TARGET_WITH_CONTEXT:
		give_address_and_context(tracer, target);
		give_timestamp(tracer);
		break;
	}
	tracer->debt = OWES_NOTHING;
}

static void turn_on(struct tracer *tracer, uint64_t address)
{
	bool syncing = sync_is_due(tracer);

	if (syncing)
		synchronise(tracer);
	packets_trace_on(&tracer->packets);
	tracer->return_depth = 0;
	if (!tracer->user_context_sent || happens(tracer, tracer->style.repeated_context))
		give_address_and_context(tracer, address);
	else
		give_address(tracer, address);
	if (syncing)
		give_timestamp(tracer);
	tracer->flowing = true;
}

/*
 * Accounts for a run's instructions, at a cycle each. Returns the first that is traced, or `end`.
 * Trace goes on from there to the run's end, since only a waypoint or an exception reports it.
 */
static uint64_t enter_run(struct tracer *tracer, uint64_t start, uint64_t end)
{
	uint64_t first = view_execute(&tracer->view, start, end);

	if (first < end && tracer->runs_to_lose) {
		tracer->runs_to_lose--;
		return end;
	}
	if (first < end && tracer->style.whole_block_edges)
		first = start;
	first -= first % INSTRUCTION_SIZE;
	tracer->flowing &= first == start;
	pay_debt(tracer, start, tracer->flowing);
	if (first == end)
		return end;
	if (!tracer->flowing)
		turn_on(tracer, first);
	if (tracer->packets.cycle_threshold)
		tracer->cycles += (end - first) / INSTRUCTION_SIZE;
	return first;
}

/* Returns whether the sync's address is left until after the next atom. */
static bool sync_in_flow(struct tracer *tracer, uint64_t address)
{
	synchronise(tracer);
	if (happens(tracer, tracer->style.atom_in_sync))
		return true;
	if (happens(tracer, tracer->style.trace_on_in_sync))
		packets_trace_on(&tracer->packets);
	give_address_and_context(tracer, address);
	give_timestamp(tracer);
	return false;
}

static void count_cycles(struct tracer *tracer)
{
	if (!tracer->cycles || tracer->cycles < tracer->packets.cycle_threshold)
		return;
	packets_cycle_count(&tracer->packets, tracer->cycles);
	tracer->cycles = 0;
}

static void overflow(struct tracer *tracer)
{
	packets_overflow(&tracer->packets);
	tracer->packets.bytes_since_sync = SYNC_NOW;
	tracer->runs_to_lose = roll(&tracer->dice, MOST_RUNS_LOST);
	tracer->branches_since_overflow = 0;
	tracer->flowing = false;
}

static enum debt debt_for(const struct tracer *tracer, enum ending ending, bool taken)
{
	if (is_indirect(ending))
		return is_call(ending) ? OWES_TARGET : OWES_TARGET_UNLESS_STACKED;
	return taken && tracer->broadcasts_branches ? OWES_TARGET : OWES_NOTHING;
}

void tracer_waypoint(struct tracer *tracer, uint64_t start, uint64_t end, enum ending ending,
		     bool taken)
{
	uint64_t first = enter_run(tracer, start, end);

	if (first == end)
		return;
	if (tracer->overflow_interval &&
	    tracer->branches_since_overflow++ >= tracer->overflow_interval) {
		overflow(tracer);
		return;
	}
	if (tracer->stamps_time_periodically &&
	    ++tracer->branches_since_timestamp >= tracer->style.timestamp_interval)
		give_timestamp(tracer);
	if (sync_is_due(tracer) && sync_in_flow(tracer, first))
		tracer->debt = OWES_TARGET_WITH_CONTEXT;
	else
		tracer->debt = debt_for(tracer, ending, taken);
	packets_atom(&tracer->packets, taken);
	if (tracer->has_return_stack && is_call(ending))
		push_return(tracer, end);
	count_cycles(tracer);
}

/* The kernel is not traced, but a tracer may still say where execution went. */
static void glimpse_kernel(struct tracer *tracer, uint64_t vector)
{
	struct context context = tracer->user_context;

	if (happens(tracer, 50)) {
		context.level = tracer->kernel_level;
		packets_address_with_context(&tracer->packets, vector, &context);
	} else {
		context.level = HYPERVISOR_LEVEL;
		packets_context(&tracer->packets, &context);
	}
}

/* Whether an exception is traced though it comes before any instruction in view has executed. */
static bool reports_at_once(struct tracer *tracer, uint64_t address, enum exception type)
{
	return !tracer->runs_to_lose && view_includes(&tracer->view, address) &&
	       (type == EXCEPTION_TRAP || type == EXCEPTION_INSTRUCTION_DEBUG ||
		happens(tracer, tracer->style.exception_at_entry));
}

void tracer_exception(struct tracer *tracer, uint64_t start, uint64_t end, enum exception type,
		      uint64_t vector)
{
	bool shared = start == end &&
		      (tracer->debt == OWES_TARGET || tracer->debt == OWES_TARGET_UNLESS_STACKED) &&
		      !tracer->return_depth &&
		      happens(tracer, tracer->style.shared_exception_address);

	if (shared)
		tracer->debt = OWES_NOTHING;
	else if (start == end)
		pay_debt(tracer, start, true);
	else
		enter_run(tracer, start, end);

	if (start == end && !tracer->flowing && reports_at_once(tracer, start, type))
		turn_on(tracer, start);
	if (tracer->flowing) {
		packets_exception(&tracer->packets, type, shared);
		give_address(tracer, end);
		count_cycles(tracer);
		if (happens(tracer, tracer->style.packet_after_exception))
			glimpse_kernel(tracer, vector);
		give_timestamp(tracer);
	}
	tracer->flowing = false;
	tracer->user_context_sent = false;
	packets_drain(&tracer->packets);
}
