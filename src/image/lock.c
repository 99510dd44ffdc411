/* The lock behind what images and spaces build on first use. */
#include "image/private.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void lazy_lock(void)
{
	pthread_mutex_lock(&mutex);
}

void lazy_unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

/* Registered first so that fork takes this lock last, as everyone else does. */
__attribute__((constructor(101))) static void hold_across_fork(void)
{
	pthread_atfork(lazy_lock, lazy_unlock, lazy_unlock);
}
