/* Three ways to check a guess against a secret. Only the first is safe. */
#ifndef COMPARE_H
#define COMPARE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool equal_sound(const uint8_t *secret, const uint8_t *guess, size_t size);
bool equal_early_exit(const uint8_t *secret, const uint8_t *guess, size_t size);
bool equal_by_memcmp(const uint8_t *secret, const uint8_t *guess, size_t size);

#endif
