/* A model of an ETMv4 or ETE unit. */
#include "tracer.h"

/* Mean atoms between events. */
enum {
	WRONG_PATH_PERIOD = 20,
	COMMIT_PERIOD = 8,
	CYCLE_COUNT_PERIOD = 8,
	TIMESTAMP_PERIOD = 40,
	IDLE_PACKET_PERIOD = 40,
};

enum {
	LONGEST_WRONG_PATH = 7
};

static const struct spot kernel_vector = {.address = 0xffff800080010c80};
static const struct spot kernel_driver = {.address = 0xffff80007a5e31f4};
static const struct core_state kernel = {.exception_level = 1, .context_id = CONTEXT_ID};
static const struct core_state hypervisor = {.exception_level = 2, .context_id = CONTEXT_ID};

static void send_position(struct tracer *tracer, const struct toy_instruction *at)
{
	struct core_state user = {
		.aarch32 = tracer->toy->aarch32, .context_id = CONTEXT_ID, .vmid = VMID};

	tracer_send_atoms(tracer);
	if (once_in(tracer->writer.dice, 4)) {
		etm4_put_context(&tracer->writer, &user);
		etm4_put_address(&tracer->writer, spot_of(at));
	} else {
		etm4_put_address_with_context(&tracer->writer, spot_of(at), &user);
	}
	tracer->context_owed = false;
}

/* The owed target has been given, one way or another. */
static void target_settled(struct tracer *tracer)
{
	if (tracer->target_owed)
		tracer_note_call(tracer, tracer->target_owed);
	tracer->target_owed = NULL;
}

static void send_target(struct tracer *tracer)
{
	if (tracer->target_owed) {
		tracer_send_atoms(tracer);
		etm4_put_address(&tracer->writer, spot_of(tracer->target_owed->next));
	}
	target_settled(tracer);
}

static void send_target_unless_predicted(struct tracer *tracer)
{
	if (tracer->target_owed && tracer_predicts(tracer, tracer->target_owed))
		target_settled(tracer);
	send_target(tracer);
}

static void send_trace_info(struct tracer *tracer)
{
	tracer_send_alignment_sync(tracer);
	etm4_put_trace_info(&tracer->writer, tracer->uncommitted);
	tracer->return_stack_depth = 0;
	tracer->context_owed = true;
}

static void send_trace_on(struct tracer *tracer, const struct toy_instruction *at)
{
	put_byte(tracer->writer.out, ETM4_TRACE_ON);
	tracer->return_stack_depth = 0;
	send_position(tracer, at);
}

static void turn_on(struct tracer *tracer, const struct toy_instruction *at)
{
	if (tracer_sync_is_due(tracer)) {
		send_trace_info(tracer);
		if (once_in(tracer->quirks, 2))
			etm4_put_address_with_context(&tracer->writer, kernel_driver, &kernel);
	}
	send_trace_on(tracer, at);
}

static void send_periodic_sync(struct tracer *tracer, const struct toy_instruction *at)
{
	if (once_in(tracer->quirks, 4)) {
		send_target(tracer);
		send_trace_info(tracer);
		send_trace_on(tracer, at);
	} else if (once_in(tracer->quirks, 3)) {
		/* The address comes after the next atom. */
		send_target_unless_predicted(tracer);
		send_trace_info(tracer);
	} else {
		if (once_in(&tracer->dice, 2))
			send_target_unless_predicted(tracer);
		target_settled(tracer);
		send_trace_info(tracer);
		send_position(tracer, at);
	}
}

/* Elements that will be cancelled. The last atoms are left unsent. */
static void send_wrong_path(struct tracer *tracer, unsigned length)
{
	const struct toy *toy = tracer->toy;
	struct dice *dice = &tracer->dice;

	while (length--) {
		struct spot anywhere =
			spot_of(&toy->instructions.items[roll(dice, toy->instructions.count)]);

		if (once_in(dice, 30)) {
			tracer_send_atoms(tracer);
			etm4_put_exception(&tracer->writer, ETM4_DATA_FAULT, anywhere, false);
			tracer_count_elements(tracer, 1);
			continue;
		}
		tracer_add_atom(tracer, once_in(dice, 3) ? 'N' : 'E');
		if (once_in(dice, 8)) {
			tracer_send_atoms(tracer);
			etm4_put_address(&tracer->writer, anywhere);
		}
	}
}

static void speculate_wrongly(struct tracer *tracer, bool mispredicted)
{
	unsigned longest = MIN(tracer->features->speculation, LONGEST_WRONG_PATH);
	unsigned length = roll(&tracer->dice, longest) + !mispredicted;

	if (once_in(&tracer->dice, 2))
		tracer_send_atoms(tracer);
	send_wrong_path(tracer, length);
	tracer->atoms[tracer->atom_count] = '\0';
	etm4_put_cancel(&tracer->writer, tracer->atoms, length, mispredicted);
	tracer_count_elements(tracer, tracer->atom_count);
	tracer->atom_count = 0;
	tracer->uncommitted -= length;
	tracer->return_stack_depth = 0;
}

static void send_commit(struct tracer *tracer, unsigned count)
{
	if (count)
		etm4_put_commit(&tracer->writer, count);
	tracer->uncommitted -= count;
}

static unsigned some_uncommitted(struct tracer *tracer)
{
	tracer_send_atoms(tracer);
	return roll(&tracer->dice, tracer->uncommitted + 1);
}

static void send_cycles(struct tracer *tracer)
{
	unsigned commits = some_uncommitted(tracer) * tracer->features->commits_in_cycles;
	unsigned cycles = tracer->writer.cycle_threshold +
			  roll(&tracer->dice, once_in(&tracer->dice, 8) ? 1 << 19 : 20);

	etm4_put_cycles(&tracer->writer, cycles, commits);
	tracer->uncommitted -= commits;
	tracer->trace->cycles += cycles;
}

/* Any of these may come between a branch and its target. */
static void send_asides(struct tracer *tracer)
{
	static const uint8_t idle[] = {ETM4_IGNORE, ETM4_EVENT, ETM4_EVENT + 14, ETM4_SAME_CONTEXT};
	const struct features *features = tracer->features;
	struct dice *dice = &tracer->dice;

	if (features->speculation && once_in(dice, COMMIT_PERIOD))
		send_commit(tracer, some_uncommitted(tracer));
	if (features->cycles && once_in(dice, CYCLE_COUNT_PERIOD))
		send_cycles(tracer);
	if (features->timestamps && once_in(dice, TIMESTAMP_PERIOD))
		tracer_send_time(tracer);
	if (once_in(tracer->writer.dice, IDLE_PACKET_PERIOD)) {
		tracer_send_atoms(tracer);
		put_byte(tracer->writer.out, idle[roll(dice, COUNT_OF(idle))]);
	}
}

/* A source address stands for a taken branch and the untaken ones just before it. */
static void send_source_address(struct tracer *tracer, const struct toy_instruction *branch)
{
	while (tracer->atom_count && tracer->atoms[tracer->atom_count - 1] == 'N')
		tracer->atom_count--;
	tracer_send_atoms(tracer);
	etm4_put_source_address(&tracer->writer, spot_of(branch));
	tracer_count_elements(tracer, 1);
}

static void send_outcome(struct tracer *tracer, const struct toy_step *step)
{
	const struct toy_instruction *instruction = step->instruction;
	bool wrong = tracer->features->speculation && once_in(&tracer->dice, WRONG_PATH_PERIOD);
	bool mispredicted = wrong && toy_is_conditional(instruction);

	if (wrong && !mispredicted)
		speculate_wrongly(tracer, false);
	if (!wrong && step->taken && tracer->encoding->source_addresses &&
	    once_in(&tracer->dice, 3))
		send_source_address(tracer, instruction);
	else
		tracer_add_atom(tracer, step->taken != mispredicted ? 'E' : 'N');
	if (mispredicted)
		speculate_wrongly(tracer, true);

	if (step->taken && form_is_branch(instruction->form) &&
	    (tracer->features->broadcast || !instruction->target))
		tracer->target_owed = step;
	else
		tracer_note_call(tracer, step);
}

static void execute(struct tracer *tracer, const struct toy_step *step)
{
	const struct form *form = step->instruction->form;

	if (!form_has_atom(form, tracer->features))
		return;
	send_target_unless_predicted(tracer);
	send_outcome(tracer, step);
	if (form->role == CSTRACE_EXCEPTION_RETURN && tracer->features->protocol == CSTRACE_ETMV4) {
		tracer_send_atoms(tracer);
		put_byte(tracer->writer.out, ETM4_EXCEPTION_RETURN);
	}
	if (tracer->context_owed) {
		target_settled(tracer);
		send_position(tracer, step->next);
	}
	send_asides(tracer);
	if (tracer_sync_is_due(tracer))
		send_periodic_sync(tracer, step->next);
}

static void turn_off(struct tracer *tracer)
{
	send_target(tracer);
	tracer_send_atoms(tracer);
	send_commit(tracer, tracer->uncommitted);
}

static void exception(struct tracer *tracer, enum cause cause,
		      const struct toy_instruction *return_to,
		      const struct toy_instruction *handler)
{
	static const enum etm4_exception types[] = {
		[CAUSE_IRQ] = ETM4_IRQ,
		[CAUSE_INSTRUCTION_FAULT] = ETM4_INSTRUCTION_FAULT,
		[CAUSE_DATA_FAULT] = ETM4_DATA_FAULT,
		[CAUSE_SYSTEM_CALL] = ETM4_CALL,
		[CAUSE_TRAP] = ETM4_TRAP,
	};
	bool also_target = !tracer->untold && once_in(tracer->quirks, 2);

	if (also_target && tracer->target_owed)
		target_settled(tracer);
	else if (tracer->target_owed)
		also_target = false;
	send_target_unless_predicted(tracer);
	tracer_send_atoms(tracer);
	etm4_put_exception(&tracer->writer, types[cause], spot_of(return_to), also_target);
	tracer_count_elements(tracer, 1);

	if (handler) {
		send_position(tracer, handler);
		return;
	}
	if (once_in(tracer->quirks, 2))
		etm4_put_address_with_context(&tracer->writer, kernel_vector, &kernel);
	else if (once_in(tracer->quirks, 2))
		etm4_put_context(&tracer->writer, &hypervisor);
}

const struct protocol_model etm4_model = {turn_on, execute, exception, turn_off};
