/* The lock behind what images and spaces build on first use. */
#include "image/private.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void take(void)
{
	pthread_mutex_lock(&mutex);
}

static void hold_across_fork(void)
{
	pthread_atfork(take, lazy_unlock, lazy_unlock);
}

void lazy_lock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, hold_across_fork);
	take();
}

void lazy_unlock(void)
{
	pthread_mutex_unlock(&mutex);
}
