/* The code under test, which knows nothing of libcstrace. */
#include "compare.h"

#include <string.h>

bool equal_sound(const uint8_t *secret, const uint8_t *guess, size_t size)
{
	uint8_t difference = 0;

	for (size_t i = 0; i < size; i++)
		difference |= secret[i] ^ guess[i];
	return difference == 0;
}

bool equal_early_exit(const uint8_t *secret, const uint8_t *guess, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (secret[i] != guess[i])
			return false;
	return true;
}

bool equal_by_memcmp(const uint8_t *secret, const uint8_t *guess, size_t size)
{
	return memcmp(secret, guess, size) == 0;
}
