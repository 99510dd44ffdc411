/* Functions whose every instruction is known, and labels inside them. */
#ifndef TESTS_BOARD_SEQUENCES_H
#define TESTS_BOARD_SEQUENCES_H

#define PAGE_BYTES 4096

#ifndef __ASSEMBLER__
#include <signal.h>
#include <stdint.h>

/* Two instructions a round, and a return. */
void count_down(long rounds);
/* One of each kind of branch, an isb, a system call and an mrs that the kernel emulates. */
void every_kind(void);
/* A nop, the store, and a return. */
void store_to(char *address);
/* A brk, an undefined instruction, and a return. */
void trap_twice(void);
/* Four nops and a return. The label is at the third. */
void straight_line(void);
extern const uint32_t straight_line_middle[];
/* A return, alone on its page. */
void far_away(void);

static inline void skip_instruction(int number, siginfo_t *information, void *context)
{
	(void)number, (void)information;
	((ucontext_t *)context)->uc_mcontext.pc += sizeof(uint32_t);
}

static inline void step_over_traps(void)
{
	struct sigaction action = {.sa_sigaction = skip_instruction, .sa_flags = SA_SIGINFO};

	sigaction(SIGTRAP, &action, NULL);
	sigaction(SIGILL, &action, NULL);
}
#endif

#endif
