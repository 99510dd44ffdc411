/* A retry loop is a short cycle through a store-exclusive. For a weak compare-and-swap it is the
 * programmer's own loop, in whatever order the compiler laid it out. */
#include "decode/retries.h"

#include "decode/isa.h"

enum {
	WORD = sizeof(uint32_t),
	WINDOW = 64, /* instructions around the branch; a set of them is one bit each */
};

struct window {
	uint64_t start;
	size_t count;
	uint32_t words[WINDOW];
};

/* Bit 21 without bit 31 makes it CASP, which needs no loop. */
static bool is_exclusive(uint32_t word)
{
	return (word & 0x3f800000) == 0x08000000 && (bit(word, 31) || !bit(word, 21));
}

static bool is_store_exclusive(uint32_t word)
{
	return is_exclusive(word) && !bit(word, 22);
}

static uint64_t only(const struct window *window, uint64_t index)
{
	return index < window->count ? UINT64_C(1) << index : 0;
}

/* Whether the instruction at `index` follows a store-exclusive and goes straight back to its load.
 * Not going back means success, so what comes next is no retry, even in a loop. */
static bool closes_tight_loop(const struct window *window, size_t index, uint64_t target)
{
	if (target >= index || !is_store_exclusive(window->words[index - 1]))
		return false;
	while (!is_exclusive(window->words[target]))
		if (classify_a64(window->words[target++], 0).type != INSTRUCTION_PLAIN)
			return false;
	return true;
}

static uint64_t successors(const struct window *window, size_t index)
{
	struct instruction instruction =
		classify_a64(window->words[index], window->start + index * WORD);
	uint64_t target = (instruction.target - window->start) / WORD;
	uint64_t next = only(window, index + 1);

	if (!is_branch(&instruction) || is_call(instruction.kind))
		return next;
	if (instruction.type != INSTRUCTION_DIRECT)
		return 0;
	if (!instruction.conditional || closes_tight_loop(window, index, target))
		return only(window, target);
	return only(window, target) | next;
}

static bool leads_to(const struct window *window, size_t from, size_t to)
{
	uint64_t seen = 0;

	for (uint64_t waiting = only(window, from); waiting; waiting &= ~seen) {
		size_t index = __builtin_ctzll(waiting);

		seen |= only(window, index);
		waiting |= successors(window, index);
	}
	return seen & only(window, to);
}

bool is_in_retry_loop(const struct space *space, uint64_t branch)
{
	const struct mapping *mapping = space_find(space, branch);

	if (!mapping)
		return false;

	size_t index = MIN(WINDOW / 2, (branch - mapping->range.start) / WORD);
	struct window window = {.start = branch - index * WORD};

	window.count = space_read(space, window.start, window.words, sizeof window.words) / WORD;
	for (size_t i = 0; i < window.count; i++)
		if (is_store_exclusive(window.words[i]) && leads_to(&window, i, index) &&
		    leads_to(&window, index, i))
			return true;
	return false;
}
