/* perf.data: its forms, its binaries, and damage to it. */
#include "files/checks.h"
#include "files/recordings.h"

#include <sys/stat.h>
#include <unistd.h>

#define KERNEL_BASE 0xffff800012340000
#define KERNEL_LINK_ADDRESS 0xffff800080000000
#define ID_OF_B "62/62626262626262626262626262626262626262"

static void finish(struct perf_writer *writer, const char *path)
{
	write_list(path, perf_close(writer));
}

static void decodes_as_expected(void **state)
{
	const struct known_recording *known = *state;

	write_list("perf.data", make_recording(known));

	struct cstrace_trace *trace = load("perf.data", UNDER_ROOT);

	assert_true(cstrace_progress(trace) == 0);
	assert_string_equal(describe(trace), known->expected);
	assert_true(cstrace_progress(trace) == 1);
	assert_int_equal(cstrace_rewind(trace), 0);
	assert_string_equal(describe(trace), known->expected);
	assert_survives_saving(trace);
	assert_string_equal(decoded("saved.data", NULL), known->expected);
}

static void record_library(const char *name, char mapped_id, char listed_id, bool pipe)
{
	struct perf_writer writer;

	start_command(&writer, (struct perf_style){.version = 1, .pipe = pipe});
	perf_map(&writer, SECOND_BASE, name, mapped_id);
	if (listed_id)
		perf_list_build_id(&writer, name, listed_id);
	perf_run(&writer, SECOND_BASE, 3);
	perf_slice(&writer, 0);
	finish(&writer, "perf.data");
}

static void another_build_is_reported(void **state)
{
	(void)state;
	for (int form = 0; form < 3; form++) {
		record_library("/b", form ? 0 : 'c', form ? 'c' : 0, form == 2);
		assert_string_equal(decoded("perf.data", UNDER_ROOT), "!no-code");
		assert_contains(gap_sentences(),
				"root/b is not the file that ran: its build ID is 6262");
		assert_contains(gap_sentences(), "the recording's is 6363");
	}
}

static void binaries_come_from_the_cache(void **state)
{
	(void)state;
	record_library("/gone", 0, 'b', false);
	assert_string_equal(decoded("perf.data", NULL), "!no-code");
	assert_contains(gap_sentences(), "/gone is not found");
	write_binary("cache/.build-id/" ID_OF_B "/elf", (struct binary_options){.id = 'b'});
	assert_string_equal(decoded("perf.data", OPTIONS(.build_id_cache = "cache")), "1:gone*3");

	record_library("[vdso]", 0, 'b', false);
	write_binary(".debug/.build-id/" ID_OF_B "/vdso", (struct binary_options){.id = 'b'});
	assert_string_equal(decoded("perf.data", NULL), "1:[vdso]*3");
}

static void own_path_needs_proof_beside_a_symfs(void **state)
{
	char *path = realpath("root/a", NULL);

	(void)state;
	record_library(path, 0, 0, false);
	assert_string_equal(decoded("perf.data", NULL), "1:a*3");
	assert_string_equal(decoded("perf.data", UNDER_ROOT), "!no-code");
	record_library(path, 'a', 0, false);
	assert_string_equal(decoded("perf.data", UNDER_ROOT), "1:a*3");
	free(path);
}

static void only_arm_code_in_regular_files_is_used(void **state)
{
	(void)state;
	write_binary("root/x86", (struct binary_options){.is_x86 = true});
	record_library("/x86", 0, 0, false);
	assert_string_equal(decoded("perf.data", UNDER_ROOT), "!no-code");
	assert_contains(gap_sentences(), "is not Arm code");

	assert_int_equal(mkfifo("root/fifo", S_IRWXU), 0);
	record_library("/fifo", 0, 0, false);
	assert_string_equal(decoded("perf.data", UNDER_ROOT), "!no-code");
	assert_contains(gap_sentences(), "not a regular file");
}

static void generated_code_can_be_given(void **state)
{
	struct cstrace_code_file code = {"jit", SECOND_BASE + LOOP_OFFSET};

	(void)state;
	record_library("//anon", 0, 0, false);
	assert_string_equal(decoded("perf.data", NULL), "!no-code");
	assert_contains(gap_sentences(), "made at run time");
	write_file("jit", loop_code, LOOP_SIZE);
	assert_string_equal(decoded("perf.data", OPTIONS(.code = &code, .code_count = 1)),
			    "1:jit*3");
}

static void record_kernel(const char *path, char id)
{
	struct perf_writer writer;

	start_command(&writer, (struct perf_style){.version = 1, .traces_kernel = true});
	perf_map_kernel(&writer, KERNEL_BASE);
	if (id)
		perf_list_build_id(&writer, "[kernel.kallsyms]", id);
	perf_run_as(&writer, preferred_id(0), (struct run){KERNEL_BASE, 3, .exception_level = 1});
	perf_run(&writer, FIRST_BASE, 4);
	perf_slice(&writer, 0);
	finish(&writer, path);
}

static void vmlinux_is_moved_to_where_it_ran(void **state)
{
	(void)state;
	write_binary("vmlinux", (struct binary_options){'k', KERNEL_LINK_ADDRESS, false, false});
	record_kernel("perf.data", 'k');
	assert_string_equal(decoded("perf.data", OPTIONS(.symfs = "root", .kernel = "vmlinux")),
			    "1:[kernel.kallsyms]*3 1:a*4");
	assert_string_equal(decoded("perf.data", UNDER_ROOT), "!no-code 1:a*4");
	assert_contains(gap_sentences(), "--kernel");
	record_kernel("perf.data", 'l');
	assert_string_equal(decoded("perf.data", OPTIONS(.symfs = "root", .kernel = "vmlinux")),
			    "!no-code 1:a*4");
	assert_contains(gap_sentences(), "vmlinux is not the file that ran");
	assert_refused("perf.data", OPTIONS(.kernel = "absent"), ENOENT, "absent");
}

static void kcore_comes_with_its_symbols(void **state)
{
	(void)state;
	record_kernel("folder/data", 'k');
	write_binary("folder/kcore_dir/kcore",
		     (struct binary_options){0, KERNEL_BASE, true, false});
	write_string("folder/kcore_dir/kallsyms",
		     "ffff800012340000 T _text\nffff800012340100 t spin\t[module]\n");
	assert_string_equal(decoded("folder", UNDER_ROOT), "1:spin*3 1:a*4");
	assert_survives_saving(load("folder", UNDER_ROOT));
	assert_string_equal(decoded("saved.data", NULL), "1:spin*3 1:a*4");
	write_string("folder/kcore_dir/kallsyms", "ffff800056780000 T _text\n");
	assert_refused("folder", UNDER_ROOT, EINVAL, "from another boot");
}

static void unformatted_bytes_need_the_option(void **state)
{
	struct perf_writer writer;

	(void)state;
	start_command(&writer, (struct perf_style){.version = 1});
	perf_run_as(&writer, 0, (struct run){.base = FIRST_BASE, .turns = 3});
	perf_slice(&writer, 0);
	finish(&writer, "perf.data");
	assert_string_equal(decoded("perf.data", OPTIONS(.symfs = "root", .unformatted = true)),
			    "1:a*3");
	assert_int_equal(*decoded("perf.data", UNDER_ROOT), '!');
}

static void a_cut_file_is_never_whole(void **state)
{
	byte_list file = make_recording(known_recordings);

	(void)state;
	for (size_t size = 0; size < file.count; size++) {
		struct cstrace_trace *trace;

		write_file("cut.data", file.items, size);
		if (cstrace_load(&trace, "cut.data", UNDER_ROOT)) {
			assert_contains(cstrace_error(),
					size ? "cut.data: offset " : "cut.data is empty");
			continue;
		}
		assert_contains(describe(trace), "!damaged-file");
		assert_contains(gap_sentences(), "cut.data: offset 0x");
		cstrace_trace_free(trace);
	}
	write_file("cut.data", file.items, file.count - 1);
	assert_string_equal(decoded("cut.data", UNDER_ROOT), "1:a*3 1:b*4 1:a*5 !damaged-file");

	/* perf writes the size of the data last. */
	memset(file.items + 6 * sizeof(uint64_t), 0, sizeof(uint64_t));
	file.count -= 2 * sizeof(uint64_t);
	write_list("cut.data", file);
	assert_string_equal(decoded("cut.data", UNDER_ROOT), "1:a*3 1:b*4 1:a*5 !damaged-file");
	assert_contains(gap_sentences(), "perf did not finish");
}

/* Changes one word of AUXTRACE_INFO, which comes after TIME_CONV. */
static void record_with_info(size_t word, uint64_t value)
{
	struct perf_writer writer;

	start_command(&writer, (struct perf_style){.version = 1});
	memcpy(writer.records.items + (8 + word) * sizeof value, &value, sizeof value);
	finish(&writer, "perf.data");
}

static void other_files_are_refused_by_name(void **state)
{
	(void)state;
	record_with_info(0, 3);
	assert_refused("perf.data", NULL, ENODATA, "holds no trace bytes");
	record_with_info(0, 4);
	assert_refused("perf.data", NULL, ENOTSUP, "Arm SPE");
	record_with_info(1, 3);
	assert_refused("perf.data", NULL, ENOTSUP, "version is 3");
	record_with_info(2, UINT32_MAX);
	assert_refused("perf.data", NULL, EBADMSG, "the limit is 4096");
	record_with_info(7, 1 << 16 | 1 << 1);
	assert_refused("perf.data", NULL, ENOTSUP, "data trace");
	write_string("perf.data", "2ELIFREP");
	assert_refused("perf.data", NULL, ENOTSUP, "big-endian");
	assert_refused("root/a", NULL, EBADMSG, "not a perf.data file");
	assert_refused("root", NULL, ENOENT, "no snapshot.ini");
	assert_refused("absent", NULL, ENOENT, "absent");
	assert_refused("perf.data", OPTIONS(.symfs = "absent"), ENOTDIR, "absent");
}

static void a_compression_bomb_is_refused(void **state)
{
	static const uint64_t zeros[8000];
	struct perf_writer writer;

	(void)state;
	start_command(&writer, (struct perf_style){.version = 1, .compression = PERF_Z});
	perf_record(&writer, PERF_RECORD_SAMPLE, 0, zeros, COUNT_OF(zeros), NULL);

	size_t start = writer.records.count;

	perf_record(&writer, PERF_RECORD_SAMPLE, 0, zeros, COUNT_OF(zeros), NULL);
	for (size_t i = start; i < 100000; i++)
		put_byte(&writer.records, writer.records.items[i]);
	finish(&writer, "perf.data");
	assert_refused("perf.data", NULL, EFBIG, "grow to over");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(another_build_is_reported),
		cmocka_unit_test(binaries_come_from_the_cache),
		cmocka_unit_test(own_path_needs_proof_beside_a_symfs),
		cmocka_unit_test(only_arm_code_in_regular_files_is_used),
		cmocka_unit_test(generated_code_can_be_given),
		cmocka_unit_test(vmlinux_is_moved_to_where_it_ran),
		cmocka_unit_test(kcore_comes_with_its_symbols),
		cmocka_unit_test(unformatted_bytes_need_the_option),
		cmocka_unit_test(a_cut_file_is_never_whole),
		cmocka_unit_test(other_files_are_refused_by_name),
		cmocka_unit_test(a_compression_bomb_is_refused),
	};
	struct CMUnitTest forms[known_recording_count];

	for (size_t i = 0; i < known_recording_count; i++)
		forms[i] = (struct CMUnitTest){known_recordings[i].name, decodes_as_expected,
					       .initial_state = (void *)&known_recordings[i]};
	enter_workshop();
	return cmocka_run_group_tests(forms, NULL, NULL) +
	       cmocka_run_group_tests(tests, NULL, NULL);
}
