/* The module's tests share one boot of the board. Each loads the driver that it needs. */
#ifndef TESTS_MODULE_TESTS_H
#define TESTS_MODULE_TESTS_H

#include "base/clock.h"
#include "capture/support.h"
#include "module/drivers.h"
#include "module/owner.h"

#define MIB (KIB * KIB)
#define PATIENCE (60 * SECOND) /* for what is sure to happen */

enum {
	BYTES_PER_STEP = 4 /* of walk(), at the least */
};

/* Each returns how many of its tests failed. */
int test_sharing(void);
int test_loss(void);
int test_lifecycle(void);

#endif
