/* Finds the files that a recording names, and makes sure that they are the ones that ran. */
#ifndef FILES_BINARIES_H
#define FILES_BINARIES_H

#include "files/file.h"

struct binary {
	const char *name;
	struct build_id id;	/* as its mapping gives it */
	struct build_id listed; /* as the recording's list gives it, if `id` is empty */
	struct image *image;	/* looked for when first mapped */
};

/* Lasts only while the file loads. */
struct binaries {
	struct file *file;
	const struct cstrace_load_options *options;
	void *by_name;
	size_t count;
	bool kernel_mapped;
	bool same_host, same_kernel; /* the recording's, as this machine's */

	/* Where the recording says that the kernel was, to check a kcore against. */
	const char *kernel_symbol;
	uint64_t kernel_address;
};

void binaries_clear(struct binaries *binaries);

int binaries_name(struct binaries *binaries, const char *name, struct build_id id,
		  struct binary **binary);

/* Gives the build ID for mappings of `name` that carry none. */
int binaries_expect(struct binaries *binaries, const char *name, struct build_id id);
struct build_id binaries_expected(const struct binaries *binaries, const struct binary *binary);

/* Gives an image that lasts as long as the trace: an unusable one, if the file is not found.
 * `first_choice` is a path to try first, or NULL. */
int binaries_find(struct binaries *binaries, const char *name, struct build_id id,
		  const char *first_choice, struct image **image);
int binaries_unusable(struct binaries *binaries, const char *name, const char *problem,
		      struct image **image);

/* The same, looked for only once. */
int binaries_image(struct binaries *binaries, struct binary *binary, struct image **image);

/* Fills in the mapping's image, and trims it to the code. */
int binaries_map(struct binaries *binaries, struct binary *binary, struct mapping *mapping);

/* kernel.c: adds the kernel or a module to `space`. */
int binaries_map_kernel(struct binaries *binaries, const struct binary *binary,
			struct mapping mapping, struct space *space);

/* Adds the caller's kernel if no record has placed it. A kcore covers the modules too. */
int binaries_finish_kernel(struct binaries *binaries, struct space *space);

#endif
