/* Chooses where the calling thread runs. */
#ifndef TESTS_COMMON_CPU_H
#define TESTS_COMMON_CPU_H

/* -1 lets it run anywhere. Aborts on failure, so any thread or child may call it. */
void move_to_cpu(int cpu);

#endif
