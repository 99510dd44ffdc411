/* Elements on their way from the parser to the walker. Speculative ones wait here until they are
 * committed, cancelled or corrected. */
#ifndef DECODE_QUEUE_H
#define DECODE_QUEUE_H

#include "decode/element.h"

enum {
	ELEMENTS_PER_ROUND = 4096,
	MOST_HELD_ELEMENTS = 1024,
	/* A round may also finish what the last began, and end in a gap. */
	QUEUE_CAPACITY = MOST_HELD_ELEMENTS + ELEMENTS_PER_ROUND + 16,
	MOST_LOOSE_ATOMS = MOST_ATOMS - 24, /* leaves room for the longest atom packet */
};

struct queue {
	struct element *next;  /* the walker's place */
	struct element *ready; /* elements from here on may still change */
	struct element *end;

	/* Atoms that are not yet in an element, without the 1 above them. */
	uint64_t loose_atoms;
	unsigned loose_count;

	/* Atoms and speculative events ("P0 elements") in elements so far, and how many of all,
	 * loose atoms included, are known to be committed. So are any past `most_speculative`. */
	int64_t queued, committed;
	uint32_t most_speculative;

	struct element elements[QUEUE_CAPACITY];
};

void queue_init(struct queue *queue);

/* Appends an event after the loose atoms. */
static inline void queue_push(struct queue *queue, struct element element)
{
	element.atoms = queue->loose_atoms | 1ULL << queue->loose_count;
	*queue->end++ = element;
	queue->queued += queue->loose_count + element.speculative;
	queue->loose_atoms = queue->loose_count = 0;
}

static inline void queue_gather_atoms(struct queue *queue)
{
	if (queue->loose_count)
		queue_push(queue, (struct element){.kind = ELEMENT_ATOMS});
}

static inline void queue_atoms(struct queue *queue, uint32_t atoms, unsigned count)
{
	queue->loose_atoms |= (uint64_t)atoms << queue->loose_count;
	queue->loose_count += count;
	if (queue->loose_count > MOST_LOOSE_ATOMS)
		queue_gather_atoms(queue);
}

/* On a core that speculates, a second address in a row corrects the first. */
void queue_address(struct queue *queue, uint64_t address);

static inline int64_t queue_total(const struct queue *queue)
{
	return queue->queued + queue->loose_count;
}

static inline uint32_t queue_uncommitted(const struct queue *queue)
{
	return MIN(queue_total(queue) - queue->committed, (int64_t)queue->most_speculative);
}

/* Decoding may start while elements that it never saw are uncommitted. */
static inline void queue_set_uncommitted(struct queue *queue, uint32_t count)
{
	queue->committed = queue_total(queue) - count;
}

/* Both are false if fewer than `count` are uncommitted. */
static inline bool queue_commit(struct queue *queue, uint64_t count)
{
	uint32_t uncommitted = queue_uncommitted(queue);

	if (count > uncommitted)
		return false;
	queue_set_uncommitted(queue, uncommitted - count);
	return true;
}

bool queue_cancel(struct queue *queue, uint64_t count);

/* Flips the newest atom. */
void queue_mispredict(struct queue *queue);

/* Drops what is uncommitted, appends a STOP or a GAP, and makes everything ready. */
void queue_break(struct queue *queue, struct element element);

/* Makes ready what can no longer change. False if too much is left. */
bool queue_release(struct queue *queue);

/* Makes room for a round. No more than MOST_HELD_ELEMENTS may be left to walk. */
void queue_recycle(struct queue *queue);

#endif
