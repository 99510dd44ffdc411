/* The trace units of a recording: their registers, trace IDs and sinks. */
#include "base/error.h"
#include "decode/frames.h"
#include "files/perf_recording.h"
#include "hardware/unit.h"

#include <inttypes.h>

enum {
	MOST_CPUS = 4096,
	ETMV4_ARCHITECTURE = 0x4a13, /* TRCDEVARCH bits 15:0 */
	VIRTUAL_COUNTER = 1,	     /* the source of timestamps that perf's clock has too */
};

static int fail_other_hardware(uint32_t type)
{
	static const char *const names[] = {
		[1] = "Intel PT", [2] = "Intel BTS",	  [4] = "Arm SPE",
		[5] = "s390 CPU", [6] = "HiSilicon PCIe",
	};
	const char *name = type < COUNT_OF(names) ? names[type] : NULL;

	return fail(ENOTSUP, "this is %s trace, not CoreSight; record with -e cs_etm//u",
		    name ?: "some other hardware's");
}

static bool read_etmv3(struct traced_cpu *cpu, struct bytes words)
{
	struct perf_etmv3_registers given;
	bool whole = bytes_read(words, 0, &given, sizeof given);

	cpu->unit = (struct cstrace_unit){.protocol = protocol_of_etmidr(given.etmidr),
					  .trace_id = given.trace_id % TRACE_IDS,
					  .etmcr = given.etmcr,
					  .etmidr = given.etmidr,
					  .etmccer = given.etmccer};
	return whole;
}

static bool read_etmv4(struct traced_cpu *cpu, struct bytes words, bool is_ete)
{
	struct perf_etmv4_registers given;
	bool whole = bytes_read(words, 0, &given, sizeof given);
	size_t source_at = sizeof given + (is_ete ? sizeof(uint64_t) : 0);

	cpu->unit =
		(struct cstrace_unit){.protocol = is_ete ? CSTRACE_ETE : CSTRACE_ETMV4,
				      .trace_id = given.trace_id % TRACE_IDS,
				      .trcconfigr = given.trcconfigr,
				      .trcidr0 = given.trcidr0,
				      .trcidr1 = given.trcidr1,
				      .trcidr2 = given.trcidr2,
				      .trcidr8 = given.trcidr8,
				      .trcdevarch = is_ete ? bytes_word(words, sizeof given) : 0};
	/* simpleperf takes any unit that has a TRCDEVARCH for an ETE. */
	if (bits(cpu->unit.trcdevarch, 15, 0) == ETMV4_ARCHITECTURE)
		cpu->unit.protocol = CSTRACE_ETMV4;
	cpu->counts_perf_time = bytes_word(words, source_at) == VIRTUAL_COUNTER;
	return whole;
}

static int read_cpu(struct traced_cpu *cpu, struct bytes *rest, uint64_t version)
{
	uint64_t magic = bytes_word(*rest, 0), number = bytes_word(*rest, sizeof(uint64_t));
	uint64_t size = magic == MAGIC_ETMV3 ? sizeof(struct perf_etmv3_registers)
					     : sizeof(struct perf_etmv4_registers);

	*rest = bytes_from(*rest, 2 * sizeof(uint64_t));
	if (version) {
		size = (uint32_t)bytes_word(*rest, 0) * sizeof(uint64_t);
		*rest = bytes_from(*rest, sizeof(uint64_t));
	}

	struct bytes words = bytes_part(*rest, 0, size);

	*rest = bytes_from(*rest, size);
	*cpu = (struct traced_cpu){.number = number};
	if (magic != MAGIC_ETMV3 && magic != MAGIC_ETMV4 && magic != MAGIC_ETE)
		return fail(EBADMSG, "AUXTRACE_INFO describes an unknown kind of trace unit");
	if (number > INT32_MAX ||
	    !(magic == MAGIC_ETMV3 ? read_etmv3(cpu, words)
				   : read_etmv4(cpu, words, magic == MAGIC_ETE)))
		return fail(EBADMSG, "AUXTRACE_INFO lacks the registers of CPU %" PRIu64, number);
	return unit_check(&cpu->unit);
}

static int compare_numbers(const void *left, const void *right)
{
	return ORDER(((const struct traced_cpu *)left)->number,
		     ((const struct traced_cpu *)right)->number);
}

int read_cpus(struct perf_recording *recording, struct bytes body)
{
	struct perf_coresight_info info;
	struct bytes rest = bytes_from(body, sizeof info);
	struct traced_cpu cpu;
	int error = 0;

	bytes_read(body, 0, &info, sizeof info);
	if (info.type != AUXTRACE_CORESIGHT)
		return fail_other_hardware(info.type);
	if (info.version > NEWEST_CORESIGHT_HEADER)
		return fail(ENOTSUP,
			    "the CoreSight header's version is %" PRIu64
			    ", and this libcstrace knows 0 to %d",
			    info.version, NEWEST_CORESIGHT_HEADER);
	if (recording->cpus.count)
		return fail(EBADMSG, "a second recording starts here");
	if (!info.cpus || info.cpus > MOST_CPUS)
		return fail(EBADMSG, "AUXTRACE_INFO lists %u CPUs, and the limit is %d", info.cpus,
			    MOST_CPUS);
	for (size_t i = 0; i < info.cpus && !error; i++)
		error = read_cpu(&cpu, &rest, info.version) ?: APPEND(recording->cpus, cpu);
	SORT(recording->cpus, compare_numbers);
	return error;
}

struct traced_cpu *cpu_numbered(const struct perf_recording *recording, int number)
{
	struct traced_cpu wanted = {.number = number};

	return bsearch(&wanted, recording->cpus.items, recording->cpus.count, sizeof wanted,
		       compare_numbers);
}

static int compare_stints(const void *left, const void *right)
{
	const struct stint *one = left, *other = right;

	return ORDER(one->cpu, other->cpu)
		       ?: ORDER(one->moment, other->moment) ?: ORDER(one->order, other->order);
}

void settle_cpus(struct perf_recording *recording)
{
	/* The header's trace IDs are only what the kernel prefers, since Linux 6.3. */
	for (size_t i = 0; i < recording->announcements.count; i++) {
		struct announcement announcement = recording->announcements.items[i];
		struct traced_cpu *cpu = cpu_numbered(recording, announcement.cpu);

		if (cpu) {
			cpu->announced = true;
			cpu->unit.trace_id = announcement.hardware_id % TRACE_IDS;
			cpu->sink = announcement.hardware_id >> 8;
		}
	}
	SORT(recording->stints, compare_stints);
	for (size_t i = 0; i < recording->stints.count; i++) {
		struct traced_cpu *cpu = cpu_numbered(recording, recording->stints.items[i].cpu);

		if (cpu && !cpu->stint_count++)
			cpu->stints = &recording->stints.items[i];
	}
}

struct traced_cpu *cpu_with_id(const struct perf_recording *recording, unsigned trace_id, int near)
{
	struct traced_cpu *neighbour = cpu_numbered(recording, near), *guess = NULL;

	if (neighbour && neighbour->unit.trace_id == trace_id)
		return neighbour;
	for (size_t i = 0; i < recording->cpus.count; i++) {
		struct traced_cpu *cpu = &recording->cpus.items[i];

		if (cpu->unit.trace_id != trace_id)
			continue;
		if (!cpu->announced)
			guess = guess ?: cpu;
		else if (!neighbour || !neighbour->announced || neighbour->sink == cpu->sink)
			return cpu;
	}
	return guess;
}
