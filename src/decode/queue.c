#include "decode/queue.h"

#include <string.h>

void queue_init(struct queue *queue)
{
	memset(queue, 0, offsetof(struct queue, elements));
	queue->next = queue->ready = queue->end = queue->elements;
}

static bool is_note(const struct element *element)
{
	return element->kind == ELEMENT_TIME || element->kind == ELEMENT_CYCLES;
}

static void drop_event(struct element *element)
{
	*element = (struct element){.atoms = element->atoms, .kind = ELEMENT_ATOMS};
}

/* The newest element with an atom, unless a later event comes between; also drops the addresses
 * that were given for that atom. */
static struct element *drop_targets_of_newest_atom(struct queue *queue)
{
	for (struct element *element = queue->end; element-- > queue->ready;) {
		if (element->kind == ELEMENT_ADDRESS)
			drop_event(element);
		else if (element->speculative || element->kind == ELEMENT_TRACE_ON)
			break;
		if (element->atoms != NO_ATOMS)
			return element;
	}
	return NULL;
}

/* Takes trailing atoms back out of their element, so that the next address joins them. */
static void loosen_last_atoms(struct queue *queue)
{
	while (!queue->loose_count && queue->end > queue->ready) {
		const struct element *last = queue->end - 1;
		unsigned count = count_atoms(last->atoms);

		if (last->kind != ELEMENT_ATOMS || count > MOST_LOOSE_ATOMS)
			return;
		queue->loose_atoms = last->atoms ^ 1ULL << count;
		queue->loose_count = count;
		queue->queued -= count;
		queue->end--;
	}
}

void queue_address(struct queue *queue, uint64_t address)
{
	if (queue->most_speculative && !queue->loose_count) {
		drop_targets_of_newest_atom(queue);
		loosen_last_atoms(queue);
	}
	queue_push(queue, (struct element){.kind = ELEMENT_ADDRESS, .value = address});
}

bool queue_cancel(struct queue *queue, uint64_t count)
{
	uint32_t uncommitted = queue_uncommitted(queue);

	if (count > uncommitted)
		return false;
	uncommitted -= count;
	if (count < queue->loose_count) {
		queue->loose_count -= count;
		queue->loose_atoms &= (1ULL << queue->loose_count) - 1;
		queue_set_uncommitted(queue, uncommitted);
		return true;
	}
	queue_gather_atoms(queue);

	/* If the queue runs out first, the rest were from before decoding started. */
	for (struct element *element = queue->end; count && element-- > queue->ready;) {
		count -= element->speculative;
		if (!is_note(element))
			drop_event(element);

		unsigned held = count_atoms(element->atoms), kept = held - MIN(held, count);

		element->atoms = (element->atoms & ((1ULL << kept) - 1)) | 1ULL << kept;
		count -= held - kept;
	}
	loosen_last_atoms(queue);
	queue_set_uncommitted(queue, uncommitted);
	return true;
}

void queue_mispredict(struct queue *queue)
{
	if (queue->loose_count) {
		queue->loose_atoms ^= 1ULL << (queue->loose_count - 1);
		return;
	}

	struct element *element = drop_targets_of_newest_atom(queue);

	if (element)
		element->atoms ^= 1ULL << count_atoms(element->atoms) >> 1;
	loosen_last_atoms(queue);
}

void queue_break(struct queue *queue, struct element element)
{
	queue_cancel(queue, queue_uncommitted(queue));
	queue_push(queue, element);
	queue_set_uncommitted(queue, 0);
	queue->ready = queue->end;
}

bool queue_release(struct queue *queue)
{
	queue_gather_atoms(queue);

	/* The newest committed atom can still be mispredicted, so it stays too. */
	int64_t to_hold = queue->most_speculative ? queue_uncommitted(queue) + 1LL : 0;
	struct element *first_held = queue->end;

	while (to_hold > 0 && first_held > queue->ready) {
		first_held--;
		to_hold -= first_held->speculative + count_atoms(first_held->atoms);
	}
	if (queue->end - first_held > MOST_HELD_ELEMENTS) {
		if (queue_uncommitted(queue))
			return false;
		first_held = queue->end;
	}
	queue->ready = first_held;
	return true;
}

void queue_recycle(struct queue *queue)
{
	size_t walked = queue->next - queue->elements;

	memmove(queue->elements, queue->next, (queue->end - queue->next) * sizeof *queue->next);
	queue->next -= walked;
	queue->ready -= walked;
	queue->end -= walked;
}
