/* For the launcher and the guest's init, where any failure of plumbing ends the program. */
#ifndef BOARD_SUPPORT_H
#define BOARD_SUPPORT_H

#include <err.h>
#include <stdarg.h>
#include <stdio.h>

#include "protocol.h"

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

/* Passes on the result of a system call that succeeded. */
static inline long must(long result, const char *action)
{
	if (result < 0)
		err(EXIT_BOARD_FAILED, "%s", action);
	return result;
}

static inline void *must_have(void *result, const char *action)
{
	if (!result)
		err(EXIT_BOARD_FAILED, "%s", action);
	return result;
}

/* Formats into new memory. */
__attribute__((format(printf, 1, 2))) static inline char *text(const char *format, ...)
{
	va_list arguments;
	char *result;

	va_start(arguments, format);
	must(vasprintf(&result, format, arguments), "formatting text");
	va_end(arguments);
	return result;
}

#endif
