/* Follows each CPU through user space, and tells its ETM and the running thread's records. */
#ifndef BOARD_CPU_H
#define BOARD_CPU_H

#include "etm.h"
#include "record.h"

/* A block of QEMU's translation. It fits in a callback's argument, so nothing has to free it. */
union block {
	struct {
		uint64_t ending : 4; /* enum ending */
		uint64_t instructions : 12;
		uint64_t start : 48;
	};
	void *data;
};

struct __attribute__((aligned(64))) cpu {
	union block block;  /* the one being executed; none in the kernel */
	uint64_t run_start; /* where execution last arrived other than by falling through */
	uint64_t vector;    /* of an exception whose return address is yet to be seen */
	uint64_t suspect;   /* the last instruction begun that may trap */
	enum exception suspected_type;
	uint32_t thread_id;
	struct thread *thread;
	struct etm etm;
};

extern struct cpu cpus[MAX_CPUS];

/* From the next command on, writes every thread's execution to the file. */
void cpus_record_into(FILE *file);

void cpu_begin_block(struct cpu *cpu, union block block);
void cpu_take_exception(struct cpu *cpu, uint64_t return_address);
void cpu_switch_thread(struct cpu *cpu, uint32_t id);
void cpu_mark(struct cpu *cpu, enum board_mark mark, uint64_t address);
void cpu_request(struct cpu *cpu, struct board_request *request);

#endif
