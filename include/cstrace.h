/* libcstrace: see exactly what code did on Arm.
 *
 * A function that can fail returns a negative errno, and cstrace_error() then gives the cause. */
#ifndef CSTRACE_H
#define CSTRACE_H

#include <cstrace/coverage.h>
#include <cstrace/expect.h>
#include <cstrace/file.h>
#include <cstrace/profile.h>
#include <cstrace/stream.h>
#include <cstrace/symbols.h>
#include <cstrace/trace.h>
#include <cstrace/tracer.h>

#endif
