/* The record of execution, against code whose path is known. */
#include <pthread.h>
#include <sys/mman.h>

#include "sequences.h"
#include "support.h"
#include "truth.h"

#define MOST_ENTRIES 4096

static struct board_branch entries[MOST_ENTRIES];

static uint64_t address_in(void (*function)(void), int instruction)
{
	return (uintptr_t)function + instruction * INSTRUCTION_SIZE;
}

static const struct board_branch *find_entry(enum board_kind kind, uint64_t from, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (entries[i].kind == kind && entries[i].from == from)
			return &entries[i];
	return NULL;
}

static void every_kind_of_entry_is_exact(void **state)
{
	static const struct {
		enum board_kind kind;
		int from, to;
		uint32_t instructions;
	} expected[] = {
		{BOARD_CONDITIONAL, 1, 2, 2},	{BOARD_JUMP, 2, 4, 1},
		{BOARD_CALL, 4, 3, 1},		{BOARD_RETURN, 3, 5, 1},
		{BOARD_INDIRECT_CALL, 6, 3, 2}, {BOARD_RETURN, 3, 7, 1},
		{BOARD_SYSTEM_CALL, 9, 10, 3},	{BOARD_TRAP, 10, 11, 0},
	};

	(void)state;
	board_truth_start();
	every_kind();
	board_truth_stop();

	/* The call comes before these, and the jump back and the stop after. */
	assert_int_equal(board_truth_read(entries, MOST_ENTRIES), COUNT_OF(expected) + 3);
	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		const struct board_branch *entry = &entries[i + 1];

		assert_int_equal(entry->kind, expected[i].kind);
		assert_int_equal(entry->from, address_in(every_kind, expected[i].from));
		assert_int_equal(entry->to, address_in(every_kind, expected[i].to));
		assert_int_equal(entry->instructions, expected[i].instructions);
		assert_int_equal(entry->taken, entry->kind != BOARD_CONDITIONAL);
	}
	assert_int_equal(entries[COUNT_OF(expected) + 1].kind, BOARD_INDIRECT_JUMP);
	assert_int_equal(entries[COUNT_OF(expected) + 2].kind, BOARD_STOP);
	assert_int_equal(board_truth_counts().system_calls, 1);
	assert_int_equal(board_truth_read(entries, MOST_ENTRIES), 0);
}

static void the_marks_are_not_counted(void **state)
{
	(void)state;
	assert_true(board_present());
	__asm__ volatile("movz xzr, %0\n\tnop\n\tnop\n\tnop\n\tmovz xzr, %1"
			 :
			 : "i"(BOARD_MARK_COUNT), "i"(BOARD_MARK_STOP));
	assert_int_equal(board_truth_counts().instructions, 3);
	assert_int_equal(board_truth_counts().entries, 0);
}

static __attribute__((noinline)) struct board_counts count_rounds(long rounds)
{
	board_truth_start_counting();
	count_down(rounds);
	board_truth_stop();
	return board_truth_counts();
}

static void *count_many_rounds(void *counts)
{
	*(struct board_counts *)counts = count_rounds(5000001);
	return NULL;
}

static void threads_are_counted_apart_through_preemption(void **state)
{
	struct board_counts one_round = count_rounds(1);
	struct board_counts counts[5];
	pthread_t threads[COUNT_OF(counts)];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, count_many_rounds, &counts[i]),
				 0);
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		pthread_join(threads[i], NULL);
		assert_int_equal(counts[i].instructions - one_round.instructions, 10000000);
		assert_int_equal(counts[i].branches - one_round.branches, 5000000);
		assert_true(counts[i].other_exceptions > 0);
	}
}

static void a_faulting_instruction_counts_once(void **state)
{
	char *pages = mmap(NULL, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t store = (uintptr_t)store_to + INSTRUCTION_SIZE;

	(void)state;
	board_truth_start();
	store_to(pages);
	board_truth_stop();
	size_t count = board_truth_read(entries, MOST_ENTRIES);

	assert_null(find_entry(BOARD_FAULT, store, count));
	assert_int_equal(entries[1].kind, BOARD_RETURN);
	assert_int_equal(entries[1].instructions, 3);

	board_truth_start_with_exceptions();
	store_to(pages + PAGE_BYTES);
	board_truth_stop();
	assert_non_null(find_entry(BOARD_FAULT, store, board_truth_read(entries, MOST_ENTRIES)));
	munmap(pages, 2 * PAGE_BYTES);
}

static void signals_show_their_entry_and_return(void **state)
{
	int handlers = 0, returns = 0;

	(void)state;
	step_over_traps();
	board_truth_start();
	trap_twice();
	board_truth_stop();
	size_t count = board_truth_read(entries, MOST_ENTRIES);

	for (size_t i = 0; i < count; i++) {
		if (entries[i].kind == BOARD_TRAP) {
			assert_int_equal(entries[i].from, address_in(trap_twice, handlers++));
			assert_int_equal(entries[i].to, (uintptr_t)skip_instruction);
		} else if (entries[i].kind == BOARD_SYSTEM_CALL) {
			assert_int_equal(entries[i].to, address_in(trap_twice, ++returns));
		}
	}
	assert_int_equal(handlers, 2);
	assert_int_equal(returns, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_entry_is_exact),
		cmocka_unit_test(the_marks_are_not_counted),
		cmocka_unit_test(threads_are_counted_apart_through_preemption),
		cmocka_unit_test(a_faulting_instruction_counts_once),
		cmocka_unit_test(signals_show_their_entry_and_return),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
