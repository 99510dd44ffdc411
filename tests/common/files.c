/* Scratch folders and whole files. */
#include "common/files.h"

#include "common/require.h"

#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

enum {
	OPEN_FOLDERS = 16
};

void make_scratch_folder(char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/cstrace-test-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
	REQUIRE(mkdtemp(path));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

void remove_folder(const char *path)
{
	REQUIRE(nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0);
}

void make_parents(const char *path)
{
	char parent[PATH_MAX];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
		mkdir(parent, S_IRWXU);
	}
}

void write_file(const char *path, const void *bytes, size_t size)
{
	make_parents(path);

	FILE *file = fopen(path, "we");

	REQUIRE(file && (!size || fwrite(bytes, size, 1, file)) && !fclose(file));
}

void write_string(const char *path, const char *text)
{
	write_file(path, text, strlen(text));
}

void *read_file(const char *path, size_t *size)
{
	FILE *file = fopen(path, "re");
	struct stat status;

	REQUIRE(file && fstat(fileno(file), &status) == 0);
	*size = status.st_size;

	void *bytes = malloc(*size);

	REQUIRE(bytes && fread(bytes, 1, *size, file) == *size);
	fclose(file);
	return bytes;
}
