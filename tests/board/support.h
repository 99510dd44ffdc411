/* What the tests of the board share. */
#ifndef TESTS_BOARD_SUPPORT_H
#define TESTS_BOARD_SUPPORT_H

#include "common/cpu.h"
#include "common/truth_entry.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

#endif
