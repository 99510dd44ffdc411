/* The ETR's model, driven as a sink's driver would, without QEMU. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/ram.h"
#include "plugin/tmc.h"
#include "support.h"

/* From the TMC's manual, and on purpose not from the model. */
enum {
	RSZ = 0x004,
	STS = 0x00c,
	RWP = 0x018,
	CTL = 0x020,
	MODE = 0x028,
	AXICTL = 0x110,
	DBALO = 0x118,
	FFCR = 0x304
};
enum {
	FULL = 0x1,
	READY = 0x4,
	MEMORY_ERROR = 0x20,
	FORMAT = 0x1,
	INSERT_TRIGGERS = 0x2,
	FLUSH = 0x40,
	TRIGGER_ON_FLUSH = 0x400,
	STOP_ON_FLUSH = 0x1000
};

#define UNLOCK_KEY 0xc5acce55
#define SELF_HOSTED 0x2
#define BUFFER_SIZE 1024

static const struct hardware hardware = {.megabytes = MIN_MEGABYTES};
static struct tmc etr;
static uint8_t *buffer;

static void write_register(unsigned offset, uint32_t value)
{
	etr.component.visible[offset / sizeof(value)] = value;
	tmc_written(&etr, offset, sizeof(value));
}

static uint32_t read_register(unsigned offset)
{
	uint32_t value = etr.component.visible[offset / sizeof(value)];

	tmc_was_read(&etr, offset);
	return value;
}

static uint32_t bytes_written(void)
{
	return read_register(RWP) - RAM_BASE;
}

static void flush(uint32_t control)
{
	write_register(FFCR, control | FLUSH);
	for (int polls = 0; read_register(FFCR) & FLUSH; polls++)
		assert_true(polls < 10);
}

static int map_ram(void **state)
{
	int file = memfd_create("ram", 0);

	(void)state;
	assert_int_equal(ftruncate(file, hardware.megabytes * MEGABYTE), 0);
	ram_map(file, hardware.megabytes * MEGABYTE);
	buffer = ram_at(RAM_BASE, BUFFER_SIZE);
	return 0;
}

static int program_etr(void **state)
{
	(void)state;
	memset(&etr, 0, sizeof(etr));
	tmc_init(&etr, &hardware, DEVICE_ETR, 0);
	write_register(LAR, UNLOCK_KEY);
	write_register(CLAIMSET, SELF_HOSTED);
	write_register(DBALO, RAM_BASE);
	write_register(RSZ, BUFFER_SIZE / sizeof(uint32_t));
	write_register(FFCR, FORMAT);
	return 0;
}

static void trace_is_held_until_a_stop_completes(void **state)
{
	/* Source 0x10 gives 0xa1 0xb2, source 0x11 gives 0xc3, and then comes padding. */
	static const uint8_t frame[FRAME_SIZE] = {0x21, 0xa1, 0x23, 0xb2, 0x01, 0xc3, [15] = 0x06};

	(void)state;
	write_register(CTL, 1);
	tmc_receive(&etr, 0x10, (uint8_t[]){0xa1, 0xb2}, 2);
	tmc_receive(&etr, 0x11, (uint8_t[]){0xc3}, 1);
	assert_int_equal(bytes_written(), 0);
	flush(FORMAT);
	write_register(FFCR, FORMAT | FLUSH | STOP_ON_FLUSH);
	assert_int_equal(bytes_written(), 0);
	assert_false(read_register(FFCR) & FLUSH);
	assert_int_equal(bytes_written(), FRAME_SIZE);
	assert_memory_equal(buffer, frame, FRAME_SIZE);
}

static void triggers_push_out_whole_bursts(void **state)
{
	static const uint8_t start[] = {0x21, 0xff, 0x7d << 1 | 1, 0x00};
	const uint32_t control = FORMAT | INSERT_TRIGGERS | TRIGGER_ON_FLUSH;
	int flushes = 0;

	(void)state;
	write_register(AXICTL, 3 << 8); /* four transfers of eight bytes */
	write_register(FFCR, control);
	write_register(CTL, 1);
	tmc_receive(&etr, 0x10, (uint8_t[]){0xff}, 1);
	for (; !bytes_written() && flushes < 100; flushes++)
		flush(control);
	assert_int_equal(flushes, 2 * (FRAME_SIZE - 1) - 3);
	assert_int_equal(bytes_written(), 2 * FRAME_SIZE);
	assert_memory_equal(buffer, start, sizeof(start));
	assert_false(read_register(STS) & READY);

	flush(FORMAT | INSERT_TRIGGERS | STOP_ON_FLUSH);
	assert_true(read_register(STS) & READY);
	tmc_receive(&etr, 0x10, (uint8_t[BUFFER_SIZE]){0}, BUFFER_SIZE);
	assert_int_equal(bytes_written(), 2 * FRAME_SIZE);
}

static void a_memory_error_stops_capture(void **state)
{
	(void)state;
	write_register(CTL, 1);
	etr_write_must_fail = true;
	tmc_receive(&etr, 0x10, (uint8_t[BUFFER_SIZE / 2]){0}, BUFFER_SIZE / 2);
	assert_int_equal(bytes_written(), 0);
	assert_int_equal(read_register(STS) & (MEMORY_ERROR | READY), MEMORY_ERROR | READY);
	write_register(STS, MEMORY_ERROR);
	assert_false(read_register(STS) & MEMORY_ERROR);
}

static void full_stays_set_until_the_next_enable(void **state)
{
	(void)state;
	write_register(CTL, 1);
	for (int half = 1; half <= 5; half++) {
		tmc_receive(&etr, 0x10, (uint8_t[BUFFER_SIZE / 2]){0}, BUFFER_SIZE / 2);
		flush(FORMAT);
		assert_int_equal(read_register(STS) & FULL, half > 1);
	}
	flush(FORMAT | STOP_ON_FLUSH);
	write_register(CTL, 0);
	assert_true(read_register(STS) & FULL);
	write_register(CTL, 1);
	assert_false(read_register(STS) & FULL);
	assert_int_equal(bytes_written(), 0);
}

static void without_the_formatter_bytes_pass_as_they_are(void **state)
{
	static const uint8_t expected[FRAME_SIZE] = {0xa1, 0xb3, 0xc5, 0x01};

	(void)state;
	write_register(FFCR, 0);
	write_register(CTL, 1);
	tmc_receive(&etr, 0x10, expected, 3);
	flush(STOP_ON_FLUSH);
	assert_int_equal(bytes_written(), FRAME_SIZE);
	assert_memory_equal(buffer, expected, FRAME_SIZE);
}

struct misuse {
	const char *complaint;
	struct {
		unsigned offset;
		uint32_t value;
	} writes[3];
};

static void assert_run_fails(const struct misuse *misuse)
{
	char message[256] = "";
	int errors = memfd_create("errors", 0);
	int status;

	if (fork() == 0) {
		dup2(errors, STDERR_FILENO);
		for (size_t i = 0; i < COUNT_OF(misuse->writes) && misuse->writes[i].offset; i++)
			write_register(misuse->writes[i].offset, misuse->writes[i].value);
		_exit(EXIT_SUCCESS);
	}
	wait(&status);
	assert_true(pread(errors, message, sizeof(message) - 1, 0) >= 0);
	close(errors);
	if (!status || !strstr(message, misuse->complaint))
		fail_msg("expected '%s', got '%s'", misuse->complaint, message);
}

static void misuse_fails_the_run(void **state)
{
	static const struct misuse misuses[] = {
		{"while locked", {{LAR, 0}, {CTL, 1}}},
		{"without the claim tag", {{CLAIMCLR, SELF_HOSTED}, {CTL, 1}}},
		{"claim tag was cleared", {{CTL, 1}, {CLAIMCLR, SELF_HOSTED}}},
		{"not in RAM", {{DBALO, 0x1000}, {CTL, 1}}},
		{"not aligned", {{DBALO, RAM_BASE + 4}, {CTL, 1}}},
		{"not whole frames", {{RSZ, 0}, {CTL, 1}}},
		{"mode that it lacks", {{MODE, 2}, {CTL, 1}}},
		{"written while enabled", {{CTL, 1}, {RWP, RAM_BASE}}},
		{"formatting changed", {{CTL, 1}, {FFCR, 0}}},
		{"disabled without", {{CTL, 1}, {FFCR, FORMAT | FLUSH | STOP_ON_FLUSH}, {CTL, 0}}},
		{"only MemErr", {{STS, FULL}}},
		{"not a register that can be written", {{DEVID, 0}}},
	};

	for (size_t i = 0; i < COUNT_OF(misuses); i++) {
		program_etr(state);
		assert_run_fails(&misuses[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(trace_is_held_until_a_stop_completes, program_etr),
		cmocka_unit_test_setup(triggers_push_out_whole_bursts, program_etr),
		cmocka_unit_test_setup(a_memory_error_stops_capture, program_etr),
		cmocka_unit_test_setup(full_stays_set_until_the_next_enable, program_etr),
		cmocka_unit_test_setup(without_the_formatter_bytes_pass_as_they_are, program_etr),
		cmocka_unit_test(misuse_fails_the_run),
	};

	return cmocka_run_group_tests(tests, map_ram, NULL);
}
