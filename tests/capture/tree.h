/* Builds the part of sysfs that describes a machine's CoreSight, in a temporary folder. */
#ifndef TESTS_CAPTURE_TREE_H
#define TESTS_CAPTURE_TREE_H

#include "common/assertions.h"
#include "common/tracer_options.h"

#define tree_test(test) cmocka_unit_test_teardown(test, tree_remove)

/* Starts a machine that has the PMU and so many CPUs, and returns its root. */
const char *tree_start(const char *kernel_release, int cpus);
int tree_remove(void **state);

/* Writes a line to a path under the root. */
__attribute__((format(printf, 2, 3))) void tree_write(const char *line, const char *format, ...);

void tree_add_sink(const char *name);
void tree_add_link(const char *from, const char *to);

/* Gives a CPU the tracer etmN, whose output goes to `to` unless that is NULL. */
void tree_add_tracer(int cpu, const char *to);

#endif
