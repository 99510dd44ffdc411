/* Snapshot folders and raw dumps. */
#include "files/checks.h"
#include "files/snapshot_sample.h"

#include <ctype.h>
#include <limits.h>
#include <unistd.h>

static int fresh_snapshot(void **state)
{
	(void)state;
	write_snapshot();
	return 0;
}

static void replace_in(const char *path, const char *old, const char *new)
{
	byte_list before = read_list(path), after = {0};

	for (size_t at = 0; at < before.count;) {
		bool found = before.count - at >= strlen(old) &&
			     !memcmp(before.items + at, old, strlen(old));

		put_bytes(&after, found ? new : (char *)before.items + at, found ? strlen(new) : 1);
		at += found ? strlen(old) : 1;
	}
	free(before.items);
	write_list(path, after);
}

static void replace(const char *old, const char *new)
{
	for (size_t i = 0; i < SNAPSHOT_FILES; i++)
		if (strstr(snapshot_files[i], ".ini"))
			replace_in(snapshot_files[i], old, new);
}

static void each_core_and_space_has_its_own_memory(void **state)
{
	(void)state;
	assert_string_equal(decoded("snapshot", NULL), SNAPSHOT_DESCRIPTION);
	assert_survives_saving(load("snapshot", NULL));
	assert_string_equal(decoded("saved.data", NULL), SNAPSHOT_DESCRIPTION);
}

static void spelling_does_not_matter(void **state)
{
	static const char *const changes[][2] = {
		{"\n", "\r\n"},
		{"\n", "\r"},
		{"\n", " \t\n\n  "},
		{"=", " = "},
		{",", " , "},
		{"[", "[ "},
		{"]", " ] ; remark"},
		{"; comment", "\xef\xbb\xbf# comment"},
		{"[device]", "\xef\xbb\xbf[device]"},
		{"\n", "  # checked\n"},
		{"=etb.bin", "=\"etb.bin\""},
		{"memory/", "memory\\"},
	};

	for (size_t i = 0; i < COUNT_OF(changes); i++) {
		fresh_snapshot(state);
		replace(changes[i][0], changes[i][1]);
		if (strstr(changes[i][1], "\\"))
			assert_contains(decoded("snapshot", NULL), "0:memory\\one.bin*4");
		else
			assert_string_equal(decoded("snapshot", NULL), SNAPSHOT_DESCRIPTION);
	}
	fresh_snapshot(state);
	for (char letter[] = "a"; *letter <= 'z'; ++*letter)
		replace(letter, (char[]){toupper(*letter), 0});
	assert_string_equal(decoded("snapshot", NULL),
			    "0:ZERO.BIN*3 0:ONE.BIN*4 0:SECURE.BIN*5 0:ZERO.BIN*6");
}

static void utf16_is_read(void **state)
{
	byte_list text = read_list("snapshot/trace.ini"), wide = {0};

	(void)state;
	put_little_endian(&wide, 0xfeff, 2);
	for (size_t i = 0; i < text.count; i++)
		put_little_endian(&wide, text.items[i], 2);
	free(text.items);
	write_list("snapshot/trace.ini", wide);
	assert_string_equal(decoded("snapshot", NULL), SNAPSHOT_DESCRIPTION);
}

static void long_lines_are_read(void **state)
{
	char line[PATH_MAX] = "file=", *end = line + strlen(line);

	(void)state;
	while (end < line + PATH_MAX / 2)
		end = stpcpy(end, "./");
	stpcpy(end, "etb.bin");
	replace("file=etb.bin", line);
	assert_string_equal(decoded("snapshot", NULL), SNAPSHOT_DESCRIPTION);
}

static void a_buffer_may_be_several_files_from_a_probe(void **state)
{
	byte_list frames = {0}, blocks = {0};

	(void)state;
	put_framed_run(&frames, &plain_etmv4, 0x10, (struct run){.base = DUMP_BASE, .turns = 2000});
	for (size_t at = 0; at < frames.count; at += 504) {
		put_bytes(&blocks, frames.items + at, MIN(504, frames.count - at));
		if (at + 504 <= frames.count)
			put_bytes(&blocks, "trailer!", 8);
	}
	write_file("snapshot/first.bin", blocks.items, 1024);
	write_file("snapshot/second.bin", blocks.items + 1024, blocks.count - 1024);
	replace("etb.bin\nformat=coresight", "first.bin, second.bin\nformat=dstream_coresight");
	replace("buffer1,", "");
	assert_string_equal(decoded("snapshot", NULL), "0:zero.bin*2000");
	free(frames.items);
	free(blocks.items);
}

static void unlisted_ids_are_named(void **state)
{
	(void)state;
	replace("stm=etb", "");
	assert_string_equal(decoded("snapshot", NULL),
			    "0:zero.bin*3 0:one.bin*4 !unknown-id 0:secure.bin*5 0:zero.bin*6");
	assert_contains(gap_sentences(), "0x20");
	replace("etm0=etb,raw\netm1(stream:0)=etb", "etm0=raw");
	replace("buffer1,", "");
	assert_int_equal(*decoded("snapshot", NULL), '!');
	assert_contains(gap_sentences(), "0x10");
	assert_contains(gap_sentences(), "0x11");
	assert_contains(gap_sentences(), "0x20");
}

static void a_missing_dump_is_a_gap(void **state)
{
	(void)state;
	assert_int_equal(unlink("snapshot/memory/one.bin"), 0);
	assert_string_equal(decoded("snapshot", NULL),
			    "0:zero.bin*3 !no-code 0:secure.bin*5 0:zero.bin*6");
	assert_contains(gap_sentences(), "one.bin");
}

static void faults_are_placed(void **state)
{
	static const struct {
		const char *old, *new, *message;
		int code;
	} faults[] = {
		{"address=524544", "address=0x1g", "cpu1.ini:8: address is \"0x1g\"", EBADMSG},
		{"version=1.0", "version", "snapshot.ini:3: expected", EBADMSG},
		{"TRCIDR2", "TRCIDR3", "etm0.ini lacks the register TRCIDR2", EBADMSG},
		{"metadata=", "other=", "snapshot.ini has no metadata= in [trace]", EBADMSG},
		{"buffer1,", "buffer7,", "no name= in [buffer7]", EBADMSG},
		{"stm=etb", "etm1=raw", "must come from one trace source", EBADMSG},
		{"name=etm0", "name=other", "trace.ini:15: no device is named \"etm0\"", EBADMSG},
		{"ETM4.1", "ETM9", "type \"ETM9\"", ENOTSUP},
		{"source_data", "text", "format \"text\"", ENOTSUP},
		{"etb.bin", "absent.bin", "absent.bin", ENOENT},
		{"etb.bin", "memory", "not a regular file", EINVAL},
		{"buffers=buffer1,buffer0,", "buffers=", "hold no instruction trace", ENODATA},
	};

	for (size_t i = 0; i < COUNT_OF(faults); i++) {
		fresh_snapshot(state);
		replace(faults[i].old, faults[i].new);
		assert_refused("snapshot", NULL, faults[i].code, faults[i].message);
	}
	assert_int_equal(truncate("snapshot/cpu0.ini", INT32_MAX), 0);
	assert_refused("snapshot", NULL, EFBIG, "cpu0.ini");
}

static void write_register(const char *name, uint32_t value)
{
	char path[PATH_MAX], text[NAME_MAX];

	snprintf(path, sizeof path, "devices/%s", name);
	snprintf(text, sizeof text, "%#x\n", value);
	write_string(path, text);
}

static void a_dump_takes_registers_from_the_caller_or_sysfs(void **state)
{
	struct cstrace_code_file code = {"root/a", DUMP_BASE};
	struct cstrace_unit unit = unit_with(&plain_etmv4);
	struct cstrace_load_options options = {sizeof options,	.code = &code,
					       .code_count = 1, .units = &unit,
					       .unit_count = 1, .unformatted = true};

	(void)state;
	assert_string_equal(decoded("snapshot/raw.bin", &options), "0:a*11");

	options = (struct cstrace_load_options){sizeof options, .code = &code, .code_count = 1,
						.sysfs = "devices"};
	write_register("tmc_etr0/mgmt/ctl", 0);
	assert_refused("snapshot/etb.bin", &options, ENODEV, "holds no trace unit");
	write_register("etm0/trcidr/trcidr0", unit.trcidr0);
	write_register("etm0/trcidr/trcidr1", unit.trcidr1);
	write_register("etm0/trcidr/trcidr2", unit.trcidr2);
	write_register("etm0/trcidr/trcidr8", unit.trcidr8);
	write_register("etm0/mgmt/trctraceid", 0x11);
	assert_refused("snapshot/etb.bin", &options, ENODEV, "trcconfig");
	write_register("etm0/mgmt/trcconfig", unit.trcconfigr);
	write_register("stm0/mgmt/tcsr", 0);
	write_register("stm0/traceid", SOFTWARE_ID);
	assert_string_equal(decoded("snapshot/etb.bin", &options), "0:a*4 !unknown-id");
	assert_contains(gap_sentences(), "0x10");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(each_core_and_space_has_its_own_memory, fresh_snapshot),
		cmocka_unit_test(spelling_does_not_matter),
		cmocka_unit_test_setup(utf16_is_read, fresh_snapshot),
		cmocka_unit_test_setup(long_lines_are_read, fresh_snapshot),
		cmocka_unit_test_setup(a_buffer_may_be_several_files_from_a_probe, fresh_snapshot),
		cmocka_unit_test_setup(unlisted_ids_are_named, fresh_snapshot),
		cmocka_unit_test_setup(a_missing_dump_is_a_gap, fresh_snapshot),
		cmocka_unit_test(faults_are_placed),
		cmocka_unit_test_setup(a_dump_takes_registers_from_the_caller_or_sysfs,
				       fresh_snapshot),
	};

	enter_workshop();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
