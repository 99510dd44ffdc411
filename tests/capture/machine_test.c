/* Routes, options and diagnoses, for machines that exist only as sysfs trees. */
#include "capture/filters.h"
#include "capture/setup.h"
#include "capture/tree.h"
#include "hardware/sysfs.h"
#include "hardware/unit.h"

#include <stdlib.h>
#include <unistd.h>

/* Every CPU leads through a funnel and an ETF to an ETR and a port. */
static const char *start_shared(const char *kernel, int cpus)
{
	const char *root = tree_start(kernel, cpus);

	for (int cpu = 0; cpu < cpus; cpu++)
		tree_add_tracer(cpu, "funnel0");
	tree_add_sink("tmc_etf0");
	tree_add_sink("tmc_etr0");
	tree_add_sink("tpiu0");
	tree_add_link("funnel0", "tmc_etf0");
	tree_add_link("tmc_etf0", "replicator0");
	tree_add_link("replicator0", "tpiu0");
	tree_add_link("replicator0", "tmc_etr0");
	return root;
}

static struct setup *set_up(const char *root, const struct cstrace_options *options)
{
	struct setup *setup;

	assert_ok(setup_new(&setup, root, options));
	return setup;
}

static void assert_refused(const char *root, const struct cstrace_options *options, int code,
			   const char *words)
{
	struct setup *setup;

	assert_fails(setup_new(&setup, root, options), code, words);
}

static void assert_diagnosis(const char *root, int obstacles, const char *words)
{
	char *report;
	int found = cstrace_diagnose(root, &report);

	assert_contains(report, words);
	assert_int_equal(found, obstacles);
	free(report);
}

static void the_etr_is_the_default_and_is_shared(void **state)
{
	const char *root = start_shared("6.12.0", 4);
	struct setup *setup = set_up(root, OPTIONS());

	(void)state;
	assert_string_equal(setup->machine.cpus[3].sink->name, "tmc_etr0");
	assert_true(setup->machine.takes_turns);
	assert_int_equal(setup->attr.config2, 0);
	setup_release(setup);
	assert_diagnosis(root, 0, "CPUs 0-3: ETMv4.0, 4 address ranges");
	assert_diagnosis(root, 0, "cstrace_sink module lifts both limits");
}

static void the_module_is_preferred_to_a_nearer_etr(void **state)
{
	const char *root = start_shared("6.12.0", 2);

	(void)state;
	tree_add_sink("cstrace_sink0");
	tree_add_link("replicator0", "replicator1");
	tree_add_link("replicator1", "cstrace_sink0");

	struct setup *setup = set_up(root, OPTIONS(.flags = CSTRACE_ALL_THREADS));

	assert_int_equal(setup->attr.config2, 4); /* the fourth sink made */
	assert_false(setup->machine.takes_turns);
	setup_release(setup);
}

static void trbe_is_preferred_to_all(void **state)
{
	const char *root = start_shared("6.12.0", 2);
	struct cstrace_unit unit;

	(void)state;
	for (int cpu = 0; cpu < 2; cpu++) {
		tree_add_sink(PATH_OF("trbe%d", cpu));
		tree_write("0x47715a13", DEVICES_FOLDER "/etm%d/mgmt/trcdevarch", cpu);
	}
	assert_ok(unit_read(&unit, PATH_OF("%s" DEVICES_FOLDER "/etm1", root)));
	assert_int_equal(unit.protocol, CSTRACE_ETE);
	assert_diagnosis(root, 0, "CPUs 0-1: ETE 1.1");
	assert_diagnosis(root, 0, "traced to TRBE");
}

static void trace_ids_run_out(void **state)
{
	(void)state;
	assert_diagnosis(start_shared("6.12.9", 144), 1, "CPU 111 gets no trace ID");
	assert_diagnosis(start_shared("6.1.0-28-arm64", 50), 1, "CPU 48 gets no trace ID");

	/* With a sink for each half, only a kernel that has one pool of IDs runs out. */
	const char *root = tree_start("6.8.0", 144);

	tree_add_sink("tmc_etr0");
	tree_add_sink("tmc_etr1");
	for (int cpu = 0; cpu < 144; cpu++)
		tree_add_tracer(cpu, cpu < 72 ? "tmc_etr0" : "tmc_etr1");
	assert_diagnosis(root, 1, "move to Linux 6.12");
	tree_write("6.12.0", "/proc/sys/kernel/osrelease");
	assert_diagnosis(root, 0, "CPUs 72-143");
}

static void what_the_kernel_calls_out_of_memory(void **state)
{
	const char *root = tree_start("6.12.0", 2);

	(void)state;
	assert_refused(root, OPTIONS(), ENODEV, "modprobe coresight-etm4x");
	tree_add_tracer(0, "tpiu0");
	tree_add_sink("tpiu0");
	tree_add_sink("tmc_etr0");
	assert_refused(root, OPTIONS(), ENODEV, "etm0, has no path to a sink that stores trace");
	assert_refused(root, OPTIONS(.sink = "tpiu0"), ENODEV, "does not store trace");
	assert_refused(root, OPTIONS(.sink = "tmc_etr0"), ENODEV, "no path to tmc_etr0");
	assert_refused(root, OPTIONS(.sink = "etr"), ENOENT, "this machine has tmc_etr0");
}

static void sinks_of_two_kinds(void **state)
{
	const char *root = tree_start("6.12.0", 3);

	(void)state;
	tree_add_sink("tmc_etr0");
	tree_add_sink("etb0");
	tree_add_tracer(0, "tmc_etr0");
	tree_add_tracer(1, "etb0");
	assert_diagnosis(root, 2, "CPU 1 does not reach tmc_etr0, the only sink");
	tree_add_tracer(2, "tmc_etr0");
	assert_diagnosis(root, 1, "CPU 1's sink, etb0, is of another kind");
}

static void no_coresight(void **state)
{
	const char *root = tree_start("6.12.0", 1);

	(void)state;
	assert_int_equal(unlink(PATH_OF("%s" PMU_FOLDER "/type", root)), 0);
	assert_refused(root, OPTIONS(), ENODEV, "no CoreSight");
	assert_diagnosis(root, 1, "modprobe");
	assert_diagnosis(PATH_OF("%s/nothing", root), 1, "no sysfs");
}

static void this_machine_opens_or_says_why_not(void **state)
{
	struct cstrace *tracer;
	struct cstrace_trace *trace;

	(void)state;
	if (access(PMU_FOLDER, F_OK) == 0)
		skip();
	assert_fails(cstrace_open(&tracer, NULL), ENODEV, "there is no CoreSight here");
	assert_fails(cstrace_filter_function(tracer, "main"), EINVAL, "cstrace_open()");
	assert_fails(cstrace_begin(tracer), EINVAL, "cstrace_open()");
	assert_fails(cstrace_end(tracer, &trace), EINVAL, "cstrace_open()");
	cstrace_close(tracer);
}

static void other_obstacles(void **state)
{
	const char *root = start_shared("5.10.0", 2);

	(void)state;
	assert_diagnosis(root, 0, "before Linux 5.18");
	tree_write("3", "/proc/sys/kernel/perf_event_paranoid");
	assert_diagnosis(root, 1, "sudo sysctl kernel.perf_event_paranoid=2");
	tree_write("1", DEVICES_FOLDER "/tmc_etr0/enable_sink");
	assert_diagnosis(root, 2, "tmc_etr0 is switched on through sysfs");
	tree_write("0x88", DEVICES_FOLDER "/etm1/mgmt/trcauthstatus");
	assert_diagnosis(root, 3, "firmware forbids tracing on CPU 1");
}

static void options_go_where_the_kernel_says(void **state)
{
	const char *root = start_shared("7.0.0", 2);
	struct cstrace_unit unit;

	(void)state;
	tree_write("config:4-7", PMU_FOLDER "/format/timestamp");

	struct setup *setup =
		set_up(root, OPTIONS(.flags = CSTRACE_TIMESTAMPS, .buffer_size = 300000));

	assert_int_equal(setup->attr.config, 1 << 4);
	assert_int_equal(setup->ring_size, 512 << 10);
	assert_ok(setup_unit(setup, 1, &unit));
	assert_int_equal(unit.trcconfigr, 1 << 11);
	setup_release(setup);

	assert_refused(root, OPTIONS(.flags = CSTRACE_BRANCH_BROADCAST), ENOTSUP,
		       "no \"branch_broadcast\" option");
	assert_refused(root, OPTIONS(.flags = CSTRACE_RAW_SINK, .sink = "tmc_etf0"), ENOTSUP,
		       "formatter");
	tree_write("0x0", DEVICES_FOLDER "/etm1/trcidr/trcidr5"); /* no counters */
	assert_refused(root, OPTIONS(.flags = CSTRACE_TIMESTAMPS), ENOTSUP, "CPU 1's tracer");
}

static void an_offline_cpus_registers_are_not_read(void **state)
{
	const char *root = start_shared("6.12.0", 2);

	(void)state;
	tree_write("garbage", DEVICES_FOLDER "/etm1/trcidr/trcidr0");
	assert_refused(root, OPTIONS(), ENODEV, "cpu1/trcidr/trcidr0");
	tree_write("0", "/sys/devices/system/cpu/cpu1/online");
	assert_diagnosis(root, 0, "CPU 1: offline");
}

static void a_damaged_copy(void **state)
{
	const char *root = start_shared("6.12.0", 2);

	(void)state;
	for (int i = 0; i < 4; i++)
		tree_add_link("tmc_etr0", "funnel0");
	tree_add_sink("tmc_etr\033[2J");
	assert_diagnosis(root, 0, "Sink tmc_etr?[2J");
	tree_write("0-4000000000", "/sys/devices/system/cpu/present");
	assert_diagnosis(root, 1, "more than 4096 CPUs");
}

static void assert_cover(unsigned comparator_pairs, const char *expected)
{
	struct address_range ranges[] = {
		{0x9000, 0x9100}, {0x1000, 0x1100}, {0x1080, 0x1090},
		{0x4000, 0x4100}, {0x1200, 0x1300},
	};
	struct hardware_filter filter;
	char text[FILTER_TEXT_SIZE];

	hardware_filter_cover(&filter, ranges, COUNT_OF(ranges), comparator_pairs);
	hardware_filter_text(&filter, text);
	assert_string_equal(text, expected);
}

static void the_closest_ranges_share_a_comparator(void **state)
{
	(void)state;
	assert_cover(8, "filter 0x1000/0x100 filter 0x1200/0x100 filter 0x4000/0x100 "
			"filter 0x9000/0x100");
	assert_cover(3, "filter 0x1000/0x300 filter 0x4000/0x100 filter 0x9000/0x100");
	assert_cover(1, "filter 0x1000/0x8100");
	assert_cover(0, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		tree_test(the_etr_is_the_default_and_is_shared),
		tree_test(the_module_is_preferred_to_a_nearer_etr),
		tree_test(trbe_is_preferred_to_all),
		tree_test(trace_ids_run_out),
		tree_test(what_the_kernel_calls_out_of_memory),
		tree_test(sinks_of_two_kinds),
		tree_test(no_coresight),
		tree_test(this_machine_opens_or_says_why_not),
		tree_test(other_obstacles),
		tree_test(options_go_where_the_kernel_says),
		tree_test(an_offline_cpus_registers_are_not_read),
		tree_test(a_damaged_copy),
		tree_test(the_closest_ranges_share_a_comparator),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
