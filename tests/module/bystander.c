/* A traced thread that spins, so that it owns a trace ID all the time. */
#include "module/bystander.h"

#include <stdatomic.h>
#include <unistd.h>

enum {
	SEED = 77
};

static pthread_t thread;
static atomic_bool halfway, may_finish;
static struct summary summary;

static void *stand_by(void *unused)
{
	struct cstrace *tracer = open_for_walk(NULL);
	struct cstrace_trace *trace;

	move_to_cpu(2);

	int error = cstrace_begin(tracer);
	uint64_t seed = walk(SEED, BYSTANDER_STEPS / 2);

	halfway = true;
	while (!may_finish)
		continue;
	walk(seed, BYSTANDER_STEPS / 2);
	if (!error)
		error = cstrace_end(tracer, &trace);
	summary = error ? (struct summary){.error = error} : summarise(trace, SEED);
	return unused;
}

void bystander_start(void)
{
	halfway = may_finish = false;
	move_to_cpu(1);
	assert_int_equal(pthread_create(&thread, NULL, stand_by, NULL), 0);
	while (!halfway)
		usleep(1000);
}

struct summary bystander_finish(void)
{
	may_finish = true;
	pthread_join(thread, NULL);
	return summary;
}
