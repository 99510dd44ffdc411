/* Checks that a comparison takes one path, whichever byte of the guess is wrong.
 * The build sets EQUAL to each of the functions in compare.h. */
#include "compare.h"

#include <cstrace/cmocka.h>

static void path_does_not_depend_on_the_guess(void **state)
{
	uint8_t secret[64] = "correct horse battery staple", guess[sizeof secret];

	(void)state;
	memcpy(guess, secret, sizeof guess);

	struct cstrace_path *right = cstrace_run(EQUAL, secret, guess, sizeof secret);

	for (size_t wrong = 0; wrong < sizeof guess; wrong++) {
		guess[wrong] ^= 1;
		cstrace_assert_same_path(right, cstrace_run(EQUAL, secret, guess, sizeof secret));
		guess[wrong] ^= 1;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cstrace_unit_test(path_does_not_depend_on_the_guess)};

	return cstrace_run_tests(tests);
}
