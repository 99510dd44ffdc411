/* cstrace_save(). perf_test.c and snapshot_test.c also save every file that they load. */
#include "decode/decoding.h"
#include "decode/synthetic/generator.h"
#include "files/checks.h"
#include "files/recordings.h"

#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct features etmv4 = {.protocol = CSTRACE_ETMV4};

static struct cstrace_trace *load_known(const char *name)
{
	size_t i = 0;

	while (strcmp(known_recordings[i].name, name) != 0)
		assert_true(++i < known_recording_count);
	write_list("perf.data", make_recording(&known_recordings[i]));
	return load("perf.data", UNDER_ROOT);
}

static void generated_traces_keep_their_records(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 24; seed++) {
		struct encoding encoding = {
			.seed = seed,
			.features = {.protocol = seed % 3 ? CSTRACE_ETMV4 : CSTRACE_ETE,
				     .timestamps = seed % 4 == 0,
				     .return_stack = seed % 5 == 0},
			.formatted = seed % 2,
			.sync_period = 256,
			.interrupt_period = 300,
			.restarts = true,
			.varied = true};
		struct delivery delivery = {.piece_size = seed * 7 % 50};
		struct request request = {0};
		struct generated trace;
		struct toy toy;

		toy_make(&toy, &(struct toy_options){
				       .seed = seed, .functions = 20, .instructions = 3000});
		generate(&trace, &toy, &encoding);
		if (seed % 3 == 1) {
			uint64_t start = trace.sample.code.items->address;

			MUST_APPEND(request.filter,
				    (struct address_range){start + 40, start + 400});
		}
		assert_survives_saving(open_sample_source(&trace.sample, &request, &delivery));
		free(request.filter.items);
		generated_free(&trace);
		toy_free(&toy);
	}
}

static struct sample one_run_of_the_loop(void)
{
	struct sample sample = {.unit = unit_with(&etmv4)};

	put_bytes(sample_code_at(&sample, FIRST_BASE + LOOP_OFFSET), loop_code, LOOP_SIZE);
	put_run(&sample_add_recording(&sample)->bytes, &etmv4,
		(struct run){.base = FIRST_BASE, .turns = 3});
	return sample;
}

static void a_missed_marker_is_still_a_gap(void **state)
{
	struct sample sample = one_run_of_the_loop();
	struct request request = {.stubs = {SECOND_BASE, SECOND_BASE + LOOP_SIZE},
				  .end_marker = SECOND_BASE};

	(void)state;
	assert_survives_saving(open_sample_source(&sample, &request, &(struct delivery){0}));
	assert_contains(decoded("saved.data", NULL), "*3 !cut-short");
	sample_free(&sample);
}

static struct cstrace_trace *open_fed_stream(struct sample *sample)
{
	struct cstrace_stream_options options = {sizeof options, sample->unit,
						 .read_code = sample_read_code, .context = sample};
	const byte_list *bytes = &sample->recordings.items[0].bytes;
	struct cstrace_trace *trace;

	assert_int_equal(cstrace_stream_open(&trace, &options), 0);
	assert_int_equal(cstrace_stream_feed(trace, bytes->items, bytes->count), 0);
	return trace;
}

static void a_stream_is_saved_with_the_code_it_asked_for(void **state)
{
	struct sample sample = one_run_of_the_loop();
	struct cstrace_trace *trace = open_fed_stream(&sample);

	(void)state;
	assert_int_equal(cstrace_stream_end(trace), 0);
	assert_int_equal(cstrace_save(trace, "saved.data"), 0);
	assert_int_equal(cstrace_save(trace, "saved.data"), -ESPIPE);
	assert_string_equal(decoded("saved.data", NULL), "0:[memory]*3");
	cstrace_trace_free(trace);

	trace = open_fed_stream(&sample);
	assert_int_equal(cstrace_save(trace, "saved.data"), 0);
	assert_string_equal(decoded("saved.data", NULL), "0:[memory]*3 !cut-short");
	cstrace_trace_free(trace);
	sample_free(&sample);
}

static void a_binary_on_disk_is_named_and_checked(void **state)
{
	struct perf_writer writer;

	(void)state;
	write_binary("rebuilt", (struct binary_options){.id = 'r'});

	char *path = realpath("rebuilt", NULL);

	start_command(&writer, (struct perf_style){.version = 1});
	perf_map(&writer, SECOND_BASE, path, 0);
	perf_run(&writer, SECOND_BASE, 3);
	perf_slice(&writer, 0);
	write_list("perf.data", perf_close(&writer));
	assert_survives_saving(load("perf.data", NULL));
	write_binary("rebuilt", (struct binary_options){.id = 's'});
	assert_string_equal(decoded("saved.data", NULL), "!no-code");
	assert_contains(gap_sentences(), "rebuilt is not the file that ran");
	free(path);
}

static void a_failure_leaves_the_old_file(void **state)
{
	struct cstrace_trace *trace = load_known("version_1");
	struct rlimit before, small;
	glob_t found;

	(void)state;
	write_string("kept.data", "old");
	assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
	small = (struct rlimit){BINARY_SIZE, before.rlim_max};
	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &small), 0);

	int result = cstrace_save(trace, "kept.data");

	assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
	assert_int_equal(result, -EFBIG);
	assert_contains(cstrace_error(), "kept.data: File too large");

	byte_list kept = read_list("kept.data");

	assert_int_equal(kept.count, strlen("old"));
	assert_memory_equal(kept.items, "old", kept.count);
	free(kept.items);
	assert_int_equal(glob("kept.data*", 0, NULL, &found), 0);
	assert_int_equal(found.gl_pathc, 1);
	globfree(&found);
	assert_int_equal(cstrace_save(trace, "absent/saved.data"), -ENOENT);
	assert_int_equal(cstrace_save(trace, "root"), -EINVAL);
	assert_string_equal(describe(trace), "1:a*3 1:b*4 1:a*5");
	cstrace_trace_free(trace);
}

static void a_file_can_replace_itself_through_a_link(void **state)
{
	struct cstrace_trace *trace = load_known("version_1");
	struct stat status;

	(void)state;
	assert_int_equal(symlink("perf.data", "link"), 0);
	assert_int_equal(cstrace_save(trace, "link"), 0);
	assert_string_equal(describe(trace), "1:a*3 1:b*4 1:a*5");
	cstrace_trace_free(trace);
	assert_string_equal(decoded("perf.data", NULL), "1:a*3 1:b*4 1:a*5");
	assert_int_equal(stat("perf.data", &status), 0);
	assert_int_equal(status.st_mode & (S_IRWXG | S_IRWXO), 0);
}

/* The loop's taken branches, which are all that perf lists. */
static int turns_seen_by_perf(int thread)
{
	/* perf enters the mount namespace of whichever live process has a recorded ID, and so may
	 * lose the working directory. */
	FILE *perf = popen(
		"perf script -i saved.data --symfs \"$(pwd)/root\" --itrace=b -F tid,ip,addr", "r");
	int turns = 0;

	assert_non_null(perf);
	for (char line[BUFSIZ], *rest; fgets(line, sizeof line, perf);)
		turns += strtol(line, &rest, 10) == thread && strstr(rest, "104 =>") &&
			 strstr(rest, "100\n");
	assert_int_equal(pclose(perf), 0);
	return turns;
}

static void stock_perf_reads_it(void **state)
{
	static const struct {
		const char *name;
		int thread, taken;
	} cases[] = {{"version_1", 1, 2 + 3 + 4},
		     {"threads", 2, 3},
		     {"shared_sink", 2, 3},
		     {"trbe", 1, 2 + 3 + 4}};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_survives_saving(load_known(cases[i].name));
		assert_int_equal(turns_seen_by_perf(cases[i].thread), cases[i].taken);
	}
}

static void the_first_format_still_loads(void **state)
{
	byte_list file = read_list(FIRST_FORMAT);
	uint8_t *section = memmem(file.items, file.count, "CSTRACE", sizeof "CSTRACE");

	(void)state;
	assert_string_equal(decoded(FIRST_FORMAT, NULL),
			    "1:a*3 2:b*4 1:a*5 !buffer-full 1:spin*6 !buffer-full");
	assert_contains(gap_sentences(), "before perf emptied it");
	assert_non_null(section);
	section[sizeof "CSTRACE"] = UINT8_MAX;
	write_list("newer.data", file);
	assert_refused("newer.data", NULL, ENOTSUP, "newer libcstrace");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generated_traces_keep_their_records),
		cmocka_unit_test(a_missed_marker_is_still_a_gap),
		cmocka_unit_test(a_stream_is_saved_with_the_code_it_asked_for),
		cmocka_unit_test(a_binary_on_disk_is_named_and_checked),
		cmocka_unit_test(a_failure_leaves_the_old_file),
		cmocka_unit_test(a_file_can_replace_itself_through_a_link),
		cmocka_unit_test(stock_perf_reads_it),
		cmocka_unit_test(the_first_format_still_loads),
	};

	enter_workshop();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
