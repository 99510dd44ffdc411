/* Decoding of trace bytes that the caller supplies. */
#ifndef CSTRACE_STREAM_H
#define CSTRACE_STREAM_H

#include <cstrace/trace.h>

#ifdef __cplusplus
extern "C" {
#endif

enum cstrace_protocol {
	CSTRACE_ETMV4 = 1, /* ETMv4.0 to 4.6 */
	CSTRACE_ETE,
	CSTRACE_ETMV3,
	CSTRACE_PTM,
};

/* The registers of the trace unit that made the bytes. */
struct cstrace_unit {
	uint32_t protocol; /* enum cstrace_protocol */
	uint32_t trace_id;
	uint32_t m_profile; /* nonzero for a Cortex-M, which numbers exceptions otherwise */
	uint32_t trcconfigr, trcidr0, trcidr1, trcidr2, trcidr8, trcdevarch; /* ETMv4 and ETE */
	uint32_t etmcr, etmidr, etmccer;				     /* ETMv3 and PTM */
};

/* Copies up to `size` bytes of the code at `address`, and returns how many: 0 if there is none. */
typedef size_t cstrace_code_reader(void *context, uint64_t address, void *buffer, size_t size);

struct cstrace_stream_options {
	size_t size; /* sizeof(struct cstrace_stream_options) */
	struct cstrace_unit unit;
	bool formatted;	 /* the bytes are 16-byte CoreSight frames, not one unit's raw output */
	bool keep_bytes; /* allows cstrace_rewind(); otherwise bytes are freed once decoded */
	cstrace_code_reader *read_code; /* optional; asked for code that no added image holds */
	void *context;
};

/* Makes a trace that decodes what cstrace_stream_feed() gives it.
 * -ENOTSUP: the registers ask for data trace. */
CSTRACE_API int cstrace_stream_open(struct cstrace_trace **trace,
				    const struct cstrace_stream_options *options);

/* Copies an image of the code at `address`. Add images before the first read (else -EBUSY). */
CSTRACE_API int cstrace_stream_add_code(struct cstrace_trace *trace, uint64_t address,
					const void *code, size_t size);

/* Adds the code and symbols of an ELF file that was loaded `bias` above its link addresses. */
CSTRACE_API int cstrace_stream_add_elf(struct cstrace_trace *trace, const char *path,
				       uint64_t bias);

/* Copies the next bytes. How the input is split does not change the records. */
CSTRACE_API int cstrace_stream_feed(struct cstrace_trace *trace, const void *bytes, size_t size);

/* Says that the unit was stopped and started again before the next bytes, and whether trace was
 * lost in between. */
CSTRACE_API int cstrace_stream_restart(struct cstrace_trace *trace, bool lost);

/* Says that no bytes follow, so that cstrace_read() ends with 0 instead of -EAGAIN. */
CSTRACE_API int cstrace_stream_end(struct cstrace_trace *trace);

#ifdef __cplusplus
}
#endif

#endif
