/* The guest's RAM, which the plugin maps as well as QEMU. */
#ifndef BOARD_RAM_H
#define BOARD_RAM_H

#include <stdint.h>

void ram_map(int file, uint64_t size);
/* Returns NULL unless all of the range is RAM. */
void *ram_at(uint64_t physical, uint64_t size);

#endif
