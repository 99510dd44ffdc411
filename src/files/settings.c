/* Reads .ini files through inih, which is given each line in a form that it takes. */
#include "files/settings.h"

#include "base/error.h"
#include "base/text.h"
#include "files/bytes.h"

#include <ctype.h>
#include <iconv.h>
#include <ini.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define UTF16_LITTLE_MARK "\xff\xfe"
#define UTF16_BIG_MARK "\xfe\xff"

enum {
	LONGEST_LINE = 65536,
	MOST_SETTINGS = 20000,
	LARGEST_FILE = 1 << 20,
};

struct parser {
	struct settings *settings;
	struct bytes rest;
	int line_number, section_line;
	char line[LONGEST_LINE + 1];
	const char *unsent; /* of the line */
	bool continuing;
	int error;
};

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = 0;
	return text + strspn(text, " \t");
}

/* Copies the next line, which may end in LF, CRLF or CR. */
static bool take_line(struct parser *parser)
{
	size_t length = 0;

	while (length < parser->rest.size && !strchr("\r\n", parser->rest.data[length]))
		length++;
	parser->line_number++;
	if (length > LONGEST_LINE || (length < parser->rest.size && !parser->rest.data[length])) {
		parser->error =
			fail(EBADMSG, "%s:%d: the line is not text, or is over %d bytes long",
			     parser->settings->path, parser->line_number, LONGEST_LINE);
		return false;
	}
	memcpy(parser->line, parser->rest.data, length);
	parser->line[length] = 0;
	parser->rest = bytes_from(parser->rest, length);
	parser->rest = bytes_from(parser->rest, bytes_start_with(parser->rest, "\r\n") ? 2 : 1);
	return true;
}

/* inih takes an indented line for a continuation, and the colon of "R(id:4)=1" for an "=". */
static const char *plain_line(char *line)
{
	line = trim(line);
	if (*line == ';' || *line == '#')
		return "";

	char *comment = strstr(line, " #") ?: strstr(line, "\t#");

	if (comment) {
		*comment = 0;
		trim(line);
	}

	char *equals = strchr(line, '=');
	char *attributes = strchr(line, '(');

	if (*line != '[' && equals && attributes && attributes < equals)
		memmove(attributes, equals, strlen(equals) + 1);
	return line;
}

/* inih's lines are short, so a longer one goes in parts, cut where no space would be trimmed. */
static char *next_line(char *buffer, int size, void *context)
{
	struct parser *parser = context;

	parser->continuing = *parser->unsent;
	if (parser->error || (!parser->continuing && (!parser->rest.size || !take_line(parser))))
		return NULL;
	if (!parser->continuing) {
		parser->unsent = plain_line(parser->line);
		if (*parser->unsent == '[')
			parser->section_line = parser->line_number;
	}

	const char *text = parser->unsent;
	int length = strnlen(text, size - sizeof "+=\n");

	while (length > 1 && text[length] && (text[length] == ' ' || text[length - 1] == ' '))
		length--;
	snprintf(buffer, size, "%s%.*s\n", parser->continuing ? "+=" : "", length, text);
	parser->unsent += length;
	return buffer;
}

static int extend_value(struct setting *setting, const char *more)
{
	char *value;

	if (asprintf(&value, "%s%s", setting->value, more) < 0)
		return fail_no_memory();
	free(setting->value);
	setting->value = value;
	return 0;
}

static int add_setting(struct parser *parser, const char *section, const char *key,
		       const char *value)
{
	struct settings *settings = parser->settings;

	if (parser->continuing && settings->all.count)
		return extend_value(&LAST(settings->all), value);
	if (settings->all.count == MOST_SETTINGS)
		return fail(EFBIG, "%s:%d: the limit is %d settings in a file", settings->path,
			    parser->line_number, MOST_SETTINGS);
	if (APPEND(settings->all, (struct setting){.line = parser->line_number,
						   .section_line = parser->section_line}))
		return -ENOMEM;

	struct setting *setting = &LAST(settings->all);

	setting->section = strdup(section + strspn(section, " \t"));
	setting->key = strdup(key);
	setting->value = strdup(value);
	if (!setting->section || !setting->key || !setting->value)
		return fail_no_memory();
	trim(setting->section);
	return 0;
}

static int on_setting(void *context, const char *section, const char *key, const char *value)
{
	struct parser *parser = context;

	parser->error = add_setting(parser, section, key, value);
	return !parser->error;
}

static void unquote(char *value)
{
	size_t length = strlen(value);

	if (length >= 2 && *value == '"' && strchr(value + 1, '"') == &value[length - 1]) {
		value[length - 1] = 0;
		memmove(value, value + 1, length - 1);
	}
}

static int parse(struct settings *settings, struct bytes text)
{
	struct parser *parser = calloc(1, sizeof *parser);

	if (!parser)
		return fail_no_memory();
	parser->settings = settings;
	parser->rest = bytes_from(text, bytes_start_with(text, UTF8_MARK) ? strlen(UTF8_MARK) : 0);
	parser->unsent = "";

	int bad_line = ini_parse_stream(next_line, parser, on_setting, parser);
	int error = parser->error;

	free(parser);
	for (size_t i = 0; i < settings->all.count && !error; i++)
		unquote(settings->all.items[i].value);
	if (!error && bad_line)
		return fail(EBADMSG, "%s:%d: expected [section] or key=value", settings->path,
			    bad_line);
	return error;
}

/* Windows saves "Unicode" text as UTF-16, with a byte-order mark. */
static int parse_utf16(struct settings *settings, struct bytes text)
{
	size_t room = 2 * text.size, left = room;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	char *narrow = malloc(room), *input = (char *)text.data, *output = narrow;
	int error;

	if (!narrow || converter == (iconv_t)-1 ||
	    iconv(converter, &input, &text.size, &output, &left))
		error = fail(EBADMSG, "%s cannot be read as UTF-16: %m", settings->path);
	else
		error = parse(settings, (struct bytes){(uint8_t *)narrow, room - left});
	if (converter != (iconv_t)-1)
		iconv_close(converter);
	free(narrow);
	return error;
}

int settings_read(struct settings *settings, const char *path, size_t *budget)
{
	struct bytes text;

	*settings = (struct settings){.path = strdup(path)};
	if (!settings->path)
		return fail_no_memory();

	int error = bytes_map_file(&text, path);

	if (error)
		return error;
	if (text.size > MIN(*budget, LARGEST_FILE))
		error = fail(EFBIG,
			     "%s is too large: "
			     "the limits are %d MiB for an .ini file and %d for all",
			     path, LARGEST_FILE >> 20, MOST_INI_BYTES >> 20);
	else if (bytes_start_with(text, UTF16_LITTLE_MARK) ||
		 bytes_start_with(text, UTF16_BIG_MARK))
		error = parse_utf16(settings, text);
	else
		error = parse(settings, text);
	*budget -= MIN(*budget, text.size);
	bytes_unmap(text);
	return error;
}

void settings_free(struct settings *settings)
{
	for (size_t i = 0; i < settings->all.count; i++) {
		free(settings->all.items[i].section);
		free(settings->all.items[i].key);
		free(settings->all.items[i].value);
	}
	free(settings->all.items);
	free(settings->path);
}

const struct setting *settings_next(const struct settings *settings, const struct setting *previous,
				    const char *section, const char *key)
{
	for (size_t i = previous ? previous - settings->all.items + 1 : 0; i < settings->all.count;
	     i++) {
		const struct setting *setting = &settings->all.items[i];

		if (!strcasecmp(setting->section, section) &&
		    (!key || !strcasecmp(setting->key, key)))
			return setting;
	}
	return NULL;
}

const char *settings_value(const struct settings *settings, const char *section, const char *key)
{
	const struct setting *setting = settings_next(settings, NULL, section, key);

	return setting ? setting->value : NULL;
}

int settings_require(const struct settings *settings, const char *section, const char *key,
		     const char **value)
{
	*value = settings_value(settings, section, key);
	if (!*value)
		return fail(EBADMSG, "%s has no %s= in [%s]", settings->path, key, section);
	return 0;
}

int settings_number(const struct settings *settings, const struct setting *setting,
		    uint64_t *number)
{
	if (!text_to_number(setting->value, number))
		return fail(EBADMSG, "%s:%d: %s is \"%.40s\", which is not a number",
			    settings->path, setting->line, setting->key, setting->value);
	return 0;
}

bool next_item(const char **list, char *item, size_t size)
{
	*list += strspn(*list, ", \t");

	size_t length = strcspn(*list, ",");

	*(char *)mempcpy(item, *list, MIN(length, size - 1)) = 0;
	trim(item);
	*list += length;
	return length > 0;
}
