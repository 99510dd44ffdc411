/* Reads the adapters' environment variables, and reports trouble. */
#include "settings.h"

#include <ctype.h>
#include <fnmatch.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	USUAL_COUNTERS = 1 << 16,
	FEWEST_COUNTERS = 1 << 8,
	MOST_COUNTERS = 1 << 22, /* as many as afl-showmap and afl-tmin accept */
	MESSAGE_SIZE = 4096,
};

/* Their paths depend on the state of the heap and on alignment, more than on the input. */
static const char *const runtime_modules[] = {
	"ld-*",	      "linux-vdso.*", "libc.*",	      "libc-*",	     "libm.*",	    "libm-*",
	"libdl.*",    "librt.*",      "libpthread*",  "libgcc_s.*",  "libstdc++.*", "libc++*",
	"libatomic*", "lib*san.so*",  "libclang_rt*", "libunwind.*", "libcstrace.*"};

static int report_fd = STDERR_FILENO;

static void say(const char *format, va_list arguments)
{
	char message[MESSAGE_SIZE];

	vsnprintf(message, sizeof message, format, arguments);
	dprintf(report_fd, "cstrace: %s\n", message);
}

void cstrace_fuzz_warn(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
}

void cstrace_fuzz_die(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	_exit(ADAPTER_FAILED);
}

void cstrace_fuzz_report_to(int fd)
{
	report_fd = fd;
}

/* NULL if the variable is unset or empty. */
static const char *setting(const char *variable)
{
	const char *text = getenv(variable);

	return text && *text ? text : NULL;
}

size_t cstrace_fuzz_number(const char *variable, size_t usual, size_t least, size_t most)
{
	const char *text = setting(variable);
	char *end;

	if (!text)
		return usual;

	unsigned long long number = strtoull(text, &end, 10);

	if (*end || number < least || number > most)
		cstrace_fuzz_die("%s is \"%s\"; give a number from %zu to %zu", variable, text,
				 least, most);
	return number;
}

size_t cstrace_fuzz_counter_count(void)
{
	return cstrace_fuzz_number("CSTRACE_FUZZ_COUNTERS", USUAL_COUNTERS, FEWEST_COUNTERS,
				   MOST_COUNTERS);
}

bool cstrace_fuzz_wants_coverage(void)
{
	const char *names = setting(MODULES_VARIABLE);

	return !names || strcmp(names, "none") != 0;
}

static bool is_runtime(const char *path)
{
	for (size_t i = 0; i < sizeof runtime_modules / sizeof *runtime_modules; i++)
		if (fnmatch(runtime_modules[i], basename(path), 0) == 0)
			return true;
	return false;
}

static int filter_unless_runtime(struct dl_phdr_info *module, size_t size, void *tracer)
{
	(void)size;
	if (is_runtime(module->dlpi_name))
		return 0;
	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		const void *start = (void *)(module->dlpi_addr + segment->p_vaddr);

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    cstrace_filter_range(tracer, start, segment->p_memsz) != 0)
			cstrace_fuzz_die("%s", cstrace_error());
	}
	return 0;
}

static char *trim(char *text)
{
	for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
		text[--length] = '\0';
	return text + strspn(text, " \t");
}

void cstrace_fuzz_filter_modules(struct cstrace *tracer)
{
	const char *names = setting(MODULES_VARIABLE);

	if (!names) {
		dl_iterate_phdr(filter_unless_runtime, tracer);
		return;
	}

	char *rest = strdupa(names);

	for (char *name; (name = strsep(&rest, ","));)
		if (cstrace_filter_module(tracer, trim(name)) != 0)
			cstrace_fuzz_die(MODULES_VARIABLE ": %s", cstrace_error());
}
