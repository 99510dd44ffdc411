/* The code of the running process. */
#ifndef IMAGE_PROCESS_H
#define IMAGE_PROCESS_H

#include "image/space.h"

#pragma GCC visibility push(hidden)

/* Changes whenever an object is loaded or unloaded. It makes no system call. Read it before taking
 * a snapshot, so that a load in between is noticed next time. */
uint64_t process_generation(void);

/* Makes a space of every loaded object, the vDSO included, which stays readable after dlclose. The
 * caller may map more into it. Images are shared with `previous`, which may be NULL. */
int process_snapshot(struct space **space, const struct space *previous);

/* Copies the vDSO alone. */
int process_vdso(struct image **image);

#pragma GCC visibility pop

#endif
