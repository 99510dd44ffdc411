/* Numbers things from 1, in the order in which they are first seen. */
#ifndef FILES_NUMBERING_H
#define FILES_NUMBERING_H

#include "files/list.h"

/* Starts zeroed. */
struct numbering {
	void *tree;
	LIST(uint64_t) keys; /* pointers or numbers */
};

/* The key's number, or -ENOMEM. The key 0 has the number 0. */
int number_of(struct numbering *numbering, uint64_t key);
void numbering_clear(struct numbering *numbering);

/* The pointer that has a number. */
static inline void *numbered(const struct numbering *numbering, size_t number)
{
	return (void *)(uintptr_t)numbering->keys.items[number - 1];
}

#endif
