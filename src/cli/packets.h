/* The packet listing, for people who debug hardware or decoders. */
#ifndef CLI_PACKETS_H
#define CLI_PACKETS_H

#include <cstrace/trace.h>
#include <stdio.h>

/* Lists every lane's packets, without looking at the code. Returns the number of places where
 * trace was lost, or a negative errno. */
int print_packets(struct cstrace_trace *trace, FILE *out);

#endif
