/* Three faults, each behind a word that is compared a byte at a time. Guessing finds a word of 4
 * bytes once in 4 billion tries; coverage shows each byte that is right. */
#include "planted.h"

#include <stdlib.h>

static int *volatile nowhere;

/* Being volatile, the bytes cannot be compared all at once. */
#define HAS_FOUR(bytes, word)                                                                      \
	((bytes)[0] == (word)[0] && (bytes)[1] == (word)[1] && (bytes)[2] == (word)[2] &&          \
	 (bytes)[3] == (word)[3])

void planted_parse_shallow(const uint8_t *data, size_t size)
{
	const volatile uint8_t *bytes = data;

	if (size >= 4 && HAS_FOUR(bytes, "NULL"))
		*nowhere = 1;
	if (size >= 4 && HAS_FOUR(bytes, "STOP"))
		abort();
}

void planted_parse_deep(const uint8_t *data, size_t size)
{
	const volatile uint8_t *bytes = data;

	if (size >= 8 && HAS_FOUR(bytes, "Deep") && HAS_FOUR(bytes + 4, "Bug!"))
		abort();
}
