/*
 * QEMU reports only that a block begins. How the previous one ended follows from that, or from an
 * exception's vector and return address.
 */
#include "cpu.h"

#include "fail.h"
#include "tmc.h"

#define INIT_THREAD_ID 1

enum {
	VECTOR_OFFSET_MASK = 0x180,
	VECTOR_IRQ = 0x080,
	VECTOR_FIQ = 0x100,
	VECTOR_SYSTEM_ERROR = 0x180,
};

struct cpu cpus[MAX_CPUS];

static FILE *truth_file;
static bool command_running;
/* The thread that is about to exec the command, and where its last exception would return. */
static uint32_t launcher;
static uint64_t launcher_position;

void cpus_record_into(FILE *file)
{
	truth_file = file;
}

static uint64_t block_end(union block block)
{
	return block.start + (uint64_t)block.instructions * INSTRUCTION_SIZE;
}

/* The current block ran to its end, and execution goes on at `next`. */
static inline void finish_block(struct cpu *cpu, uint64_t next)
{
	enum ending ending = cpu->block.ending;
	uint64_t end = block_end(cpu->block);
	bool taken = ending != ENDS_CONDITIONAL || next != end;
	struct thread *thread = cpu->thread;

	if (ending > ENDS_ISB)
		return;
	if (cpu->etm.enabled)
		tracer_waypoint(&cpu->etm.tracer, cpu->run_start, end, ending, taken);
	cpu->run_start = next;
	if (!thread || ending == ENDS_ISB)
		return;
	if (thread->region.active)
		record_branch(&thread->region, (enum board_kind)ending, end - INSTRUCTION_SIZE,
			      next, taken);
	if (thread->whole.active)
		record_branch(&thread->whole, (enum board_kind)ending, end - INSTRUCTION_SIZE, next,
			      taken);
}

static void leave_kernel(struct cpu *cpu, uint64_t address)
{
	if (cpu->thread_id == launcher && address != launcher_position) {
		launcher = 0;
		command_running = true;
	}
	bool recording_all = truth_file && command_running && cpu->thread_id != INIT_THREAD_ID;
	struct thread *thread = (recording_all ? thread_get : thread_find)(cpu->thread_id);

	cpu->run_start = address;
	cpu->suspect = 0;
	cpu->thread = thread;
	if (!thread)
		return;
	if (recording_all && !thread->whole.active) {
		record_start(&thread->whole, BOARD_MARK_RECORD, address);
		thread->whole.file = truth_file;
	}
	if (thread->region.active)
		record_resume(&thread->region, address);
	if (thread->whole.active)
		record_resume(&thread->whole, address);
}

void cpu_begin_block(struct cpu *cpu, union block block)
{
	if (cpu->block.data)
		finish_block(cpu, block.start);
	else
		leave_kernel(cpu, block.start);
	cpu->block = block;
}

/* QEMU takes interrupts only between blocks, so only a synchronous exception can cut one short. */
static enum exception exception_type(const struct cpu *cpu, uint64_t return_address)
{
	uint64_t end = block_end(cpu->block);

	switch (cpu->vector & VECTOR_OFFSET_MASK) {
	case VECTOR_IRQ:
		return EXCEPTION_IRQ;
	case VECTOR_FIQ:
		return EXCEPTION_FIQ;
	case VECTOR_SYSTEM_ERROR:
		return EXCEPTION_SYSTEM_ERROR;
	default:
		break;
	}
	if (return_address >= cpu->block.start && return_address < end)
		return return_address == cpu->suspect ? cpu->suspected_type : EXCEPTION_DATA_FAULT;
	if (cpu->block.ending != ENDS_SVC)
		return EXCEPTION_INSTRUCTION_FAULT;
	if (return_address != end)
		fail_run("this QEMU gives plugins stale addresses; use Debian 12's or Debian 13's");
	return EXCEPTION_CALL;
}

static enum board_kind kind_of(enum exception type)
{
	switch (type) {
	case EXCEPTION_CALL:
		return BOARD_SYSTEM_CALL;
	case EXCEPTION_TRAP:
	case EXCEPTION_INSTRUCTION_DEBUG:
		return BOARD_TRAP;
	case EXCEPTION_INSTRUCTION_FAULT:
	case EXCEPTION_DATA_FAULT:
		return BOARD_FAULT;
	default:
		return BOARD_INTERRUPT;
	}
}

void cpu_take_exception(struct cpu *cpu, uint64_t return_address)
{
	enum exception type = exception_type(cpu, return_address);
	enum board_kind kind = kind_of(type);
	struct thread *thread = cpu->thread;

	if (kind == BOARD_INTERRUPT || type == EXCEPTION_INSTRUCTION_FAULT)
		finish_block(cpu, return_address);
	if (cpu->etm.enabled)
		tracer_exception(&cpu->etm.tracer, cpu->run_start, return_address, type,
				 cpu->vector);
	if (thread && thread->region.active)
		record_exception(&thread->region, kind, return_address);
	if (thread && thread->whole.active)
		record_exception(&thread->whole, kind, return_address);
	if (cpu->thread_id == launcher)
		launcher_position = return_address;
	cpu->block.data = NULL;
	cpu->vector = 0;
}

void cpu_switch_thread(struct cpu *cpu, uint32_t id)
{
	cpu->thread_id = id;
	etm_set_context_id(&cpu->etm, id);
}

void cpu_mark(struct cpu *cpu, enum board_mark mark, uint64_t address)
{
	cpu->thread = thread_get(cpu->thread_id);
	if (mark != BOARD_MARK_STOP)
		record_start(&cpu->thread->region, mark, address + INSTRUCTION_SIZE);
	else if (cpu->thread->region.active)
		record_stop(&cpu->thread->region, address);
}

static void end_command(void)
{
	launcher = 0;
	command_running = false;
	etr_write_must_fail = false;
	threads_forget();
	if (truth_file && (fflush(truth_file) || ferror(truth_file)))
		fail_run("cannot write the record of execution");
}

void cpu_request(struct cpu *cpu, struct board_request *request)
{
	struct record *region = cpu->thread ? &cpu->thread->region : &(struct record){0};
	uint64_t argument = request->argument;

	switch (request->operation) {
	case BOARD_IDENTIFY:
		request->result = true;
		break;
	case BOARD_GET_COUNTS:
		request->counts = region->counts;
		break;
	case BOARD_READ_BRANCHES:
		request->result = record_take(
			region, request->branches,
			argument < BOARD_REQUEST_BRANCHES ? argument : BOARD_REQUEST_BRANCHES);
		break;
	case BOARD_SET_SEED:
		requested_variation.seed = argument;
		requested_variation.seedings++;
		break;
	case BOARD_SET_EDGES:
		requested_variation.edges = argument;
		break;
	case BOARD_SET_OVERFLOW:
		requested_variation.overflow_interval = argument;
		break;
	case BOARD_FAIL_ETR_WRITE:
		etr_write_must_fail = true;
		break;
	case BOARD_BEGIN_COMMAND:
		launcher = cpu->thread_id;
		break;
	case BOARD_END_COMMAND:
		if (cpu->thread_id == INIT_THREAD_ID)
			end_command();
		break;
	}
}
