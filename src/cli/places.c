/* Writes an address with its symbol, as text or as JSON. */
#include "cli/places.h"

#include "base/text.h"
#include "base/util.h"
#include "cli/command.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct description {
	uint64_t address;
	struct cstrace_symbol symbol;
	const char *function; /* NULL if there is none */
	bool has_module, has_line;
	struct cstrace_line line;
};

static void describe_as_text(FILE *out, const struct description *place)
{
	const char *module = basename(place->symbol.module);

	fprintf(out, "%" PRIx64, place->address);
	if (place->has_module) {
		fputc(' ', out);
		write_text(out, place->function ?: module, "");
		fprintf(out, "+0x%" PRIx64, place->symbol.offset);
	}
	if (place->function) {
		fputs(" (", out);
		write_text(out, module, "");
		fputc(')', out);
	}
	if (place->has_line) {
		fputs(" at ", out);
		write_text(out, place->line.file, "");
		fprintf(out, ":%" PRIu32, place->line.line);
	}
}

static void describe_as_json(FILE *out, const struct description *place)
{
	fprintf(out, "{\"address\":\"0x%" PRIx64 "\"", place->address);
	if (place->has_module) {
		fputs(",\"module\":", out);
		write_json_string(out, place->symbol.module);
		fprintf(out, ",\"link_address\":\"0x%" PRIx64 "\"", place->symbol.link_address);
	}
	if (place->function) {
		fputs(",\"function\":", out);
		write_json_string(out, place->function);
		fprintf(out, ",\"offset\":%" PRIu64, place->symbol.offset);
	}
	if (place->has_line) {
		fputs(",\"file\":", out);
		write_json_string(out, place->line.file);
		fprintf(out, ",\"line\":%" PRIu32, place->line.line);
	}
	fputc('}', out);
}

/* A name covers the compiler's clones of a function, and in C++ its overloads. */
static bool name_covers(const char *wanted, const char *name)
{
	size_t length = strlen(wanted);

	return (!strncmp(wanted, name, length) && strchr(".(", name[length])) ||
	       !fnmatch(wanted, name, 0);
}

static bool is_chosen(const struct place_style *style, const struct cstrace_symbol *symbol)
{
	for (size_t i = 0; i < style->function_count; i++)
		if (name_covers(style->functions[i], symbol->function) ||
		    name_covers(style->functions[i], symbol->linkage_name))
			return true;
	return false;
}

void place_refresh(struct places *places, struct place *place, uint64_t address)
{
	struct description found = {.address = address};
	struct cstrace_symbol *symbol = &found.symbol;
	bool has_function = cstrace_symbolise(places->trace, address, symbol);

	place->batch = places->batch;
	if (place->address == address && place->module == symbol->module &&
	    place->link_address == symbol->link_address)
		return;
	if (has_function)
		found.function = places->style.mangled ? symbol->linkage_name : symbol->function;
	found.has_module = strcmp(symbol->module, "[unknown]") != 0;
	found.has_line =
		places->style.lines && cstrace_source_line(places->trace, address, &found.line);
	free(place->text);
	*place = (struct place){.address = address,
				.batch = places->batch,
				.module = symbol->module,
				.link_address = symbol->link_address,
				.chosen = has_function && is_chosen(&places->style, symbol)};

	FILE *out = open_memstream(&place->text, &place->length);

	if (out)
		(places->style.json ? describe_as_json : describe_as_text)(out, &found);
	if (!out || fclose(out))
		exit(complain("out of memory"));
}

void places_clear(struct places *places)
{
	for (size_t i = 0; i < COUNT_OF(places->cache); i++)
		free(places->cache[i].text);
}
