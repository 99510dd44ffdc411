/* Chooses programs and encodings. */
#include "chance.h"

const struct machine machines[MACHINES] = {
	{"etm4-a64", CSTRACE_ETMV4, false}, {"ete-a64", CSTRACE_ETE, false},
	{"etm4-a32", CSTRACE_ETMV4, true},  {"ete-a32", CSTRACE_ETE, true},
	{"ptm", CSTRACE_PTM, true},	    {"etm3", CSTRACE_ETMV3, true},
};

static bool toss(struct dice *dice)
{
	return once_in(dice, 2);
}

/* Statements, not an initialiser, whose order of evaluation would depend on the compiler. */
struct toy_options any_toy_options(const struct machine *machine, size_t instructions,
				   struct dice *dice)
{
	struct toy_options options = {
		.instructions = instructions, .aarch32 = machine->aarch32, .exotic = true};

	options.seed = roll(dice, UINT64_MAX);
	options.functions = 2 + roll(dice, 40);
	options.signals = toss(dice);
	return options;
}

static struct features any_features(enum cstrace_protocol protocol, struct dice *dice)
{
	static const unsigned depths[] = {1, 2, 5, 20, 120, 255};
	struct features features = {.protocol = protocol};

	features.broadcast = once_in(dice, 5);
	features.return_stack = !features.broadcast && protocol != CSTRACE_ETMV3 && toss(dice);
	features.timestamps = toss(dice);
	features.cycles = toss(dice);
	features.context_ids = toss(dice);
	features.vmids = toss(dice);
	if (has_etm4_packets(&features)) {
		features.speculation = toss(dice) ? depths[roll(dice, COUNT_OF(depths))] : 0;
		features.commits_in_cycles = features.speculation && toss(dice);
		features.wait_atoms = toss(dice);
	}
	features.alternative_addresses = protocol == CSTRACE_ETMV3 && toss(dice);
	features.barrier_atoms = protocol == CSTRACE_PTM && toss(dice);
	return features;
}

struct encoding any_encoding(const struct machine *machine, struct dice *dice)
{
	struct encoding encoding = {.features = any_features(machine->protocol, dice)};

	encoding.seed = roll(dice, UINT64_MAX);
	encoding.formatted = toss(dice);
	encoding.sync_period = toss(dice) ? 32 << roll(dice, 4) : 0;
	encoding.interrupt_period = toss(dice) ? 10 << roll(dice, 5) : 0;
	encoding.restarts = toss(dice);
	encoding.skips = toss(dice);
	encoding.source_addresses = machine->protocol == CSTRACE_ETE && toss(dice);
	encoding.varied = toss(dice);
	encoding.quirks = toss(dice);
	return encoding;
}
