/* Fuzzes the reader of snapshots. The input is the folder's files, with separators between. */
#include "files/snapshot_sample.h"
#include "fuzz/loading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint32_t separator = FILE_SEPARATOR;
	char path[PATH_MAX];

	for (size_t i = 0, at = 0; i < SNAPSHOT_FILES; i++) {
		const uint8_t *end =
			at < size ? memmem(data + at, size - at, &separator, sizeof separator)
				  : NULL;
		size_t length = end ? (size_t)(end - data) - at : size - at;

		write_file(in_workshop(snapshot_files[i], path), length ? data + at : NULL, length);
		at = MIN(size, at + length + sizeof separator);
	}
	check_loading("snapshot", size);
	return 0;
}
