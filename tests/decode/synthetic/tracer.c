/* What the models of all protocols do alike. */
#include "tracer.h"

#include <string.h>

void tracer_add_atom(struct tracer *tracer, char atom)
{
	if (tracer->atom_count == ATOM_BUFFER_SIZE)
		tracer_send_atoms(tracer);
	tracer->atoms[tracer->atom_count++] = atom;
}

void tracer_send_atoms(struct tracer *tracer)
{
	tracer->atoms[tracer->atom_count] = '\0';
	put_atoms(&tracer->writer, tracer->atoms);
	tracer_count_elements(tracer, tracer->atom_count);
	tracer->atom_count = 0;
}

void tracer_count_elements(struct tracer *tracer, size_t count)
{
	tracer->uncommitted = MIN(tracer->uncommitted + count, tracer->features->speculation);
}

bool tracer_sync_is_due(struct tracer *tracer)
{
	unsigned period = tracer->encoding->sync_period;

	return !tracer->synced ||
	       (period && tracer->writer.out->count - tracer->last_sync > period);
}

void tracer_send_alignment_sync(struct tracer *tracer)
{
	tracer_send_atoms(tracer);
	put_alignment_sync(&tracer->writer);
	tracer->synced = true;
	tracer->last_sync = tracer->writer.out->count;
	tracer->writer.time = 0;
}

void tracer_send_time(struct tracer *tracer)
{
	tracer_send_atoms(tracer);
	tracer->time += 1 + roll(&tracer->dice, 1ULL << roll(&tracer->dice, 24));
	put_time(&tracer->writer, tracer->time);
	MUST_APPEND(tracer->trace->timestamps, tracer->time);
}

bool tracer_predicts(struct tracer *tracer, const struct toy_step *step)
{
	struct spot *stack = tracer->return_stack;

	if (!tracer->return_stack_depth || step->instruction->target ||
	    !same_spot(stack[0], spot_of(step->next)))
		return false;
	memmove(stack, stack + 1, --tracer->return_stack_depth * sizeof(*stack));
	return true;
}

void tracer_note_call(struct tracer *tracer, const struct toy_step *step)
{
	struct spot *stack = tracer->return_stack;

	if (!tracer->features->return_stack || !step->taken || !toy_is_call(step->instruction))
		return;
	memmove(stack + 1, stack, (RETURN_STACK_DEPTH - 1) * sizeof(*stack));
	stack[0] = spot_of(step->instruction + 1);
	tracer->return_stack_depth = MIN(tracer->return_stack_depth + 1, RETURN_STACK_DEPTH);
}
