/* Random choices of program and encoding that are legal together. */
#ifndef SYNTHETIC_CHANCE_H
#define SYNTHETIC_CHANCE_H

#include "generator.h"

/* A protocol, and the instruction sets that it traces. */
struct machine {
	const char *name;
	enum cstrace_protocol protocol;
	bool aarch32;
};

enum {
	MACHINES = 6
};

extern const struct machine machines[MACHINES];

struct toy_options any_toy_options(const struct machine *machine, size_t instructions,
				   struct dice *dice);

/* Without a hardware filter. */
struct encoding any_encoding(const struct machine *machine, struct dice *dice);

#endif
