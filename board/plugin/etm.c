/* Reads the driver's programming of an ETM into a tracer. */
#include "etm.h"

#include "ram.h"

enum {
	TRCPRGCTLR = 0x004,
	TRCSTATR = 0x00c,
	TRCCONFIGR = 0x010,
	TRCTSCTLR = 0x030,
	TRCSYNCPR = 0x034,
	TRCCCCTLR = 0x038,
	TRCTRACEIDR = 0x040,
	TRCVICTLR = 0x080,
	TRCVIIECTLR = 0x084,
	TRCVISSCTLR = 0x088,
	TRCIDR0 = 0x1e0,
	TRCIDR1 = 0x1e4,
	TRCIDR2 = 0x1e8,
	TRCIDR3 = 0x1ec,
	TRCIDR4 = 0x1f0,
	TRCIDR5 = 0x1f4,
	TRCOSLSR = 0x304,
	TRCPDSR = 0x314,
	TRCACVR0 = 0x400,
};

enum {
	PRGCTLR_ENABLE = 1 << 0,
	STATR_IDLE_AND_STABLE = 3,
	CONFIGR_BRANCH_BROADCAST = 1 << 3,
	CONFIGR_CYCLE_COUNTS = 1 << 4,
	CONFIGR_CONTEXT_ID = 1 << 6,
	CONFIGR_VMID = 1 << 7,
	CONFIGR_TIMESTAMPS = 1 << 11,
	CONFIGR_RETURN_STACK = 1 << 12,
	VICTLR_STARTED = 1 << 9,
	VICTLR_EXCLUDE_USER = 1 << 20,
	VISSCTLR_STOP_SHIFT = 16,
	SYNCPR_MASK = 0x1f,
	THRESHOLD_MASK = 0xfff,
	IDR0_BRANCH_BROADCAST = 1 << 5,
	IDR0_RETURN_STACK = 1 << 9,
	IDR2_VMID_SIZE_SHIFT = 10,
	IDR2_SIZE_MASK = 0x1f,
	OSLSR_PRESENT = 1 << 3,
	PDSR_POWERED = 1 << 0,
};

#define TYPE_PROCESSOR_SOURCE 0x13
#define ARCHITECTURE_ETM4 0x47704a13
#define IDR1_VERSION_4_0 0x4100f403
#define IDR1_VERSION_4_2 0x4100f421
#define IDR2_8_BIT_VMID 0x00000488
#define IDR2_32_BIT_VMID 0x20001088 /* which can be CONTEXTIDR_EL2 */
#define IDR4_WITHOUT_COMPARATORS 0x11170000
#define NO_PERIODIC_SYNC (UINT64_C(1) << 31)

struct core {
	uint32_t part, idr0, idr3;
};

/* The little one lacks branch broadcast and a return stack, and counts 256 cycles or more. */
static const struct core big_core = {0x000bbd0c, 0x28000ea1, 0x017b0004};
static const struct core little_core = {0x000bb95d, 0x28000c81, 0x017b0100};

volatile struct variation requested_variation;

static uint32_t get(const struct etm *etm, unsigned offset)
{
	return get_register(&etm->component, offset);
}

static void set(struct etm *etm, unsigned offset, uint32_t value)
{
	set_register(&etm->component, offset, value);
}

void etm_init(struct etm *etm, const struct hardware *hardware, unsigned cpu, struct tmc *sink)
{
	bool little = has_cpu(hardware->little, cpu);
	const struct core *core = little ? &little_core : &big_core;
	/* A v4.0 core cannot host a kernel at EL2. */
	bool is_old = little && !hardware->kernel_at_el2;
	unsigned pairs = hardware->comparator_pairs;

	component_init(&etm->component,
		       ram_at(device_address(hardware, DEVICE_ETM, cpu), DEVICE_SIZE), core->part,
		       TYPE_PROCESSOR_SOURCE);
	set(etm, DEVARCH, ARCHITECTURE_ETM4);
	set(etm, TRCIDR0, core->idr0);
	set(etm, TRCIDR1, is_old ? IDR1_VERSION_4_0 : IDR1_VERSION_4_2);
	set(etm, TRCIDR2, is_old ? IDR2_8_BIT_VMID : IDR2_32_BIT_VMID);
	set(etm, TRCIDR3, core->idr3);
	set(etm, TRCIDR4, IDR4_WITHOUT_COMPARATORS | (little ? (pairs + 1) / 2 : pairs));
	set(etm, TRCIDR5, 0x28c7081e); /* 2 counters, 4 sequencer states, 7-bit trace IDs */
	set(etm, TRCSTATR, STATR_IDLE_AND_STABLE);
	set(etm, TRCOSLSR, OSLSR_PRESENT);
	set(etm, TRCPDSR, PDSR_POWERED);
	etm->cpu = cpu;
	etm->tracer.packets.sink = sink;
	etm->tracer.kernel_level = hardware->kernel_at_el2 ? HYPERVISOR_LEVEL : KERNEL_LEVEL;
}

static uint64_t comparator(const struct etm *etm, unsigned index)
{
	unsigned offset = TRCACVR0 + index * sizeof(uint64_t);

	return (uint64_t)get(etm, offset + sizeof(uint32_t)) << 32 | get(etm, offset);
}

static struct view programmed_view(const struct etm *etm)
{
	struct view view = {
		.user_excluded = get(etm, TRCVICTLR) & VICTLR_EXCLUDE_USER,
		.started = get(etm, TRCVICTLR) & VICTLR_STARTED,
	};

	for (unsigned pair = 0; pair < MAX_COMPARATOR_PAIRS; pair++)
		if (get(etm, TRCVIIECTLR) >> pair & 1)
			view.ranges[view.range_count++] = (struct range){
				comparator(etm, 2 * pair), comparator(etm, 2 * pair + 1)};
	for (unsigned index = 0; index < 2 * MAX_COMPARATOR_PAIRS; index++) {
		if (get(etm, TRCVISSCTLR) >> index & 1)
			view.starts[view.start_count++] = comparator(etm, index);
		if (get(etm, TRCVISSCTLR) >> (VISSCTLR_STOP_SHIFT + index) & 1)
			view.stops[view.stop_count++] = comparator(etm, index);
	}
	return view;
}

static void apply_variation(struct etm *etm)
{
	struct variation variation = requested_variation;
	struct tracer *tracer = &etm->tracer;

	if (variation.seedings != etm->seedings) {
		etm->seedings = variation.seedings;
		tracer->branches_since_overflow = 0;
		tracer->dice.state = (uint64_t)variation.seed * MAX_CPUS + etm->cpu;
	}
	if (variation.overflow_interval != tracer->overflow_interval) {
		tracer->overflow_interval = variation.overflow_interval;
		tracer->branches_since_overflow = 0;
	}
	tracer->style = choose_style(&variation);
	tracer->packets.atom_batch = tracer->style.atom_batch;
}

static void apply_configuration(struct etm *etm)
{
	struct tracer *tracer = &etm->tracer;
	uint32_t options = get(etm, TRCCONFIGR);
	uint32_t features = get(etm, TRCIDR0);
	unsigned sync_exponent = get(etm, TRCSYNCPR) & SYNCPR_MASK;

	tracer->view = programmed_view(etm);
	tracer->packets.trace_id = get(etm, TRCTRACEIDR);
	tracer->packets.cycle_threshold =
		options & CONFIGR_CYCLE_COUNTS ? get(etm, TRCCCCTLR) & THRESHOLD_MASK : 0;
	tracer->broadcasts_branches =
		(options & CONFIGR_BRANCH_BROADCAST) && (features & IDR0_BRANCH_BROADCAST);
	tracer->has_return_stack = (options & CONFIGR_RETURN_STACK) &&
				   (features & IDR0_RETURN_STACK) && !tracer->broadcasts_branches;
	tracer->stamps_time = options & CONFIGR_TIMESTAMPS;
	tracer->stamps_time_periodically = tracer->stamps_time && get(etm, TRCTSCTLR);
	tracer->sync_period = sync_exponent
				      ? UINT64_C(1) << sync_exponent >> tracer->style.sync_shift
				      : NO_PERIODIC_SYNC;
	tracer->user_context.context_id_size = options & CONFIGR_CONTEXT_ID ? sizeof(uint32_t) : 0;
	tracer->user_context.vmid_size =
		options & CONFIGR_VMID ? get(etm, TRCIDR2) >> IDR2_VMID_SIZE_SHIFT & IDR2_SIZE_MASK
				       : 0;
}

static void enable(struct etm *etm, uint64_t kernel_address)
{
	apply_variation(etm);
	apply_configuration(etm);
	tracer_start(&etm->tracer, kernel_address);
	set(etm, TRCSTATR, 0);
}

/* The CPU is in the kernel, so the tracer has already drained. */
static void disable(struct etm *etm)
{
	uint32_t control = get(etm, TRCVICTLR) & ~VICTLR_STARTED;

	set(etm, TRCVICTLR, control | (etm->tracer.view.started ? VICTLR_STARTED : 0));
	set(etm, TRCSTATR, STATR_IDLE_AND_STABLE);
}

static void write_register(struct etm *etm, unsigned offset, uint64_t kernel_address)
{
	uint32_t value = component_take_write(&etm->component, offset);

	if (component_manage(&etm->component, offset, value))
		return;
	set(etm, offset, value);
	if (offset != TRCPRGCTLR || etm->enabled == (value & PRGCTLR_ENABLE))
		return;
	etm->enabled = !etm->enabled;
	if (etm->enabled)
		enable(etm, kernel_address);
	else
		disable(etm);
}

void etm_written(struct etm *etm, unsigned offset, unsigned size, uint64_t kernel_address)
{
	for (unsigned done = 0; done < size; done += sizeof(uint32_t))
		write_register(etm, offset + done, kernel_address);
}

void etm_set_context_id(struct etm *etm, uint32_t id)
{
	struct tracer *tracer = &etm->tracer;

	if (tracer->kernel_level == HYPERVISOR_LEVEL)
		tracer->user_context.vmid = id;
	else
		tracer->user_context.context_id = id;
}
