/*
 * The part of QEMU's plugin interface that the board uses, in its versions 1 (QEMU 7.2) to 4 (QEMU
 * 10). Debian ships no header for it.
 */
#ifndef BOARD_QEMU_H
#define BOARD_QEMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct qemu_plugin_tb;
struct qemu_plugin_insn;
struct qemu_plugin_hwaddr;

enum {
	QEMU_NO_REGISTERS = 0,
	QEMU_READS_REGISTERS = 1,
	QEMU_ANY_ACCESS = 3,
};

typedef void qemu_translate_callback(uint64_t plugin, struct qemu_plugin_tb *block);
typedef void qemu_execute_callback(unsigned cpu, void *data);
typedef void qemu_access_callback(unsigned cpu, uint32_t access, uint64_t address, void *data);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, qemu_translate_callback *callback);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *block,
					  qemu_execute_callback *callback, int flags, void *data);
/* Called before the instruction executes. */
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_plugin_insn *instruction,
					    qemu_execute_callback *callback, int flags, void *data);
/* Called after the access. */
void qemu_plugin_register_vcpu_mem_cb(struct qemu_plugin_insn *instruction,
				      qemu_access_callback *callback, int flags, int accesses,
				      void *data);

size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb *block);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *block, size_t index);
void *qemu_plugin_insn_haddr(const struct qemu_plugin_insn *instruction);

unsigned qemu_plugin_mem_size_shift(uint32_t access);
struct qemu_plugin_hwaddr *qemu_plugin_get_hwaddr(uint32_t access, uint64_t address);
bool qemu_plugin_hwaddr_is_io(const struct qemu_plugin_hwaddr *target);
uint64_t qemu_plugin_hwaddr_phys_addr(const struct qemu_plugin_hwaddr *target);

/* GArray and GByteArray, from the GLib that QEMU has loaded. */
struct glib_array {
	void *data;
	unsigned length;
};

struct glib_array *g_byte_array_new(void);

struct qemu_register {
	void *handle;
	const char *name;
	const char *feature;
};

/* These two arrived with version 2. */
struct glib_array *qemu_plugin_get_registers(void) __attribute__((weak));
int qemu_plugin_read_register(void *handle, struct glib_array *value) __attribute__((weak));

/* What QEMU looks for in a plugin. */
#pragma GCC visibility push(default)
extern int qemu_plugin_version;
int qemu_plugin_install(uint64_t plugin, const void *information, int argc, char **argv);
#pragma GCC visibility pop

#endif
