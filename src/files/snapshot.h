/* A folder in Arm's Debug and Trace Snapshot format. */
#ifndef FILES_SNAPSHOT_H
#define FILES_SNAPSHOT_H

#include "files/file.h"
#include "files/settings.h"

#include <limits.h>

/* Each may have other code at the same address. */
enum memory_space {
	SPACE_UNKNOWN, /* the trace has given no context yet */
	SPACE_EL1,
	SPACE_EL2,
	SPACE_SECURE_EL1,
	SPACE_SECURE_EL2,
	SPACE_EL3,
	MEMORY_SPACES
};

struct device {
	struct settings settings;
	const char *name;
	const char *type;
	int cpu; /* counts the cores; -1 for other devices */

	/* Of a trace source, once a buffer has needed them. */
	struct cstrace_unit unit;
	struct program *programs[MEMORY_SPACES];
};

struct memory_dump {
	struct mapping mapping;
	unsigned spaces; /* a bit for each enum memory_space */
	const struct device *device;
};

struct snapshot {
	struct file *file;
	const char *folder;
	struct settings metadata;
	LIST(struct device) devices;
	size_t writers;

	LIST(struct memory_dump) dumps;
	struct program *shared[MEMORY_SPACES]; /* of every device's dumps */
};

/* Finds a file that the snapshot names, as Windows would if it is not there as written. */
int snapshot_path(const struct snapshot *snapshot, const char *name, char path[PATH_MAX]);

int snapshot_read_dumps(struct snapshot *snapshot);

/* What `core`, which may be NULL, sees: its own dumps, and elsewhere those of other devices. */
int snapshot_programs(struct snapshot *snapshot, const struct device *core,
		      struct program *programs[MEMORY_SPACES]);

enum memory_space memory_space_of(const struct context *context);

#endif
