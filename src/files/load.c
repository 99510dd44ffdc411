/* Tells the kinds of input apart. */
#include "base/error.h"
#include "files/binaries.h"
#include "files/perf_recording.h"

#include <elf.h>
#include <limits.h>
#include <sys/stat.h>

static bool is_folder(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static bool holds_file(const char *folder, const char *name, char path[PATH_MAX])
{
	return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX &&
	       !require_regular_file(path);
}

static int add_given_code(struct file *file, const struct cstrace_code_file *code)
{
	struct image *image;
	struct bytes bytes;
	int error = image_open(&image, code->path, code->path) ?: file_keep_image(file, image);

	if (error)
		return error;
	bytes.data = image_bytes(image, &bytes.size);
	if (bytes_start_with(bytes, ELFMAG))
		return space_map_elf(file->given_code, image, code->address);
	if (!bytes.size || code->address + bytes.size < code->address)
		return fail(EINVAL, "%s is empty, or does not fit at its address", code->path);
	return file_map(file, file->given_code,
			(struct mapping){{code->address, code->address + bytes.size}, image, 0});
}

static int load_perf_data(struct binaries *binaries, struct bytes contents)
{
	struct bytes section;

	if (bytes_start_with(contents, PERF_MAGIC) &&
	    find_feature(contents, FEATURE_CSTRACE, &section) && section.size)
		return saved_load(binaries, contents, section);
	return perf_load(binaries, contents);
}

static int load_file(struct file *file, const char *path,
		     const struct cstrace_load_options *options)
{
	bool is_dump = options->unit_count || options->sysfs;
	struct bytes contents;
	struct stat status;

	if (!is_dump && !stat(path, &status) && S_ISCHR(status.st_mode))
		return fail(EINVAL,
			    "%s is a device; to decode a sink's raw dump, give its trace units' "
			    "registers with --unit or --sysfs",
			    path);

	int error = bytes_map_input(&contents, path, is_dump ? "" : PERF_MAGIC)
			    ?: file_keep_bytes(file, contents);

	if (error)
		return error;
	if (!contents.size)
		return fail(ENODATA, "%s is empty", file->name);

	struct binaries binaries = {.file = file, .options = options};

	error = is_dump ? dump_load(&binaries, contents) : load_perf_data(&binaries, contents);
	binaries_clear(&binaries);
	return error;
}

static int load_any(struct file *file, const char *path, struct cstrace_load_options options)
{
	char data[PATH_MAX], kcore[PATH_MAX];

	if (!is_folder(path))
		return load_file(file, path, &options);
	if (!holds_file(path, "data", data) || holds_file(path, "snapshot.ini", kcore))
		return snapshot_load(file, path);

	/* `perf record --kcore` writes a folder. */
	if (!options.kernel && holds_file(path, "kcore_dir/kcore", kcore))
		options.kernel = kcore;
	return load_file(file, data, &options);
}

int cstrace_load(struct cstrace_trace **trace, const char *path,
		 const struct cstrace_load_options *given)
{
	struct cstrace_load_options options;
	struct file *file;

	*trace = NULL;
	int error = copy_options(&options, sizeof options, given, "cstrace_load_options");

	if (error)
		return error;
	if (options.symfs && !is_folder(options.symfs))
		return fail(ENOTDIR, "the symfs root %s is not a folder", options.symfs);
	error = file_new(&file, strcmp(path, "-") ? path : "standard input");
	if (error)
		return error;
	for (size_t i = 0; i < options.code_count && !error; i++)
		error = add_given_code(file, &options.code[i]);
	if (!error)
		error = load_any(file, path, options);
	if (error) {
		file->source.free(&file->trace);
		return error;
	}
	*trace = &file->trace;
	return 0;
}
