/* A thread that stays on CPU 2, inside one region, while a test does something on the others. */
#ifndef TESTS_MODULE_BYSTANDER_H
#define TESTS_MODULE_BYSTANDER_H

#include "capture/support.h"

enum {
	BYSTANDER_STEPS = 200
};

/* Returns once it has taken half its steps. */
void bystander_start(void);

/* Lets it take the rest, and gives what it traced. */
struct summary bystander_finish(void);

#endif
