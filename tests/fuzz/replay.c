/* Runs a fuzz target once on each file in the given files and folders, without libFuzzer. */
#include "fuzzer.h"

#include <ftw.h>

enum {
	OPEN_FOLDERS = 8
};

static size_t replayed;

static int replay(const char *path, const struct stat *status, int type)
{
	if (type != FTW_F)
		return 0;

	size_t size = status->st_size;
	uint8_t *data = malloc(size); /* exact, so that ASan sees a read past the end */
	FILE *file = fopen(path, "rb");

	REQUIRE(data && file && fread(data, 1, size, file) == size);
	fclose(file);
	fprintf(stderr, "%s\n", path);
	LLVMFuzzerTestOneInput(data, size);
	free(data);
	replayed++;
	return 0;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		REQUIRE(ftw(argv[i], replay, OPEN_FOLDERS) == 0);
	REQUIRE(replayed > 0);
	return 0;
}
