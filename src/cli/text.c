/* Escapes text for terminals and for JSON. */
#include "cli/text.h"

#include <stdbool.h>
#include <stdint.h>

enum {
	REPLACEMENT = 0xfffd,
	LAST_CHARACTER = 0x10ffff,
};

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

void put_text(FILE *out, const char *text)
{
	while (*text) {
		uint32_t character;
		int length = read_character(text, &character);

		if (length && !is_control(character)) {
			fwrite_unlocked(text, 1, length, out);
			text += length;
		} else {
			fprintf(out, "\\x%02x", (uint8_t)*text++);
		}
	}
}

void put_json_string(FILE *out, const char *text)
{
	fputc('"', out);
	while (*text) {
		uint32_t character;
		int length = read_character(text, &character);

		if (!length || is_control(character))
			fprintf(out, "\\u%04x", length ? character : REPLACEMENT);
		else if (character == '"' || character == '\\')
			fprintf(out, "\\%c", *text);
		else
			fwrite_unlocked(text, 1, length, out);
		text += length ?: 1;
	}
	fputc('"', out);
}
