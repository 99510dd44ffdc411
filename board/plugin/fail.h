/* How the plugin gives up. */
#ifndef BOARD_FAIL_H
#define BOARD_FAIL_H

#include <err.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

/* Ends the emulator, and with it the run. */
__attribute__((format(printf, 1, 2))) static inline _Noreturn void fail_run(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vwarnx(format, arguments);
	va_end(arguments);
	_exit(EXIT_FAILURE);
}

#endif
