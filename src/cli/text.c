/* Escapes text for terminals and for JSON. */
#include "cli/text.h"

#include "base/utf8.h"

enum {
	REPLACEMENT = 0xfffd
};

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
