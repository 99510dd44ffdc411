/* Usage: write_file_seeds perf_data|snapshot FOLDER */
#include "common/require.h"
#include "files/recordings.h"
#include "files/snapshot_sample.h"

#include <limits.h>
#include <string.h>

static void write_perf_seeds(const char *folder)
{
	struct cstrace_load_options options = {.size = sizeof options, .symfs = "root"};
	char path[PATH_MAX];

	for (size_t i = 0; i < known_recording_count; i++) {
		struct cstrace_trace *trace;

		snprintf(path, sizeof path, "%s/%s", folder, known_recordings[i].name);
		write_list(path, make_recording(&known_recordings[i]));
		REQUIRE(!cstrace_load(&trace, path, &options));
		snprintf(path, sizeof path, "%s/%s.saved", folder, known_recordings[i].name);
		if (known_recordings[i].style.features.context_ids)
			REQUIRE(!cstrace_save(trace, path));
		cstrace_trace_free(trace);
	}
}

static void write_snapshot_seed(const char *folder)
{
	byte_list seed = {0};
	char path[PATH_MAX];

	write_snapshot();
	for (size_t i = 0; i < SNAPSHOT_FILES; i++) {
		byte_list file = read_list(snapshot_files[i]);

		put_bytes(&seed, file.items, file.count);
		put_little_endian(&seed, FILE_SEPARATOR, sizeof(uint32_t));
		free(file.items);
	}
	snprintf(path, sizeof path, "%s/two_cores", folder);
	write_list(path, seed);
}

int main(int argc, char **argv)
{
	char folder[PATH_MAX];

	REQUIRE(argc == 3 && realpath(argv[2], folder));
	enter_workshop();
	(strcmp(argv[1], "snapshot") ? write_perf_seeds : write_snapshot_seed)(folder);
	return 0;
}
