/* Finds separate debug files where GDB does: by build ID, and by .gnu_debuglink. */
#include "base/path.h"
#include "image/private.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

struct search {
	const struct image *image;
	const char *link; /* may be NULL */
	GElf_Word checksum;
	struct image *found;
};

static bool belongs(const struct search *search, const struct image *file)
{
	if (search->image->build_id.size && file->build_id.size)
		return build_ids_equal(search->image->build_id, file->build_id);
	return search->link && crc32_z(0, file->bytes, file->size) == search->checksum;
}

static void try_path(struct search *search, const char *path)
{
	struct image *file;

	if (search->found)
		return;
	/* A link may bear the name of the stripped file itself. */
	if (search->image->path && strcmp(path, search->image->path) == 0)
		return;
	/* Asking first keeps a file that is not there from replacing the thread's last error. */
	if (access(path, R_OK) < 0 || image_open(&file, path, path) < 0)
		return;
	if (belongs(search, file))
		search->found = file;
	else
		image_release(file);
}

static int folder_length(const char *path)
{
	return basename(path) - path;
}

/* What precedes the image's name in its path: a --symfs root, or nothing. */
static int root_length(const struct image *image)
{
	size_t path = image->path ? strlen(image->path) : 0, name = strlen(image->name);

	return path > name && strcmp(image->path + path - name, image->name) == 0 ? path - name : 0;
}

static void try_build_id(struct search *search)
{
	const struct image *image = search->image;
	struct build_id_text id = build_id_text(image->build_id);

	if (!image->build_id.size)
		return;
	if (image->path && root_length(image))
		try_path(search, PATH_OF("%.*s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
					 root_length(image), image->path, id.text, id.text + 2));
	try_path(search, PATH_OF(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id.text, id.text + 2));
	/* perf's build-id cache keeps `debug` beside `elf`. */
	if (image->path && strcmp(basename(image->path), "elf") == 0)
		try_path(search, PATH_OF("%.*sdebug", folder_length(image->path), image->path));
}

static void try_link(struct search *search)
{
	const char *path = search->image->path, *name = search->image->name;

	if (!search->link || !path)
		return;
	try_path(search, PATH_OF("%.*s%s", folder_length(path), path, search->link));
	try_path(search, PATH_OF("%.*s.debug/%s", folder_length(path), path, search->link));
	try_path(search, PATH_OF("%.*s" DEBUG_FOLDER "%.*s%s", root_length(search->image), path,
				 folder_length(name), name, search->link));
}

struct image *open_debug_file(const struct image *image)
{
	struct search search = {.image = image};
	Elf *elf = image_elf(image);

	if (!elf)
		return NULL;
	search.link = dwelf_elf_gnu_debuglink(elf, &search.checksum);
	try_build_id(&search);
	try_link(&search);
	elf_end(elf);
	return search.found;
}
