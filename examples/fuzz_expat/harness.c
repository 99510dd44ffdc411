/* Fuzzes the system's own libexpat.so, as Debian ships it: stripped and uninstrumented. */
#include <expat.h>
#include <stdint.h>

/* A random salt would vary the path from run to run. */
static void fix_salt(XML_Parser parser)
{
#if XML_MAJOR_VERSION > 2 || XML_MINOR_VERSION >= 8
	XML_SetHashSalt16Bytes(parser, (const uint8_t[16]){1});
#else
	XML_SetHashSalt(parser, 1);
#endif
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	XML_Parser parser = XML_ParserCreate(NULL);

	if (!parser)
		return 0;
	fix_salt(parser);
	XML_Parse(parser, (const char *)data, (int)size, XML_TRUE);
	XML_ParserFree(parser);
	return 0;
}
