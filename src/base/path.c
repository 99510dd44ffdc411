#include "base/path.h"

#include <stdarg.h>
#include <stdio.h>

char *format_path(char path[PATH_MAX], const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (vsnprintf(path, PATH_MAX, format, arguments) >= PATH_MAX)
		path[0] = '\0';
	va_end(arguments);
	return path;
}
