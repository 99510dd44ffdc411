/* The main() of a libFuzzer program whose coverage comes from trace. */
#include "runner.h"
#include "settings.h"

#include <stdlib.h>

int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*test)(const uint8_t *data, size_t size));
void __sanitizer_cov_8bit_counters_init(uint8_t *start, uint8_t *end);
void __sanitizer_cov_pcs_init(const void *start, const void *end);

static struct runner runner;
static struct sigaction libfuzzer_alarm;

/* libFuzzer wants an address and flags for each counter, or it reports no `cov:` figure. */
static struct place {
	uintptr_t address, flags;
} * places;

static void register_counters(void)
{
	size_t count = cstrace_fuzz_counter_count();

	places = calloc(count, sizeof *places);
	runner.counters = calloc(count, 1);
	runner.counter_count = count;
	if (!places || !runner.counters)
		cstrace_fuzz_die("out of memory for %zu counters", count);
	for (size_t i = 0; i < count; i++)
		places[i].address = (uintptr_t)&runner.counters[i];
	__sanitizer_cov_8bit_counters_init(runner.counters, runner.counters + count);
	__sanitizer_cov_pcs_init(places, places + count);
}

static void on_alarm(int number, siginfo_t *info, void *context)
{
	runner.was_disturbed = true;
	libfuzzer_alarm.sa_sigaction(number, info, context);
}

/* libFuzzer looks for timeouts in a signal handler, which is part of the covered program. */
static void watch_alarms(void)
{
	sigaction(SIGALRM, NULL, &libfuzzer_alarm);

	struct sigaction action = libfuzzer_alarm;

	action.sa_sigaction = on_alarm;
	if (action.sa_flags & SA_SIGINFO)
		sigaction(SIGALRM, &action, NULL);
}

static int test_one_input(const uint8_t *data, size_t size)
{
	static bool is_open;

	/* Only now has LLVMFuzzerInitialize() loaded what it wants, and a process that only
	 * manages jobs never gets here. */
	if (!is_open) {
		is_open = true;
		cstrace_fuzz_open(&runner);
		watch_alarms();
	}
	return cstrace_fuzz_run(&runner, data, size);
}

int main(int argc, char **argv)
{
	register_counters();
	return LLVMFuzzerRunDriver(&argc, &argv, test_one_input);
}
