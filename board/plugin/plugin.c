/*
 * The QEMU plugin: hooks the models into translated code. Version 1 of the interface cannot read
 * registers, so values are read back from where the kernel loads or stores them.
 */
#include <stdlib.h>
#include <unistd.h>

#include "cpu.h"
#include "fail.h"
#include "position.h"
#include "qemu.h"
#include "ram.h"

/* stp x22, x23, [sp, #256]: Linux's exception entry saves the return address, and then PSTATE. */
#define SAVE_RETURN_ADDRESS 0xa9105ff6
#define MARK_INSTRUCTION(mark) (0xd280001f | (uint32_t)(mark) << 5)
#define LOWER_LEVEL_VECTOR_MASK 0x67f
#define LOWER_LEVEL_VECTORS 0x400
/* Without KASLR, modules lie below the kernel's image and device mappings lie above both. */
#define KERNEL_IMAGE_ALIGNMENT (128 * MEGABYTE)

int qemu_plugin_version;

static struct hardware hardware;
static struct tmc etfs[MAX_CPUS], etrs[MAX_CPUS];
static uint64_t kernel_image;

struct device_register {
	enum device kind;
	unsigned index, offset;
};

/* For an access that QEMU is reporting. Returns 0 unless it went to RAM. */
static uint64_t physical_address(uint32_t access, uint64_t address)
{
	struct qemu_plugin_hwaddr *target = qemu_plugin_get_hwaddr(access, address);

	return target && !qemu_plugin_hwaddr_is_io(target) ? qemu_plugin_hwaddr_phys_addr(target)
							   : 0;
}

static bool find_register(uint32_t access, uint64_t address, struct device_register *found)
{
	if (address < kernel_image)
		return false;
	uint64_t offset = physical_address(access, address) - devices_base(&hardware);
	uint64_t device = offset / DEVICE_SPACING;

	*found = (struct device_register){device / MAX_CPUS, device % MAX_CPUS,
					  offset % DEVICE_SIZE};
	return device < DEVICE_KINDS * MAX_CPUS;
}

static struct tmc *tmc_of(const struct device_register *target)
{
	return &(target->kind == DEVICE_ETF ? etfs : etrs)[target->index];
}

static void on_driver_store(unsigned cpu, uint32_t access, uint64_t address, void *instruction)
{
	struct device_register target;
	unsigned size = 1U << qemu_plugin_mem_size_shift(access);

	(void)cpu;
	if (!find_register(access, address, &target))
		return;
	if (target.kind == DEVICE_ETM)
		etm_written(&cpus[target.index].etm, target.offset, size, (uintptr_t)instruction);
	else
		tmc_written(tmc_of(&target), target.offset, size);
}

static void on_driver_load(unsigned cpu, uint32_t access, uint64_t address, void *unused)
{
	struct device_register target;

	(void)cpu, (void)unused;
	if (find_register(access, address, &target) && target.kind != DEVICE_ETM)
		tmc_was_read(tmc_of(&target), target.offset);
}

static void *accessed(uint32_t access, uint64_t address, size_t size)
{
	void *memory = ram_at(physical_address(access, address), size);

	if (!memory)
		fail_run("cannot follow the guest's access to %#lx", address);
	return memory;
}

static void on_vector(unsigned cpu, void *address)
{
	if (cpus[cpu].block.data && !cpus[cpu].vector)
		cpus[cpu].vector = (uintptr_t)address;
}

static void on_return_address(unsigned cpu, uint32_t access, uint64_t address, void *unused)
{
	(void)unused;
	if (cpus[cpu].vector)
		cpu_take_exception(&cpus[cpu],
				   *(uint64_t *)accessed(access, address, sizeof(uint64_t)));
}

static void on_context_id(unsigned cpu, uint32_t access, uint64_t address, void *unused)
{
	(void)unused;
	cpu_switch_thread(&cpus[cpu], *(uint32_t *)accessed(access, address, sizeof(uint32_t)));
}

static void on_request(unsigned cpu, uint32_t access, uint64_t address, void *unused)
{
	(void)unused;
	if (address % _Alignof(struct board_request) == 0)
		cpu_request(&cpus[cpu], accessed(access, address, sizeof(struct board_request)));
}

static void on_block(unsigned cpu, void *data)
{
	cpu_begin_block(&cpus[cpu], (union block){.data = data});
}

static void on_shared_block(unsigned cpu, void *data)
{
	union block block = {.data = data};

	block.start = read_program_counter(cpu);
	cpu_begin_block(&cpus[cpu], block);
}

/* For callbacks that need an instruction's place in its block, and a number. */
union site {
	struct {
		uint32_t index;
		uint32_t number;
	};
	void *data;
};

static uint64_t address_of(unsigned cpu, union site site)
{
	return cpus[cpu].block.start + (uint64_t)site.index * INSTRUCTION_SIZE;
}

static void on_mark(unsigned cpu, void *data)
{
	union site site = {.data = data};

	cpu_mark(&cpus[cpu], site.number, address_of(cpu, site));
}

static void on_suspect(unsigned cpu, void *data)
{
	union site site = {.data = data};

	cpus[cpu].suspect = address_of(cpu, site);
	cpus[cpu].suspected_type = site.number;
}

static uint32_t word_at(const struct qemu_plugin_tb *block, size_t index)
{
	const uint32_t *word = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, index));

	return word ? *word : 0;
}

static uint64_t address_at(const struct qemu_plugin_tb *block, size_t index)
{
	return qemu_plugin_tb_vaddr(block) + index * INSTRUCTION_SIZE;
}

static void hook_access(struct qemu_plugin_tb *block, size_t index, qemu_access_callback *callback)
{
	qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, index), callback,
					 QEMU_NO_REGISTERS, QEMU_ANY_ACCESS,
					 (void *)address_at(block, index));
}

static void hook_site(struct qemu_plugin_tb *block, size_t index, qemu_execute_callback *callback,
		      uint16_t number)
{
	union site site = {.index = index, .number = number};

	qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(block, index), callback,
					       QEMU_NO_REGISTERS, site.data);
}

static void hook_user_block(struct qemu_plugin_tb *block)
{
	size_t count = qemu_plugin_tb_n_insns(block);
	union block summary = {
		.start = qemu_plugin_tb_vaddr(block),
		.instructions = count,
		.ending = a64_ending(word_at(block, count - 1)),
	};

	if (can_read_registers())
		qemu_plugin_register_vcpu_tb_exec_cb(block, on_shared_block, QEMU_READS_REGISTERS,
						     summary.data);
	else
		qemu_plugin_register_vcpu_tb_exec_cb(block, on_block, QEMU_NO_REGISTERS,
						     summary.data);
	for (size_t i = 0; i < count; i++) {
		uint32_t word = word_at(block, i);
		uint16_t mark = word >> 5;
		/* An undefined instruction ends its block. */
		bool may_be_undefined = i == count - 1 && summary.ending == ENDS_OTHERWISE &&
					!a64_accesses_memory(word);

		if (word == BOARD_REQUEST_INSTRUCTION)
			hook_access(block, i, on_request);
		else if (word == MARK_INSTRUCTION(mark) && mark >= BOARD_MARK_RECORD &&
			 mark <= BOARD_MARK_STOP)
			hook_site(block, i, on_mark, mark);
		else if (a64_is_breakpoint(word))
			hook_site(block, i, on_suspect, EXCEPTION_INSTRUCTION_DEBUG);
		else if (may_be_undefined || a64_moves_guarded_register(word))
			hook_site(block, i, on_suspect, EXCEPTION_TRAP);
	}
}

static void hook_context_id_load(struct qemu_plugin_tb *block, size_t user)
{
	for (size_t i = user; i-- > 0;) {
		if (a64_loads_word_for(word_at(block, i), word_at(block, user))) {
			hook_access(block, i, on_context_id);
			return;
		}
	}
}

static void hook_kernel_block(struct qemu_plugin_tb *block)
{
	uint64_t start = qemu_plugin_tb_vaddr(block);

	if ((start & LOWER_LEVEL_VECTOR_MASK) == LOWER_LEVEL_VECTORS)
		qemu_plugin_register_vcpu_tb_exec_cb(block, on_vector, QEMU_NO_REGISTERS,
						     (void *)start);
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		if (word_at(block, i) == SAVE_RETURN_ADDRESS)
			hook_access(block, i, on_return_address);
		else if (a64_sets_context_id(word_at(block, i)))
			hook_context_id_load(block, i);
	}
}

static void hook_module_block(struct qemu_plugin_tb *block)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		if (a64_may_store_to_device(word_at(block, i)))
			hook_access(block, i, on_driver_store);
		else if (a64_may_load_from_device(word_at(block, i)))
			hook_access(block, i, on_driver_load);
	}
}

/* The kernel runs at physical addresses too, as it starts a CPU or changes page tables. */
static bool is_identity_mapped(const struct qemu_plugin_tb *block)
{
	static uintptr_t ram_in_qemu;
	uintptr_t displacement =
		(uintptr_t)qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, 0)) -
		qemu_plugin_tb_vaddr(block);

	if (!ram_in_qemu)
		ram_in_qemu = displacement; /* the first block of all runs with the MMU off */
	return displacement == ram_in_qemu;
}

static void on_translation(uint64_t plugin, struct qemu_plugin_tb *block)
{
	uint64_t start = qemu_plugin_tb_vaddr(block);

	(void)plugin;
	if ((int64_t)start >= 0) {
		if (!is_identity_mapped(block))
			hook_user_block(block);
		return;
	}
	if (!kernel_image)
		kernel_image = start - start % KERNEL_IMAGE_ALIGNMENT;
	if (start < kernel_image)
		hook_module_block(block);
	else
		hook_kernel_block(block);
}

static void build_hardware(void)
{
	for (unsigned path = 0; path < path_count(&hardware); path++) {
		tmc_init(&etfs[path], &hardware, DEVICE_ETF, path);
		tmc_init(&etrs[path], &hardware, DEVICE_ETR, path);
		etfs[path].next = &etrs[path];
	}
	for (unsigned cpu = 0; cpu < hardware.cpus; cpu++) {
		struct tmc *sink = &(hardware.has_etf ? etfs : etrs)[cpu % path_count(&hardware)];

		etm_init(&cpus[cpu].etm, &hardware, cpu,
			 has_cpu(hardware.without_path, cpu) ? NULL : sink);
	}
}

/* QEMU reads this before it calls anything, and no one version suits both 7.2 and 10. */
__attribute__((constructor)) static void choose_version(void)
{
	qemu_plugin_version = can_read_registers() ? 2 : 1;
}

/* Each argument is NAME=DESCRIPTOR. */
static int descriptor(const char *argument)
{
	return strtol(strchr(argument, '=') + 1, NULL, 10);
}

int qemu_plugin_install(uint64_t plugin, const void *information, int argc, char **argv)
{
	enum {
		HARDWARE,
		RAM,
		TRUTH,
		ARGUMENTS
	};

	(void)information;
	if (argc != ARGUMENTS ||
	    pread(descriptor(argv[HARDWARE]), &hardware, sizeof(hardware), 0) != sizeof(hardware))
		fail_run("this plugin is for cstrace-board to start");
	ram_map(descriptor(argv[RAM]), hardware.megabytes * MEGABYTE);
	if (descriptor(argv[TRUTH]) >= 0)
		cpus_record_into(fdopen(descriptor(argv[TRUTH]), "w"));
	build_hardware();
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	return 0;
}
