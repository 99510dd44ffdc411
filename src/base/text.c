/* Numbers in text, and escaping. */
#include "base/text.h"

#include "base/util.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
	LAST_CHARACTER = 0x10ffff,
	REPLACEMENT = 0xfffd,
};

bool text_to_number(const char *text, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return !errno && !*end && isdigit((unsigned char)*text);
}

/* The length of the UTF-8 sequence at `text`, or 0 if it is malformed. */
static int read_character(const char *text, uint32_t *character)
{
	static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	uint8_t first = *text;
	int length = first < 0x80 ? 1 : first < 0xc0 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;

	*character = length == 1 ? first : first & (0xff >> length);
	for (int i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*character = *character << 6 | (text[i] & 0x3f);
	}
	if (*character < least[length] || *character > LAST_CHARACTER ||
	    (*character >= 0xd800 && *character <= 0xdfff))
		return 0;
	return length;
}

/* Includes the characters that break lines or change the direction of text. */
static bool is_control(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

/* The length of the printable character that starts `text`, or 0. */
static size_t printable_length(const char *text)
{
	uint32_t character;
	int length = read_character(text, &character);

	return length && !is_control(character) ? length : 0;
}

static void write_escaped(FILE *file, const char *text, const char *reserved, bool is_quoted)
{
	flockfile(file);
	while (*text) {
		size_t length = strchr(reserved, *text) ? 0 : printable_length(text);

		if (is_quoted && (!length || *text == '"' || *text == '\\'))
			putc('\\', file);
		if (length)
			fwrite_unlocked(text, 1, length, file);
		else
			fprintf(file, "\\x%02x", (uint8_t)*text);
		text += MAX(length, 1);
	}
	funlockfile(file);
}

void write_text(FILE *file, const char *text, const char *reserved)
{
	write_escaped(file, text, reserved, false);
}

void write_quoted(FILE *file, const char *text, const char *reserved)
{
	write_escaped(file, text, reserved, true);
}

void write_json_string(FILE *file, const char *text)
{
	flockfile(file);
	fputc('"', file);
	while (*text) {
		uint32_t character;
		int length = read_character(text, &character);

		if (!length || is_control(character))
			fprintf(file, "\\u%04x", length ? character : REPLACEMENT);
		else if (character == '"' || character == '\\')
			fprintf(file, "\\%c", *text);
		else
			fwrite_unlocked(text, 1, length, file);
		text += length ?: 1;
	}
	fputc('"', file);
	funlockfile(file);
}
