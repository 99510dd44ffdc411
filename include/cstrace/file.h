/* Traces in files: perf.data, snapshot folders and raw dumps of a sink. */
#ifndef CSTRACE_FILE_H
#define CSTRACE_FILE_H

#include <cstrace/stream.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Code that the trace's own files do not describe. */
struct cstrace_code_file {
	const char *path;
	uint64_t address; /* for an ELF file, its load bias; otherwise, that of the first byte */
};

struct cstrace_load_options {
	size_t size; /* sizeof(struct cstrace_load_options) */

	/* Where the binaries that a perf.data file names are found. */
	const char *symfs;	    /* a copy of the traced machine's root */
	const char *build_id_cache; /* NULL: $PERF_BUILDID_DIR, or else ~/.debug */
	const char *kernel;	    /* a vmlinux, or a copy of kcore */

	/* Takes precedence over any other code at its addresses. */
	const struct cstrace_code_file *code;
	size_t code_count;

	/* Either makes the input a raw dump, and says which trace units wrote it. */
	const struct cstrace_unit *units;
	size_t unit_count;
	const char *sysfs; /* a copy of /sys/bus/coresight/devices */

	/* The sink has no formatter, which neither a raw dump nor perf.data can tell. */
	bool unformatted;
};

/* Opens a perf.data file, a snapshot folder or a raw dump; "-" is standard input. `options` may be
 * NULL. The files must not change until the trace is freed. A file that is damaged part of the way
 * through loads, and ends with a gap.
 * -EBADMSG: the input is malformed.
 * -ENODATA: it holds no instruction trace.
 * -ENOTSUP: it is of a kind that cannot be decoded.
 * -EFBIG: it is past a limit. */
CSTRACE_API int cstrace_load(struct cstrace_trace **trace, const char *path,
			     const struct cstrace_load_options *options);

/* Writes the whole of any trace as perf.data, which stock perf reads too, and rewinds it if it can
 * be. cstrace_load() gives the same records. A trace from cstrace_follow() is written as it comes,
 * in bounded memory, until its region ends. The file appears only once it is complete, so a failure
 * leaves an older one alone. Only its owner may read it.
 * -ESPIPE: some of the trace has been read, and its bytes were not kept. */
CSTRACE_API int cstrace_save(struct cstrace_trace *trace, const char *path);

/* How much of a loaded trace has been read, from 0 to 1. Other traces give 0. One thread may ask
 * while another reads the trace, as in cstrace_profile_add(). */
CSTRACE_API double cstrace_progress(const struct cstrace_trace *trace);

#ifdef __cplusplus
}
#endif

#endif
