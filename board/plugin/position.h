/*
 * Where a CPU is. QEMU 7.2 translates code anew for each address that it is mapped at. Later ones
 * share the translation, so there only the program counter tells where a block is running.
 */
#ifndef BOARD_POSITION_H
#define BOARD_POSITION_H

#include <stdbool.h>
#include <stdint.h>

bool can_read_registers(void);
/* For a callback at the start of a block, registered with QEMU_READS_REGISTERS. */
uint64_t read_program_counter(unsigned cpu);

#endif
