/* Fuzzes the system's own libexpat.so, as Debian ships it: stripped and uninstrumented. */
#include <expat.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	XML_Parser parser = XML_ParserCreate(NULL);

	if (!parser)
		return 0;
	XML_SetHashSalt(parser, 1); /* a random salt would vary the path from run to run */
	XML_Parse(parser, (const char *)data, (int)size, XML_TRUE);
	XML_ParserFree(parser);
	return 0;
}
