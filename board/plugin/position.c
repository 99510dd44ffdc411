/* Reads the program counter through version 2 of QEMU's plugin interface. */
#include "position.h"

#include <string.h>

#include "fail.h"
#include "hardware.h"
#include "qemu.h"

static struct reader {
	void *handle;
	struct glib_array *value;
} readers[MAX_CPUS];

bool can_read_registers(void)
{
	return qemu_plugin_read_register;
}

static struct reader make_reader(void)
{
	struct glib_array *list = qemu_plugin_get_registers();
	const struct qemu_register *registers = list->data;

	for (unsigned i = 0; i < list->length; i++)
		if (strcmp(registers[i].name, "pc") == 0)
			return (struct reader){registers[i].handle, g_byte_array_new()};
	fail_run("QEMU shows no program counter");
}

uint64_t read_program_counter(unsigned cpu)
{
	struct reader *reader = &readers[cpu];
	uint64_t address;

	if (!reader->value)
		*reader = make_reader();
	reader->value->length = 0;
	qemu_plugin_read_register(reader->handle, reader->value);
	memcpy(&address, reader->value->data, sizeof(address));
	return address;
}
