/* Clone suffixes, demangling, and the matching of names as users write them. */
#include "image/names.h"

#include "base/util.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* From the Itanium C++ ABI. Its header, cxxabi.h, is not C. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *size, int *status);

static bool starts_clone_suffix(const char *after_dot)
{
	static const char *const words[] = {
		"isra", "part",	  "constprop",	"cold",	       "lto_priv",
		"llvm", "__uniq", "localalias", "specialized", "__part",
	};
	size_t length = strcspn(after_dot, ".@");

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strlen(words[i]) == length && memcmp(words[i], after_dot, length) == 0)
			return true;
	return isdigit((unsigned char)*after_dot);
}

size_t stem_length(const char *name)
{
	size_t length = strcspn(name, ".@");

	while (name[length] == '.' && !starts_clone_suffix(name + length + 1))
		length += 1 + strcspn(name + length + 1, ".@");
	return length;
}

bool same_stem(const char *a, const char *b)
{
	size_t length = stem_length(a);

	return strncmp(a, b, length) == 0 && stem_length(b) == length;
}

bool is_clone(const char *name)
{
	return name[stem_length(name)] == '.';
}

bool is_mangled(const char *name)
{
	return strncmp(name, "_Z", 2) == 0;
}

bool is_fragment(const char *name)
{
	const char *suffixes = name + stem_length(name);

	return strstr(suffixes, "part.") || strstr(suffixes, ".cold");
}

char *demangle(const char *name, size_t length)
{
	char *copy = strndup(name, length);
	char *demangled = copy && is_mangled(copy) ? __cxa_demangle(copy, NULL, NULL, NULL) : NULL;

	if (!demangled)
		return copy;
	free(copy);
	return demangled;
}

/* Rust ends each path with "::h" and sixteen hexadecimal digits. */
static bool is_rust_hash(const char *text)
{
	return strncmp(text, "::h", strlen("::h")) == 0 &&
	       strlen(text) == strlen("::h0123456789abcdef") &&
	       !text[strlen("::h") + strspn(text + strlen("::h"), "0123456789abcdef")];
}

/* Drops what the demangler prints and source code does not say. */
static void drop_decorations(char *name)
{
	static const char anonymous[] = "(anonymous namespace)::";
	char *kept = name;

	while (*name && !is_rust_hash(name)) {
		if (strncmp(name, anonymous, strlen(anonymous)) == 0)
			name += strlen(anonymous);
		else if (strncmp(name, "[abi:", strlen("[abi:")) == 0 && strchr(name, ']'))
			name = strchr(name, ']') + 1;
		else
			*kept++ = *name++;
	}
	*kept = '\0';
}

static void drop_qualifiers(char *name)
{
	char *close = strrchr(name, ')');

	if (close)
		close[1] = '\0';
}

static void drop_parameters(char *name)
{
	int depth = 0;

	for (size_t at = strlen(name); at-- > 0;) {
		depth += (name[at] == ')') - (name[at] == '(');
		if (depth == 0 && name[at] == '(')
			name[at] = '\0';
		if (depth == 0)
			return;
	}
}

static void drop_template_arguments(char *name)
{
	char *kept = name;
	int depth = 0;

	for (; *name; name++) {
		if (*name == '<')
			depth++;
		else if (*name == '>' && depth > 0)
			depth--;
		else if (depth == 0)
			*kept++ = *name;
	}
	*kept = '\0';
}

/* Whether `name` ends in `written`, spaces aside. A space before that ends a return type. */
static enum name_match match_ending(const char *written, const char *name)
{
	size_t at = strlen(name);

	for (size_t left = strlen(written); left-- > 0;) {
		if (written[left] == ' ')
			continue;
		while (at > 0 && name[at - 1] == ' ')
			at--;
		if (at == 0 || name[--at] != written[left])
			return NAME_DIFFERS;
	}
	if (at == 0 || name[at - 1] == ' ')
		return NAME_EXACT;
	return name[at - 1] == ':' ? NAME_LOOSE : NAME_DIFFERS;
}

static enum name_match match_demangled(char *written, char *name)
{
	drop_decorations(written);
	drop_decorations(name);

	enum name_match whole = match_ending(written, name);

	if (whole)
		return whole;
	drop_qualifiers(name);
	if (match_ending(written, name))
		return NAME_LOOSE;
	drop_parameters(name);

	enum name_match bare = match_ending(written, name);

	if (bare)
		return bare;
	drop_template_arguments(name);
	return match_ending(written, name);
}

/* Demangling every symbol is slow, and a mangled name spells out its identifiers. */
static bool could_match(const char *written, const char *mangled)
{
	size_t end = strcspn(written, "<([ "), start = end;

	while (start > 0 &&
	       (isalnum((unsigned char)written[start - 1]) || written[start - 1] == '_'))
		start--;
	if (strstr(written, "operator") || strstr(written, "std::") || strchr(written, ' '))
		return true;
	return memmem(mangled, strlen(mangled), written + start, end - start);
}

static bool is_thunk_or_guard(const char *mangled)
{
	return mangled[2] == 'T' || mangled[2] == 'G';
}

enum name_match match_name(const char *written, const char *linkage_name)
{
	size_t length = strlen(written);

	if (strncmp(written, linkage_name, length) == 0 &&
	    (!linkage_name[length] || stem_length(linkage_name) == length))
		return NAME_EXACT;
	if (!is_mangled(linkage_name) || is_thunk_or_guard(linkage_name) ||
	    !could_match(written, linkage_name))
		return NAME_DIFFERS;

	char *name = demangle(linkage_name, stem_length(linkage_name));
	char *copy = strdup(written);
	enum name_match match = name && copy ? match_demangled(copy, name) : NAME_DIFFERS;

	free(copy);
	free(name);
	return match;
}
