/* Takes a run past a model of a trace unit, with its filter and the interrupts that it sees. */
#include "formatter.h"
#include "tracer.h"

#include <stdlib.h>

struct session {
	struct tracer tracer;
	const struct protocol_model *model;
	bool on;
	bool at_block_start;
};

static bool filter_wants(const struct session *session, const struct toy_instruction *at)
{
	const struct encoding *encoding = session->tracer.encoding;

	if (encoding->edges == EDGES_WHOLE_BLOCK)
		while (!ranges_admit(&encoding->hardware_filter, at->address) &&
		       !form_has_atom(at->form, &encoding->features))
			at++;
	return ranges_admit(&encoding->hardware_filter, at->address);
}

static void turn_on(struct session *session, const struct toy_instruction *at)
{
	struct tracer *tracer = &session->tracer;
	bool starts_recording = !tracer->synced;

	session->model->turn_on(tracer, at);
	tracer->untold = NULL;
	if (starts_recording && tracer->encoding->lanes)
		tracer_send_time(tracer);
}

/* Turns the unit on or off as its filter asks, when `at` is about to run. */
static void arrive(struct session *session, const struct toy_instruction *at)
{
	bool exact = session->tracer.encoding->edges == EDGES_EXACT;

	if (!session->at_block_start && (session->on || !exact))
		return;

	bool wanted = filter_wants(session, at);

	if (wanted && !session->on)
		turn_on(session, at);
	else if (!wanted && session->on)
		session->model->turn_off(&session->tracer);
	session->on = wanted;
}

static void restart(struct session *session)
{
	struct tracer *tracer = &session->tracer;

	session->model->turn_off(tracer);

	struct recording *recording = sample_add_recording(&tracer->trace->sample);

	if (tracer->encoding->lanes)
		recording->lane = roll(&tracer->dice, tracer->encoding->lanes);
	tracer->writer.out = &recording->bytes;
	tracer->synced = false;
}

static void take_exception(struct session *session, enum cause cause,
			   const struct toy_instruction *return_to,
			   const struct toy_instruction *handler)
{
	struct tracer *tracer = &session->tracer;

	if (session->on) {
		session->model->exception(tracer, cause, return_to, handler);
		session->on = handler != NULL;
	}
	if (!session->on && tracer->encoding->restarts && once_in(&tracer->dice, 4))
		restart(session);
	tracer->untold = NULL;
	session->at_block_start = true;
}

/* The handler is either the vector, or is called by a kernel that is not traced. */
static void take_signal(struct session *session, const struct toy_instruction *interrupted,
			const struct toy_instruction *handler)
{
	bool is_vector = filter_wants(session, handler) && once_in(&session->tracer.dice, 2);

	arrive(session, interrupted);
	take_exception(session, CAUSE_IRQ, interrupted, is_vector ? handler : NULL);
}

static void take_interrupts(struct session *session, const struct toy_instruction *at)
{
	struct dice *dice = &session->tracer.dice;
	unsigned period = session->tracer.encoding->interrupt_period;

	for (; once_in(dice, period); period = 4) {
		take_exception(session, roll(dice, CAUSE_DATA_FAULT + 1), at, NULL);
		arrive(session, at);
	}
}

/* Under a hardware filter, the trace might not show where the kernel went on. */
static bool is_emulated(struct session *session, const struct toy_instruction *instruction)
{
	const struct encoding *encoding = session->tracer.encoding;

	return instruction->form->role == ROLE_TRAPPABLE && encoding->skips &&
	       !encoding->hardware_filter.count && once_in(&session->tracer.dice, 2);
}

static void take_step(struct session *session, const struct toy_step *step)
{
	struct tracer *tracer = &session->tracer;
	const struct toy_instruction *instruction = step->instruction;

	arrive(session, instruction);
	take_interrupts(session, instruction);
	if (is_emulated(session, instruction)) {
		take_exception(session, CAUSE_TRAP, instruction, NULL);
		return;
	}
	if (session->on)
		session->model->execute(tracer, step);
	session->at_block_start = form_has_atom(instruction->form, tracer->features);
	tracer->untold = session->at_block_start ? NULL : instruction;
	if (instruction->form->role == ROLE_SYSTEM_CALL)
		take_exception(session, CAUSE_SYSTEM_CALL, step->next, NULL);
}

static void format(struct sample *sample, struct dice *dice)
{
	for (size_t i = 0; i < sample->recordings.count; i++) {
		byte_list *bytes = &sample->recordings.items[i].bytes;
		byte_list frames = {0};

		put_frames(&frames, bytes, SAMPLE_TRACE_ID, dice);
		free(bytes->items);
		*bytes = frames;
	}
	sample->formatted = true;
}

void generate(struct generated *trace, const struct toy *toy, const struct encoding *encoding)
{
	struct session session = {
		.tracer = {.toy = toy,
			   .encoding = encoding,
			   .features = &encoding->features,
			   .trace = trace,
			   .dice = {encoding->seed}},
		.model = has_etm4_packets(&encoding->features) ? &etm4_model : &etm3_model,
		.at_block_start = true,
	};
	struct tracer *tracer = &session.tracer;
	struct dice *variety = encoding->varied ? &tracer->dice : NULL;

	*trace = (struct generated){.sample.unit = unit_with(&encoding->features)};
	toy_load(toy, &trace->sample);
	packet_writer_start(&tracer->writer, &sample_add_recording(&trace->sample)->bytes,
			    &encoding->features, variety);
	tracer->writer.cycle_threshold = 4 + roll(variety, 300);
	tracer->quirks = encoding->quirks ? &tracer->dice : NULL;
	tracer->time = roll(variety, 1ULL << (62 - roll(variety, 32)));

	for (size_t i = 0; i < toy->steps.count; i++) {
		const struct toy_step *step = &toy->steps.items[i];

		if (i && step[-1].next != step->instruction)
			take_signal(&session, step[-1].next, step->instruction);
		take_step(&session, step);
	}
	session.model->turn_off(tracer);
	if (encoding->formatted)
		format(&trace->sample, variety);
}

void generated_free(struct generated *trace)
{
	sample_free(&trace->sample);
	free(trace->timestamps.items);
}
