#include "base/error.h"

#include <cstrace/trace.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
	SENTENCE_SIZE = 1024
};

static _Thread_local char last_error[SENTENCE_SIZE];

void set_error(const char *format, ...)
{
	char sentence[SENTENCE_SIZE];
	int saved_errno = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence, sizeof sentence, format, arguments);
	va_end(arguments);
	memcpy(last_error, sentence, strlen(sentence) + 1);
	errno = saved_errno;
}

const char *cstrace_error(void)
{
	return last_error[0] ? last_error : "no error";
}
