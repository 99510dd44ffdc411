/* Runs a fuzz target once on each file in the given files and folders, without libFuzzer. */
#include "common/files.h"
#include "fuzzer.h"

#include <ftw.h>

enum {
	OPEN_FOLDERS = 8
};

static size_t replayed;

static int replay(const char *path, const struct stat *status, int type)
{
	(void)status;
	if (type != FTW_F)
		return 0;

	size_t size;
	uint8_t *data = read_file(path, &size);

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
