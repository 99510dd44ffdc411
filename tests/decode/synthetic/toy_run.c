/* Runs a random program, and says what records the run is. */
#include "packets.h"
#include "toy.h"

#include <stdlib.h>

enum {
	DEEPEST_CALL = 40, /* more than any return stack holds */
	STEPS_BETWEEN_SIGNALS = 150,
	RETURNS_BETWEEN_LONGJMPS = 30,
	LONGEST_OVERRUN = 10000,
};

struct core {
	const struct toy *toy;
	struct dice *dice;
	const struct toy_instruction *stack[DEEPEST_CALL];
	size_t depth;
	const struct toy_instruction *interrupted;
};

static const struct toy_instruction *entry_of(const struct toy *toy, size_t function)
{
	return &toy->instructions.items[toy->functions.items[function].first];
}

static const struct toy_instruction *any_entry(struct core *core)
{
	return entry_of(core->toy, roll(core->dice, core->toy->functions.count - 1));
}

static const struct toy_instruction *return_target(struct core *core)
{
	if (core->depth && once_in(core->dice, RETURNS_BETWEEN_LONGJMPS))
		core->depth--;
	if (core->depth)
		return core->stack[--core->depth];
	core->interrupted = NULL;
	return any_entry(core);
}

static const struct toy_instruction *take(struct core *core, const struct toy_instruction *branch)
{
	const struct toy_instruction *interrupted = core->interrupted;

	if (toy_is_call(branch)) {
		core->depth %= DEEPEST_CALL;
		core->stack[core->depth++] = branch + 1;
	}
	switch (branch->form->role) {
	case CSTRACE_INDIRECT_JUMP:
		return once_in(core->dice, 4)
			       ? any_entry(core)
			       : toy_any_label(core->toy, branch->function, core->dice);
	case CSTRACE_RETURN:
		return return_target(core);
	case CSTRACE_EXCEPTION_RETURN:
		core->interrupted = NULL;
		return interrupted ? interrupted : any_entry(core);
	default:
		return branch->target ? branch->target : any_entry(core);
	}
}

static struct toy_step execute(struct core *core, const struct toy_instruction *instruction)
{
	bool taken = !toy_is_conditional(instruction) ||
		     roll(core->dice, 100) < instruction->percent_taken;
	bool branches = taken && form_is_branch(instruction->form);

	return (struct toy_step){instruction, branches ? take(core, instruction) : instruction + 1,
				 taken};
}

/* A signal that came with a system call or a trap would have that exception's type. */
static bool signal_strikes(struct core *core, const struct toy_instruction *last)
{
	int role = last->form->role;

	return !core->interrupted && role != ROLE_SYSTEM_CALL && role != ROLE_TRAPPABLE &&
	       once_in(core->dice, role == CSTRACE_EXCEPTION_RETURN ? 4 : STEPS_BETWEEN_SIGNALS);
}

/* Ends at a direct branch, up to which every protocol tells all. False if none comes. */
static bool run(struct toy *toy, const struct toy_options *options, struct dice *dice)
{
	struct core core = {.toy = toy, .dice = dice};
	const struct toy_instruction *at = entry_of(toy, 0);

	while (toy->steps.count < options->instructions + LONGEST_OVERRUN) {
		struct toy_step step = execute(&core, at);

		MUST_APPEND(toy->steps, step);
		if (toy->steps.count >= options->instructions && at->target)
			return true;
		at = step.next;
		if (options->signals && signal_strikes(&core, step.instruction)) {
			core.interrupted = at;
			at = entry_of(toy, toy->functions.count - 1);
		}
	}
	return false;
}

void toy_make(struct toy *toy, const struct toy_options *options)
{
	struct dice dice = {options->seed};

	for (;; toy_free(toy)) {
		*toy = (struct toy){.aarch32 = options->aarch32};
		toy_write(toy, options, &dice);
		if (run(toy, options, &dice))
			return;
	}
}

void toy_free(struct toy *toy)
{
	free(toy->instructions.items);
	free(toy->functions.items);
	free(toy->steps.items);
}

bool ranges_admit(const range_list *ranges, uint64_t address)
{
	for (size_t i = 0; i < ranges->count; i++)
		if (range_holds(ranges->items[i], address))
			return true;
	return !ranges->count;
}

struct observer {
	record_list records;
	enum {
		OUTSIDE,
		INSIDE,
		INTERRUPTED
	} state;
	uint64_t address; /* where the flow stands, unless it is outside */
	uint32_t instructions;
};

static void record(struct observer *observer, struct cstrace_branch branch)
{
	branch.instructions = observer->instructions;
	observer->instructions = 0;
	MUST_APPEND(observer->records, branch);
}

static void record_signal(struct observer *observer, uint64_t to)
{
	record(observer, (struct cstrace_branch){.kind = CSTRACE_EXCEPTION,
						 .from = observer->address,
						 .to = to,
						 .detail = ETM4_IRQ}); /* the same in ETMv3 */
}

static void record_leave(struct observer *observer)
{
	record(observer, (struct cstrace_branch){.kind = CSTRACE_LEAVE, .from = observer->address});
	observer->state = OUTSIDE;
}

static void observe(struct observer *observer, const struct toy_step *step)
{
	const struct toy_instruction *instruction = step->instruction;
	int role = instruction->form->role;

	if (observer->state == OUTSIDE)
		record(observer,
		       (struct cstrace_branch){.kind = CSTRACE_ENTER, .to = instruction->address});
	else if (instruction->address != observer->address)
		record_signal(observer, instruction->address);

	observer->state = INSIDE;
	observer->address = step->next->address;
	observer->instructions++;
	if (role == CSTRACE_JUMP && instruction->in_it_block)
		role = CSTRACE_CONDITIONAL;
	if (form_is_branch(instruction->form))
		record(observer, (struct cstrace_branch){.kind = role,
							 .from = instruction->address,
							 .to = step->next->address,
							 .taken = step->taken,
							 .detail = form_size(instruction->form)});
}

record_list toy_records(const struct toy *toy, const range_list *filter)
{
	struct observer observer = {.state = OUTSIDE};

	for (size_t i = 0; i < toy->steps.count; i++) {
		const struct toy_step *step = &toy->steps.items[i];

		if (ranges_admit(filter, step->instruction->address)) {
			observe(&observer, step);
			if (!ranges_admit(filter, observer.address))
				record_leave(&observer);
		} else if (observer.state == INSIDE) {
			observer.state = INTERRUPTED;
		}
	}
	if (observer.state == INTERRUPTED)
		record_signal(&observer, 0);
	else if (observer.state == INSIDE)
		record_leave(&observer);
	return observer.records;
}
