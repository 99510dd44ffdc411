/* A model of an ETMv3 unit, which gives every instruction an atom, and of a PTM. */
#include "tracer.h"

/* Mean atoms between events. */
enum {
	TIMESTAMP_PERIOD = 60,
	IDLE_PACKET_PERIOD = 60,
};

static const struct spot kernel_vector = {.address = 0xffff0018};

static bool is_ptm(const struct tracer *tracer)
{
	return tracer->features->protocol == CSTRACE_PTM;
}

/* How long a PTM says that the next packet took. */
static unsigned ptm_cycles(struct tracer *tracer)
{
	if (!is_ptm(tracer) || !tracer->features->cycles)
		return 0;

	unsigned cycles = roll(&tracer->dice, once_in(&tracer->dice, 8) ? 1 << 30 : 40);

	tracer->trace->cycles += cycles;
	return cycles;
}

static void add_atom(struct tracer *tracer, bool executed)
{
	if (tracer->features->cycles && is_ptm(tracer)) {
		ptm_put_timed_atom(&tracer->writer, executed, ptm_cycles(tracer));
		return;
	}
	if (tracer->features->cycles) {
		unsigned cycles = roll(&tracer->dice, once_in(&tracer->dice, 8) ? 12 : 2);

		tracer->trace->cycles += cycles;
		while (cycles--)
			tracer_add_atom(tracer, 'W');
	}
	tracer_add_atom(tracer, executed ? 'E' : 'N');
}

static void send_branch(struct tracer *tracer, struct etm3_branch branch)
{
	tracer_send_atoms(tracer);
	branch.cycles = ptm_cycles(tracer);
	etm3_put_branch(&tracer->writer, branch);
}

static void send_sync(struct tracer *tracer, const struct toy_instruction *at,
		      enum etm3_sync_reason reason)
{
	if (tracer_sync_is_due(tracer))
		tracer_send_alignment_sync(tracer);
	etm3_put_instruction_sync(&tracer->writer, spot_of(at), reason, CONTEXT_ID);
	tracer->return_stack_depth = 0;
}

static void turn_on(struct tracer *tracer, const struct toy_instruction *at)
{
	send_sync(tracer, at, ETM3_TRACE_ON);
}

static void send_outcome(struct tracer *tracer, const struct toy_step *step)
{
	const struct toy_instruction *instruction = step->instruction;
	bool changes_set = instruction->form->set != step->next->form->set;
	bool gives_target = step->taken && form_is_branch(instruction->form) &&
			    (tracer->features->broadcast || (changes_set && !is_ptm(tracer)) ||
			     (!instruction->target && !tracer_predicts(tracer, step)));

	/* A PTM's branch packet implies its atom. */
	if (!gives_target || !is_ptm(tracer))
		add_atom(tracer, step->taken);
	if (gives_target)
		send_branch(tracer, (struct etm3_branch){.target = spot_of(step->next)});
	else if (changes_set)
		tracer->writer.needs_full_address = true;
	tracer_note_call(tracer, step);
}

static void send_asides(struct tracer *tracer)
{
	struct packet_writer *writer = &tracer->writer;

	if (tracer->features->timestamps && once_in(&tracer->dice, TIMESTAMP_PERIOD))
		tracer_send_time(tracer);
	if (once_in(writer->dice, IDLE_PACKET_PERIOD)) {
		tracer_send_atoms(tracer);
		put_byte(writer->out, once_in(writer->dice, 2) ? ETM3_TRIGGER : ETM3_IGNORE);
		etm3_put_context(writer,
				 &(struct core_state){.context_id = CONTEXT_ID, .vmid = VMID});
	}
}

static void execute(struct tracer *tracer, const struct toy_step *step)
{
	const struct form *form = step->instruction->form;

	if (is_ptm(tracer) && !form_has_atom(form, tracer->features))
		return;
	send_outcome(tracer, step);
	if (form->role == CSTRACE_EXCEPTION_RETURN) {
		tracer_send_atoms(tracer);
		put_byte(tracer->writer.out, ETM3_EXCEPTION_RETURN);
	}
	send_asides(tracer);
	if (tracer_sync_is_due(tracer))
		send_sync(tracer, step->next, ETM3_PERIODIC);
}

static void exception(struct tracer *tracer, enum cause cause,
		      const struct toy_instruction *return_to,
		      const struct toy_instruction *handler)
{
	static const enum etm3_exception types[] = {
		[CAUSE_IRQ] = ETM3_IRQ,
		[CAUSE_INSTRUCTION_FAULT] = ETM3_PREFETCH_ABORT,
		[CAUSE_DATA_FAULT] = ETM3_DATA_ABORT,
		[CAUSE_SYSTEM_CALL] = ETM3_SVC,
	};
	struct etm3_branch branch = {
		.target = handler ? spot_of(handler) : kernel_vector,
		.exception = types[cause],
		.cancels = !is_ptm(tracer) && tracer->encoding->skips &&
			   cause != CAUSE_SYSTEM_CALL && !form_is_branch(return_to->form) &&
			   once_in(&tracer->dice, 2),
	};

	if (branch.cancels)
		add_atom(tracer, true);
	if (is_ptm(tracer) && tracer->untold) {
		tracer_send_atoms(tracer);
		ptm_put_waypoint_update(&tracer->writer, spot_of(tracer->untold));
	}
	send_branch(tracer, branch);
}

const struct protocol_model etm3_model = {turn_on, execute, exception, tracer_send_atoms};
