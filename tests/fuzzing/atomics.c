/* The loops that compilers make of atomic operations on a core without LSE. */
#include <stdatomic.h>
#include <stdint.h>

void atomics_add(_Atomic uint64_t *word)
{
	atomic_fetch_add(word, 1);
}

void atomics_exchange(_Atomic uint64_t *word)
{
	atomic_exchange(word, 1);
}

void atomics_strong(_Atomic uint64_t *word)
{
	atomic_compare_exchange_strong(word, &(uint64_t){0}, 1);
}

void atomics_weak(_Atomic uint64_t *word)
{
	uint64_t old = atomic_load(word);

	while (!atomic_compare_exchange_weak(word, &old, 3 * old + 1))
		continue;
}

void atomics_weak_with_test(_Atomic uint64_t *word)
{
	uint64_t old = atomic_load(word);

	while (old < 7 && !atomic_compare_exchange_weak(word, &old, 7))
		continue;
}

void atomics_spin_lock(_Atomic uint64_t *word)
{
	while (atomic_exchange(word, 1))
		continue;
}

/* The outer loop depends on the input, and must still be counted. */
void atomics_add_often(_Atomic uint64_t *word)
{
	for (uint64_t left = *word; left; left--)
		atomic_fetch_add(word, 1);
}
