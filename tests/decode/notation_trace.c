/* The statements of a case's trace section. */
#include "notation.h"
#include "synthetic/formatter.h"

#include <string.h>

static struct recording *recording_of(struct trace_script *script)
{
	return &LAST(script->sample->recordings);
}

static bool is_etm4(const struct trace_script *script)
{
	return has_etm4_packets(&script->writer.features);
}

void start_recording(struct trace_script *script)
{
	struct recording *recording = sample_add_recording(script->sample);

	script->writer.out = script->sample->formatted ? &script->unframed : &recording->bytes;
	script->writer.time = 0;
}

static void take_context(struct trace_script *script, struct statement *statement)
{
	static const char *const levels[] = {"el0", "el1", "el2"};
	struct core_state *state = &script->state;
	uint32_t context_id = take_option(statement, "id", 10);

	if (context_id)
		state->context_id = context_id;
	for (size_t level = 0; level < COUNT_OF(levels); level++)
		if (take_flag(statement, levels[level]))
			state->exception_level = level;
	state->aarch32 |= take_flag(statement, "aarch32");
	state->aarch32 &= !take_flag(statement, "aarch64");
}

static void read_sync(struct trace_script *script, struct statement *statement)
{
	put_alignment_sync(&script->writer);
	if (is_etm4(script))
		etm4_put_trace_info(&script->writer, take_option(statement, "uncommitted", 10));
}

static void read_on(struct trace_script *script, struct statement *statement)
{
	struct spot spot = take_spot(statement);

	take_context(script, statement);
	if (is_etm4(script)) {
		put_byte(script->writer.out, ETM4_TRACE_ON);
		etm4_put_address_with_context(&script->writer, spot, &script->state);
		return;
	}

	enum etm3_sync_reason reason =
		take_flag(statement, "after-overflow") ? ETM3_AFTER_OVERFLOW : ETM3_TRACE_ON;

	etm3_put_instruction_sync(&script->writer, spot, reason, script->state.context_id);
}

static void read_start(struct trace_script *script, struct statement *statement)
{
	read_sync(script, statement);
	read_on(script, statement);
}

static void read_at(struct trace_script *script, struct statement *statement)
{
	struct spot spot = take_spot(statement);

	take_context(script, statement);
	if (is_etm4(script))
		etm4_put_address_with_context(&script->writer, spot, &script->state);
	else
		etm3_put_instruction_sync(&script->writer, spot, ETM3_PERIODIC,
					  script->state.context_id);
}

static void read_context(struct trace_script *script, struct statement *statement)
{
	take_context(script, statement);
	(is_etm4(script) ? etm4_put_context : etm3_put_context)(&script->writer, &script->state);
}

static void read_atoms(struct trace_script *script, struct statement *statement)
{
	const char *atoms = take_word(statement);

	if (script->writer.features.protocol == CSTRACE_PTM && script->writer.features.cycles)
		ptm_put_timed_atom(&script->writer, *atoms == 'E',
				   take_option(statement, "cycles", 10));
	else
		put_atoms(&script->writer, atoms);
}

static void read_address(struct trace_script *script, struct statement *statement)
{
	struct etm3_branch branch = {.target = take_spot(statement)};

	if (is_etm4(script)) {
		etm4_put_address(&script->writer, branch.target);
		return;
	}
	branch.exception = take_option(statement, "exception", 10);
	branch.cancels = take_flag(statement, "cancels");
	branch.cycles = take_option(statement, "cycles", 10);
	etm3_put_branch(&script->writer, branch);
}

static void read_exception(struct trace_script *script, struct statement *statement)
{
	unsigned type = take_number(statement, 10);
	struct spot return_to = take_spot(statement);

	etm4_put_exception(&script->writer, type, return_to, take_flag(statement, "also-target"));
}

static void read_commit(struct trace_script *script, struct statement *statement)
{
	etm4_put_commit(&script->writer, take_number(statement, 10));
}

static void read_cancel(struct trace_script *script, struct statement *statement)
{
	unsigned count = take_number(statement, 10);

	etm4_put_cancel(&script->writer, "", count, take_flag(statement, "mispredict"));
}

static void read_cycles(struct trace_script *script, struct statement *statement)
{
	unsigned cycles = take_number(statement, 10);

	etm4_put_cycles(&script->writer, cycles, take_option(statement, "commit", 10));
}

static void read_time(struct trace_script *script, struct statement *statement)
{
	put_time(&script->writer, take_number(statement, 16));
}

static void read_q(struct trace_script *script, struct statement *statement)
{
	unsigned count = take_option(statement, "count", 10);

	if (statement->count) {
		struct spot next = take_spot(statement);

		etm4_put_q(&script->writer, count, &next);
	} else {
		etm4_put_q(&script->writer, count, NULL);
	}
}

static void read_source(struct trace_script *script, struct statement *statement)
{
	etm4_put_source_address(&script->writer, take_spot(statement));
}

static void read_waypoint(struct trace_script *script, struct statement *statement)
{
	ptm_put_waypoint_update(&script->writer, take_spot(statement));
}

static void take_bytes(byte_list *out, struct statement *statement)
{
	uint64_t times = take_option(statement, "times", 10);

	while (statement->count) {
		uint8_t value = take_number(statement, 16);

		for (uint64_t i = 0; i < MAX(times, 1); i++)
			put_byte(out, value);
	}
}

static void read_bytes(struct trace_script *script, struct statement *statement)
{
	take_bytes(script->writer.out, statement);
}

static void read_wire(struct trace_script *script, struct statement *statement)
{
	byte_list *wire = &recording_of(script)->bytes;

	if (take_flag(statement, "barrier"))
		put_barrier(wire);
	else if (take_flag(statement, "frame-sync"))
		put_frame_sync(wire);
	else
		take_bytes(wire, statement);
}

static void read_frames(struct trace_script *script, struct statement *statement)
{
	uint8_t trace_id = take_option(statement, "id", 16);

	put_frames(&recording_of(script)->bytes, &script->unframed,
		   trace_id ? trace_id : SAMPLE_TRACE_ID, NULL);
	script->unframed.count = 0;
}

static void read_restart(struct trace_script *script, struct statement *statement)
{
	start_recording(script);
	if (take_flag(statement, "lost"))
		recording_of(script)->lost_before = CSTRACE_GAP_BUFFER_FULL;
}

static void read_lane(struct trace_script *script, struct statement *statement)
{
	start_recording(script);
	recording_of(script)->lane = take_number(statement, 10);
	recording_of(script)->cpu = recording_of(script)->lane;
}

static void read_cpu(struct trace_script *script, struct statement *statement)
{
	recording_of(script)->cpu = take_number(statement, 10);
}

static void read_wrapped(struct trace_script *script, struct statement *statement)
{
	(void)statement;
	recording_of(script)->wrapped = true;
}

static void read_lost(struct trace_script *script, struct statement *statement)
{
	const char *name = take_word(statement);

	recording_of(script)->lost_after = gap_named(name);
	if (!gap_named(name))
		statement_reject(statement, "unknown cause", name);
}

static bool read_fixed_packet(struct trace_script *script, const char *name)
{
	static const struct {
		const char *name;
		uint8_t header;
	} packets[] = {
		{"exception-return", ETM4_EXCEPTION_RETURN},
		{"transaction-start", ETE_TRANSACTION_START},
		{"transaction-commit", ETE_TRANSACTION_COMMIT},
		{"timestamp-marker", ETE_TIMESTAMP_MARKER},
	};

	for (size_t i = 0; i < COUNT_OF(packets); i++) {
		if (!strcmp(name, packets[i].name)) {
			put_byte(script->writer.out, packets[i].header);
			return true;
		}
	}
	if (!strcmp(name, "mispredict"))
		etm4_put_cancel(&script->writer, "", 0, true);
	else if (!strcmp(name, "transaction-fail"))
		ete_put_transaction_failure(&script->writer);
	else if (!strcmp(name, "discard"))
		etm4_put_discard(&script->writer);
	else if (!strcmp(name, "overflow"))
		etm4_put_overflow(&script->writer);
	else
		return false;
	return true;
}

void read_trace_statement(struct trace_script *script, struct statement *statement)
{
	static const struct {
		const char *name;
		void (*read)(struct trace_script *script, struct statement *statement);
	} readers[] = {
		{"start", read_start},
		{"sync", read_sync},
		{"on", read_on},
		{"at", read_at},
		{"context", read_context},
		{"atoms", read_atoms},
		{"address", read_address},
		{"exception", read_exception},
		{"commit", read_commit},
		{"cancel", read_cancel},
		{"cycles", read_cycles},
		{"time", read_time},
		{"q", read_q},
		{"source", read_source},
		{"waypoint", read_waypoint},
		{"bytes", read_bytes},
		{"wire", read_wire},
		{"frames", read_frames},
		{"restart", read_restart},
		{"lane", read_lane},
		{"cpu", read_cpu},
		{"wrapped", read_wrapped},
		{"lost", read_lost},
	};
	const char *name = take_word(statement);

	for (size_t i = 0; i < COUNT_OF(readers); i++) {
		if (!strcmp(name, readers[i].name)) {
			readers[i].read(script, statement);
			return;
		}
	}
	if (!read_fixed_packet(script, name))
		statement_reject(statement, "unknown statement", name);
}
