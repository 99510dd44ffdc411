/* Looks for binaries under the symfs root, in perf's build-ID cache and at their own paths. */
#include "files/binaries.h"

#include "base/error.h"
#include "base/path.h"
#include "image/process.h"

#include <search.h>

enum {
	MOST_BINARIES = 50000,
	PROBLEM_SIZE = 1024,
};

struct search {
	const char *name;
	struct build_id id;
	struct image *image;
	char problem[PROBLEM_SIZE]; /* with the first file that was there and would not do */
};

static int compare_binaries(const void *left, const void *right)
{
	const struct binary *one = left, *other = right;

	return strcmp(one->name, other->name) ?: memcmp(&one->id, &other->id, sizeof one->id);
}

void binaries_clear(struct binaries *binaries)
{
	tdestroy(binaries->by_name, free);
	binaries->by_name = NULL;
}

int binaries_name(struct binaries *binaries, const char *name, struct build_id id,
		  struct binary **result)
{
	struct binary wanted = {.name = name, .id = id};
	struct binary **found = tfind(&wanted, &binaries->by_name, compare_binaries);
	size_t name_size = strlen(name) + 1;

	if (found) {
		*result = *found;
		return 0;
	}
	if (name_size > PATH_MAX)
		return fail(EBADMSG, "a file's name is %zu bytes long", name_size);
	if (binaries->count++ == MOST_BINARIES)
		return fail(EFBIG, "the limit is %d different binaries", MOST_BINARIES);

	struct binary *binary = malloc(sizeof *binary + name_size);

	if (!binary)
		return fail_no_memory();
	*binary = (struct binary){.name = memcpy(binary + 1, name, name_size), .id = id};
	if (!tsearch(binary, &binaries->by_name, compare_binaries)) {
		free(binary);
		return fail_no_memory();
	}
	*result = binary;
	return 0;
}

int binaries_expect(struct binaries *binaries, const char *name, struct build_id id)
{
	static const uint8_t none[sizeof id.bytes];
	struct binary *binary;
	int error = binaries_name(binaries, name, (struct build_id){0}, &binary);

	if (!error && memcmp(id.bytes, none, sizeof none) != 0)
		binary->listed = id;
	return error;
}

struct build_id binaries_expected(const struct binaries *binaries, const struct binary *binary)
{
	struct binary wanted = {.name = binary->name};
	struct binary **found = tfind(&wanted, &binaries->by_name, compare_binaries);

	return binary->id.size || !found ? binary->id : (*found)->listed;
}

/* Before Linux 5.10 perf pads a short ID with zeros, and does not give its size. */
static bool ids_match(struct build_id recorded, struct build_id found)
{
	memset(found.bytes + found.size, 0, sizeof found.bytes - found.size);
	return !memcmp(recorded.bytes, found.bytes, sizeof found.bytes);
}

static int check_image(const struct search *search, const struct image *image, const char *path)
{
	Elf32_Ehdr header;

	if (read_elf_header(image, &header) && header.e_machine != EM_AARCH64 &&
	    header.e_machine != EM_ARM)
		return fail(ENOEXEC,
			    "%s is not Arm code; "
			    "name a copy of the traced machine's root with --symfs",
			    path);
	if (search->id.size && !ids_match(search->id, image_build_id(image)))
		return fail(ENOEXEC,
			    "%s is not the file that ran: its build ID is %s, and the recording's "
			    "is %s",
			    path, build_id_text(image_build_id(image)).text,
			    build_id_text(search->id).text);
	return 0;
}

static void try_path(struct search *search, const char *path)
{
	struct image *image = NULL;

	if (search->image)
		return;

	int error = image_open(&image, path, search->name);

	if (!error)
		error = check_image(search, image, path);
	if (!error) {
		search->image = image;
		return;
	}
	image_release(image);
	if (error != -ENOENT && error != -ENOTDIR && !*search->problem)
		snprintf(search->problem, sizeof search->problem, "%s", cstrace_error());
}

static void try_cache(struct search *search, const char *cache)
{
	static const char *const leaves[] = {"/elf", "/vdso"};
	struct build_id_text id = build_id_text(search->id);

	for (size_t i = 0; i < COUNT_OF(leaves); i++)
		try_path(search,
			 PATH_OF("%s/.build-id/%.2s/%s%s", cache, id.text, id.text + 2, leaves[i]));
}

static void try_caches(struct search *search, const struct cstrace_load_options *options)
{
	const char *cache = options->build_id_cache ?: secure_getenv("PERF_BUILDID_DIR");
	const char *home = secure_getenv("HOME");

	if (options->symfs)
		try_cache(search, PATH_OF("%s/.debug", options->symfs));
	if (cache || home)
		try_cache(search, cache ?: PATH_OF("%s/.debug", home));
}

/* perf gives the vDSO no build ID in pipe mode, nor with --buildid-mmap. */
static void try_own_vdso(struct search *search, const struct binaries *binaries)
{
	struct image *own;

	if (search->image ||
	    (!search->id.size && !(binaries->same_host && binaries->same_kernel)) ||
	    process_vdso(&own))
		return;
	if (!check_image(search, own, search->name))
		search->image = image_hold(own);
	image_release(own);
}

static bool is_anonymous(const char *name)
{
	return !strncmp(name, "//", 2) || !strncmp(name, "/memfd:", strlen("/memfd:")) ||
	       !strncmp(name, "/dev/", strlen("/dev/")) ||
	       !strncmp(name, "[anon", strlen("[anon")) || !strcmp(name, "[heap]") ||
	       !strcmp(name, "[stack]");
}

static void explain_absence(struct search *search, const char *symfs)
{
	const char *name = search->name;

	if (is_anonymous(name))
		set_error("it was made at run time, in %s; give a dump of it with --code", name);
	else if (!strncmp(name, "[kernel", strlen("[kernel")))
		set_error("it is the kernel's; give a vmlinux or a copy of kcore with --kernel");
	else if (*name != '/' && search->id.size)
		set_error("%s is not in perf's build-ID cache; `perf archive` packs that up", name);
	else if (*name != '/')
		set_error("%s has no file and no build ID; decode on the traced machine, or record "
			  "with --no-buildid-mmap and without -B or a pipe",
			  name);
	else if (symfs)
		set_error("%s is not under %s", name, symfs);
	else
		set_error("%s is not found; name a copy of the traced machine's root with --symfs",
			  name);
	snprintf(search->problem, sizeof search->problem, "%s", cstrace_error());
}

int binaries_unusable(struct binaries *binaries, const char *name, const char *problem,
		      struct image **image)
{
	return image_unusable(image, name, problem) ?: file_keep_image(binaries->file, *image);
}

int binaries_find(struct binaries *binaries, const char *name, struct build_id id,
		  const char *first_choice, struct image **image)
{
	const char *symfs = binaries->options->symfs;
	struct search search = {.name = name, .id = id};
	bool has_path = *name == '/' && !is_anonymous(name);

	if (first_choice)
		try_path(&search, first_choice);
	if (has_path && symfs)
		try_path(&search, PATH_OF("%s%s", symfs, name));

	/* Beside a symfs root, this machine's file will do only if its build ID proves it. */
	if (has_path && (!symfs || id.size))
		try_path(&search, name);
	if (id.size)
		try_caches(&search, binaries->options);
	if (!strcmp(name, "[vdso]"))
		try_own_vdso(&search, binaries);
	if (search.image) {
		*image = search.image;
		return file_keep_image(binaries->file, search.image);
	}
	if (!*search.problem)
		explain_absence(&search, symfs);
	return binaries_unusable(binaries, name, search.problem, image);
}

/* The loader first maps a library with room to spare, which it unmaps without a record. */
static uint64_t end_of_code(const struct image *image)
{
	size_t count, size;
	const struct segment *segments = image_segments(image, &count);
	uint64_t end = 0;

	for (size_t i = 0; i < count; i++)
		if (segments[i].executable)
			end = MAX(end, segments[i].offset + segments[i].size);
	image_bytes(image, &size);
	return end ?: size;
}

int binaries_image(struct binaries *binaries, struct binary *binary, struct image **image)
{
	int error = binary->image ? 0
				  : binaries_find(binaries, binary->name,
						  binaries_expected(binaries, binary), NULL,
						  &binary->image);

	*image = binary->image;
	return error;
}

int binaries_map(struct binaries *binaries, struct binary *binary, struct mapping *mapping)
{
	int error = binaries_image(binaries, binary, &mapping->image);

	if (error)
		return error;

	if (image_problem(binary->image)) {
		mapping->offset =
			is_anonymous(binary->name) ? mapping->range.start : mapping->offset;
		return 0;
	}

	uint64_t end = end_of_code(binary->image);

	if (mapping->offset < end &&
	    end - mapping->offset < mapping->range.end - mapping->range.start)
		mapping->range.end = mapping_address(mapping, end);
	return 0;
}
