/* Writes a random program. */
#include "toy.h"

#include <string.h>

enum {
	LIBRARIES = 3,
	LONGEST_FUNCTION = 60,
	HANDLER_LENGTH = 6,
	ATTEMPTS = 8,
	PADDING = 4,
};

/* Far enough apart to need every size of address packet. */
static const uint64_t library_addresses[2][LIBRARIES] = {
	{0x41ff00, 0xaaaafffeff00, 0xaaab7654fe00},
	{0xff00, 0x7ffff00, 0xb6efff00},
};

/* Roughly the mix of compiled code, with the rare roles made commoner. */
static const struct {
	int role;
	unsigned weight;
} role_mix[] = {
	{ROLE_PLAIN, 280},
	{CSTRACE_CONDITIONAL, 56},
	{CSTRACE_CALL, 14},
	{CSTRACE_JUMP, 8},
	{CSTRACE_RETURN, 4},
	{CSTRACE_INDIRECT_CALL, 3},
	{CSTRACE_INDIRECT_JUMP, 3},
	{ROLE_IT, 20},
	{ROLE_TRAPPABLE, 3},
	{ROLE_SYSTEM_CALL, 1},
	{ROLE_ISB, 1},
	{ROLE_DATA_BARRIER, 2},
	{ROLE_WAIT, 2},
};

struct author {
	struct toy *toy;
	const struct toy_options *options;
	struct dice *dice;
	enum instruction_set set;
	uint64_t address;
};

static int any_role(struct dice *dice)
{
	unsigned total = 0;
	int role = ROLE_PLAIN;

	for (size_t i = 0; i < COUNT_OF(role_mix); i++) {
		total += role_mix[i].weight;
		if (roll(dice, total) < role_mix[i].weight)
			role = role_mix[i].role;
	}
	return role;
}

/* With PTM, OpenCSD changes instruction set at a BLX even if it is not taken. */
static bool is_exotic(const struct form *form, bool in_it_block)
{
	return form->flags & RECENT || (in_it_block && form->field == T32_TO_ARM);
}

/* A plain instruction if the set has none with the role. */
static const struct form *any_form(struct author *author, int role, bool in_it_block)
{
	const struct form *chosen = form_named(author->set, "op");
	unsigned candidates = 0;

	for (size_t i = 0; i < instruction_form_count; i++) {
		const struct form *form = &instruction_forms[i];

		if (form->set == author->set && form->role == role &&
		    (author->options->exotic || !is_exotic(form, in_it_block)) &&
		    once_in(author->dice, ++candidates))
			chosen = form;
	}
	return chosen;
}

static void add_instruction(struct author *author, const struct form *form, bool in_it_block)
{
	static const uint8_t biases[] = {2, 10, 50, 50, 80, 95};
	struct toy_instruction instruction = {
		.form = form,
		.address = author->address,
		.function = author->toy->functions.count,
		.in_it_block = in_it_block,
		.percent_taken = biases[roll(author->dice, COUNT_OF(biases))],
	};

	MUST_APPEND(author->toy->instructions, instruction);
	author->address += form_size(form);
}

/* Only the last instruction of the block may be a branch. */
static void fill_it_block(struct author *author, const struct form *it)
{
	static const int last_roles[] = {ROLE_PLAIN, CSTRACE_JUMP, CSTRACE_CALL, CSTRACE_RETURN,
					 CSTRACE_INDIRECT_CALL};

	for (size_t left = strlen(it->name) - 1; left; left--) {
		int role = left > 1 ? ROLE_PLAIN
				    : last_roles[roll(author->dice, COUNT_OF(last_roles))];

		add_instruction(author, any_form(author, role, true), true);
	}
}

/* Padding follows A32 code, since a decoder finds an IT block only by reading Thumb backwards. */
static void choose_aarch32_set(struct author *author)
{
	enum instruction_set set = once_in(author->dice, 2) ? SET_A32 : SET_T32;

	if (author->set == SET_A32 && set == SET_T32)
		author->address += PADDING;
	author->set = set;
}

static void write_function(struct author *author, bool handler)
{
	struct toy *toy = author->toy;
	size_t first = toy->instructions.count;
	size_t length = handler ? HANDLER_LENGTH : roll(author->dice, LONGEST_FUNCTION);

	if (toy->aarch32)
		choose_aarch32_set(author);
	while (toy->instructions.count - first < length) {
		const struct form *form = any_form(author, any_role(author->dice), false);

		if (handler && (form->role == CSTRACE_RETURN || form->role == ROLE_IT))
			continue;
		add_instruction(author, form, false);
		if (form->role == ROLE_IT)
			fill_it_block(author, form);
	}

	const struct form *last;

	do
		last = any_form(author, handler ? CSTRACE_EXCEPTION_RETURN : CSTRACE_RETURN, false);
	while (form_is_conditional(last));
	add_instruction(author, last, false);
	if (author->address % 4)
		add_instruction(author, form_named(SET_T32, "bx-lr"), false);
	MUST_APPEND(toy->functions, (struct toy_function){first, toy->instructions.count - first});
}

const struct toy_instruction *toy_any_label(const struct toy *toy, size_t function,
					    struct dice *dice)
{
	struct toy_function extent = toy->functions.items[function];
	const struct toy_instruction *label =
		&toy->instructions.items[extent.first + roll(dice, extent.count)];

	while (label->in_it_block)
		label++;
	return label;
}

/* Calls and jumps go only forwards, so that every loop has a way out. */
static const struct toy_instruction *any_target(const struct toy *toy, struct dice *dice,
						const struct toy_instruction *branch)
{
	size_t callable = toy->functions.count - 1;

	if (branch->form->role != CSTRACE_CALL) {
		const struct toy_instruction *label = toy_any_label(toy, branch->function, dice);
		bool may_loop = toy_is_conditional(branch) && once_in(dice, 3);

		return label > branch || may_loop ? label : NULL;
	}

	size_t callee = roll(dice, callable);

	if (callee <= branch->function && branch->function != callable)
		return NULL;
	return &toy->instructions.items[toy->functions.items[callee].first];
}

/* A branch that finds no target becomes a plain instruction. */
static void link_branch(const struct toy *toy, struct dice *dice, struct toy_instruction *branch)
{
	const struct form *form = branch->form;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		const struct toy_instruction *target = any_target(toy, dice, branch);

		if (target && target->form->set == form_target_set(form) &&
		    range_holds(form_reach(form, branch->address), target->address)) {
			branch->target = target;
			return;
		}
	}
	branch->form =
		form_named(form->set, form->set == SET_T32 && form_size(form) == 4 ? "op.w" : "op");
}

void toy_write(struct toy *toy, const struct toy_options *options, struct dice *dice)
{
	struct author author = {.toy = toy, .options = options, .dice = dice, .set = SET_A64};

	for (size_t i = 0; i < options->functions; i++) {
		size_t library = i * LIBRARIES / options->functions;

		author.address = MAX(author.address, library_addresses[toy->aarch32][library]);
		write_function(&author, i == options->functions - 1);
	}
	for (size_t i = 0; i < toy->instructions.count; i++)
		if (toy->instructions.items[i].form->field != NO_OFFSET)
			link_branch(toy, dice, &toy->instructions.items[i]);
}

/* Padding ends each segment too, since OpenCSD reads four bytes even for a two-byte instruction. */
void toy_load(const struct toy *toy, struct sample *sample)
{
	const struct toy_instruction *end = toy->instructions.items + toy->instructions.count;

	for (const struct toy_instruction *at = toy->instructions.items; at < end; at++) {
		byte_list *code = sample_code_at(sample, at->address);

		assemble(code, at->form, at->address, at->target ? at->target->address : 0);
		if (at + 1 == end || at[1].address != toy_end_of(at))
			put_little_endian(code, 0, PADDING);
	}
}
