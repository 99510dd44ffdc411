/* What the tests of analyses share. */
#ifndef TESTS_ANALYSIS_SUPPORT_H
#define TESTS_ANALYSIS_SUPPORT_H

#include "common/assertions.h"

#include <stdlib.h>

/* The caller frees them. */
static inline char *folded_stacks(struct cstrace_profile *profile)
{
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	assert_ok(cstrace_export_folded(profile, file));
	fclose(file);
	return text;
}

#endif
