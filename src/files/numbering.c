/* Looks keys up in a tree. */
#include "files/numbering.h"

#include <search.h>

struct node {
	uint64_t key;
	int number;
};

static int compare_keys(const void *left, const void *right)
{
	return ORDER(((const struct node *)left)->key, ((const struct node *)right)->key);
}

int number_of(struct numbering *numbering, uint64_t key)
{
	struct node wanted = {key, numbering->keys.count + 1};
	struct node **found = tfind(&wanted, &numbering->tree, compare_keys);

	if (!key || found)
		return found ? (*found)->number : 0;
	if (APPEND(numbering->keys, key))
		return -ENOMEM;

	struct node *added = malloc(sizeof *added);

	if (added)
		*added = wanted;
	if (!added || !tsearch(added, &numbering->tree, compare_keys)) {
		free(added);
		return fail_no_memory();
	}
	return wanted.number;
}

void numbering_clear(struct numbering *numbering)
{
	tdestroy(numbering->tree, free);
	free(numbering->keys.items);
}
