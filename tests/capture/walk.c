/* walk(), and the model of it against which traces are checked. */
#include "capture/walk.h"

enum {
	CHOICES = 3,
	CHOICE_SIZE = 8,
	CASE_SIZE = 8,
	CASE_MASK = 0x78,
};

extern const char walk_choices[], walk_cases[], walk_loop[];

__asm__(".text\n"
	".globl walk, walk_choices, walk_dispatch, walk_cases, walk_loop\n"
	".type walk, %function\n"
	"walk:	hint #34\n" /* bti c */
	"1:	eor x0, x0, x0, lsl #13\n"
	"	eor x0, x0, x0, lsr #7\n"
	"	eor x0, x0, x0, lsl #17\n"
	"	and x2, x0, #0x78\n"
	"	adr x3, walk_cases\n"
	"	add x3, x3, x2\n"
	"walk_choices:\n"
	".irp bit, 0, 1, 2\n"
	"	tbnz x0, #\\bit, . + 8\n"
	"	nop\n"
	".endr\n"
	"walk_dispatch:\n"
	"	br x3\n"
	"walk_cases:\n"
	".rept 16\n"
	"	hint #36\n" /* bti j */
	"	b 2f\n"
	".endr\n"
	"2:	subs x1, x1, #1\n"
	"walk_loop:\n"
	"	b.ne 1b\n"
	"	ret\n"
	".size walk, . - walk\n");

uint64_t seed_after(uint64_t seed, uint64_t steps)
{
	while (steps--) {
		seed ^= seed << 13;
		seed ^= seed >> 7;
		seed ^= seed << 17;
	}
	return seed;
}

bool is_in_a_step(const struct cstrace_branch *record)
{
	return cstrace_is_branch(record) && record->from >= (uintptr_t)walk_choices &&
	       record->from <= (uintptr_t)walk_loop;
}

static bool is_expected(uint64_t seed, unsigned position, const struct cstrace_branch *record)
{
	uint64_t chosen_case = (uintptr_t)walk_cases + (seed & CASE_MASK);

	if (position < CHOICES)
		return record->from == (uintptr_t)walk_choices + position * CHOICE_SIZE &&
		       record->taken == ((seed >> position) & 1);
	if (position == CHOICES)
		return record->from == (uintptr_t)walk_dispatch && record->to == chosen_case;
	if (position == CHOICES + 1)
		return record->from == chosen_case + CASE_SIZE / 2;
	return record->from == (uintptr_t)walk_loop;
}

void walk_check_record(struct walk_check *check, const struct cstrace_branch *record)
{
	if (!is_in_a_step(record))
		return;

	unsigned position = (check->branches + check->wrong) % BRANCHES_PER_STEP;

	if (position == 0)
		check->seed = seed_after(check->seed, 1);
	if (is_expected(check->seed, position, record))
		check->branches++;
	else
		check->wrong++;
}
