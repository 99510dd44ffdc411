/* Escaping, and the phrase for a place in the code. */
#include "analysis/text.h"

#include "base/error.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <string.h>

/* The length of the printable character that starts `text`, or 0. */
static size_t printable_length(const char *text)
{
	uint32_t character;
	int length = read_character(text, &character);

	return length && !is_control(character) ? length : 0;
}

static void write_escaped(FILE *file, const char *text, const char *reserved, bool is_quoted)
{
	while (*text) {
		size_t length = strchr(reserved, *text) ? 0 : printable_length(text);

		if (is_quoted && (!length || *text == '"' || *text == '\\'))
			putc('\\', file);
		if (length)
			fwrite(text, 1, length, file);
		else
			fprintf(file, "\\x%02x", (uint8_t)*text);
		text += MAX(length, 1);
	}
}

void write_text(FILE *file, const char *text, const char *reserved)
{
	write_escaped(file, text, reserved, false);
}

void write_quoted(FILE *file, const char *text, const char *reserved)
{
	write_escaped(file, text, reserved, true);
}

int finish_writing(FILE *file)
{
	if (fflush(file) != 0)
		return fail(errno, "cannot write the output: %m");
	return ferror(file) ? fail(EIO, "cannot write the output") : 0;
}

struct phrase describe_place(const struct function *function, struct place place)
{
	bool is_within =
		function->symbol && place.offset - function->key.offset <= function->symbol->size;
	bool is_named = is_within && function->is_named;
	const char *name = is_named || !place.module->image ? function->name
							    : image_short_name(place.module->image);
	uint64_t offset =
		is_named ? place.offset - function->key.offset : place_link_address(place);
	struct cstrace_line line;
	struct phrase phrase;

	if (place_line(place, &line))
		snprintf(phrase.text, sizeof phrase.text,
			 "%.140s+0x%" PRIx64 " (%.60s:%" PRIu32 ")", name, offset,
			 basename(line.file), line.line);
	else
		snprintf(phrase.text, sizeof phrase.text, "%.200s+0x%" PRIx64, name, offset);
	return phrase;
}
