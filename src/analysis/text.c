/* The end of an export, and the phrase for a place in the code. */
#include "analysis/text.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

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
