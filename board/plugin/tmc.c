/* The TMC of CoreSight SoC-400. Where its manual says "unpredictable", the run fails. */
#include "tmc.h"

#include <string.h>

#include "fail.h"
#include "ram.h"

enum {
	RSZ = 0x004,
	STS = 0x00c,
	RRD = 0x010,
	RRP = 0x014,
	RWP = 0x018,
	TRG = 0x01c,
	CTL = 0x020,
	MODE = 0x028,
	BUFWM = 0x034,
	RRPHI = 0x038,
	RWPHI = 0x03c,
	AXICTL = 0x110,
	DBALO = 0x118,
	DBAHI = 0x11c,
	FFSR = 0x300,
	FFCR = 0x304,
	PSCR = 0x308,
};

enum {
	STS_FULL = 1 << 0,
	STS_READY = 1 << 2,
	STS_FORMATTER_EMPTY = 1 << 3,
	STS_EMPTY = 1 << 4,
	STS_MEMORY_ERROR = 1 << 5,
	CTL_CAPTURE = 1 << 0,
	MODE_CIRCULAR = 0,
	MODE_HARDWARE_FIFO = 2,
	AXICTL_SCATTER_GATHER = 1 << 7,
	AXICTL_BURST_SHIFT = 8,
	AXICTL_BURST_MASK = 0xf,
	FFSR_FLUSHING = 1 << 0,
	FFSR_STOPPED = 1 << 1,
	FFCR_FORMATTING = 3 << 0, /* EnTI implies EnFt */
	FFCR_FLUSH = 1 << 6,
	FFCR_TRIGGER_ON_FLUSH = 1 << 10 | 1 << 1, /* TrigOnFl needs EnTI */
	FFCR_STOP_ON_FLUSH = 1 << 12,
	DEVID_ETR = 1 << 6,
	DEVID_ETF = 2 << 6,
	DEVID_64_BIT_BUS = 3 << 8,
	DEVID_NO_SCATTER_GATHER = 1 << 24,
};

#define TMC_PART 0x000bb961
#define TYPE_SINK 0x21
#define TYPE_LINK 0x32
#define NOTHING_TO_READ 0xffffffff
#define TRIGGER_ID 0x7d
#define BUS_WIDTH 8

atomic_bool etr_write_must_fail;

static uint32_t get(const struct tmc *tmc, unsigned offset)
{
	return get_register(&tmc->component, offset);
}

static void set(struct tmc *tmc, unsigned offset, uint32_t value)
{
	set_register(&tmc->component, offset, value);
}

static void require(const struct tmc *tmc, bool condition, unsigned offset, const char *misuse)
{
	if (!condition)
		fail_run("%s %u misused at register %#05x: %s",
			 tmc->kind == DEVICE_ETR ? "ETR" : "ETF", tmc->index, offset, misuse);
}

void tmc_init(struct tmc *tmc, const struct hardware *hardware, enum device kind, unsigned index)
{
	void *registers = ram_at(device_address(hardware, kind, index), DEVICE_SIZE);

	pthread_mutex_init(&tmc->lock, NULL);
	tmc->kind = kind;
	tmc->index = index;
	if (kind == DEVICE_ETR) {
		component_init(&tmc->component, registers, TMC_PART, TYPE_SINK);
		set(tmc, DEVID, DEVID_ETR | DEVID_64_BIT_BUS | DEVID_NO_SCATTER_GATHER);
	} else {
		component_init(&tmc->component, registers, TMC_PART, TYPE_LINK);
		set(tmc, DEVID, DEVID_ETF | DEVID_64_BIT_BUS);
		set(tmc, RSZ, ETF_SIZE / sizeof(uint32_t));
	}
	set(tmc, STS, STS_READY | STS_FORMATTER_EMPTY);
	set(tmc, FFSR, FFSR_STOPPED);
	set(tmc, RRD, NOTHING_TO_READ);
}

/* The data goes first, so that a driver on another CPU can trust the write pointer. */
static void write_burst(struct tmc *tmc)
{
	uint32_t position = get(tmc, RWP) - tmc->base;
	uint32_t status = get(tmc, STS);

	if (tmc->kind == DEVICE_ETR && atomic_exchange(&etr_write_must_fail, false)) {
		status |= STS_MEMORY_ERROR | STS_READY | STS_FORMATTER_EMPTY;
		tmc->state = TMC_STOPPED;
	}
	if (status & STS_MEMORY_ERROR)
		tmc->burst_size = 0;
	for (unsigned done = 0; done < tmc->burst_size; done += FRAME_SIZE) {
		memcpy(tmc->buffer + position, tmc->burst + done, FRAME_SIZE);
		status &= ~STS_EMPTY;
		position += FRAME_SIZE;
		if (position == tmc->size) {
			position = 0;
			status |= STS_FULL;
		}
	}
	tmc->burst_size = 0;
	set(tmc, STS, status);
	set(tmc, RWP, tmc->base + position);
	if (status & STS_FULL)
		set(tmc, RRP, tmc->base + position);
}

static unsigned full_burst_size(const struct tmc *tmc)
{
	unsigned transfers = (get(tmc, AXICTL) >> AXICTL_BURST_SHIFT & AXICTL_BURST_MASK) + 1;

	return tmc->kind == DEVICE_ETR ? transfers * BUS_WIDTH : TMC_BURST_SIZE;
}

static void hold_frame(void *owner, const uint8_t *frame)
{
	struct tmc *tmc = owner;

	memcpy(tmc->burst + tmc->burst_size, frame, FRAME_SIZE);
	tmc->burst_size += FRAME_SIZE;
	if (tmc->burst_size >= full_burst_size(tmc))
		write_burst(tmc);
}

static void offer_next_word(struct tmc *tmc)
{
	uint32_t word = NOTHING_TO_READ;

	if (tmc->unread)
		memcpy(&word, tmc->buffer + (get(tmc, RRP) - tmc->base), sizeof(word));
	set(tmc, RRD, word);
}

static void start_reading(struct tmc *tmc)
{
	tmc->unread = (get(tmc, RWP) + tmc->size - get(tmc, RRP)) % tmc->size;
	if (!tmc->unread && (get(tmc, STS) & STS_FULL))
		tmc->unread = tmc->size;
	offer_next_word(tmc);
}

static void word_was_read(struct tmc *tmc)
{
	require(tmc, tmc->state != TMC_RUNNING, RRD, "read while capturing");
	if (!tmc->unread)
		return;
	tmc->unread -= sizeof(uint32_t);
	set(tmc, RRP, tmc->base + (get(tmc, RRP) - tmc->base + sizeof(uint32_t)) % tmc->size);
	offer_next_word(tmc);
}

/*
 * A flush takes time: until more trace arrives, or the driver has read one register. It empties
 * the sources into the TMC. Only a stop empties the TMC itself.
 */
static void finish_flush(struct tmc *tmc)
{
	uint32_t control = get(tmc, FFCR);
	bool stopping = control & FFCR_STOP_ON_FLUSH;

	if (!(control & FFCR_FLUSH))
		return;
	if ((control & FFCR_TRIGGER_ON_FLUSH) == FFCR_TRIGGER_ON_FLUSH)
		formatter_put(&tmc->formatter, TRIGGER_ID, &(uint8_t){0}, 1);
	if (stopping) {
		formatter_stop(&tmc->formatter);
		write_burst(tmc);
		tmc->state = TMC_STOPPED;
		start_reading(tmc);
		set(tmc, STS, get(tmc, STS) | STS_READY | STS_FORMATTER_EMPTY);
	}
	set(tmc, FFSR, stopping ? FFSR_STOPPED : 0);
	set(tmc, FFCR, control & ~FFCR_FLUSH);
}

void tmc_receive(struct tmc *tmc, uint8_t id, const uint8_t *bytes, size_t count)
{
	pthread_mutex_lock(&tmc->lock);
	finish_flush(tmc);
	if (tmc->state == TMC_RUNNING && get(tmc, MODE) == MODE_CIRCULAR)
		formatter_put(&tmc->formatter, id, bytes, count);
	else if (tmc->state == TMC_RUNNING && tmc->next)
		tmc_receive(tmc->next, id, bytes, count);
	pthread_mutex_unlock(&tmc->lock);
}

static void find_buffer(struct tmc *tmc)
{
	uint64_t size = (uint64_t)get(tmc, RSZ) * sizeof(uint32_t);

	if (tmc->kind == DEVICE_ETF) {
		tmc->buffer = tmc->etf_memory;
	} else {
		tmc->base = get(tmc, DBALO);
		tmc->buffer = ram_at((uint64_t)get(tmc, DBAHI) << 32 | tmc->base, size);
		require(tmc, tmc->buffer, DBALO, "the buffer is not in RAM");
		require(tmc, tmc->base % FRAME_SIZE == 0, DBALO, "the buffer is not aligned");
		require(tmc, size && size % FRAME_SIZE == 0, RSZ, "the size is not whole frames");
		require(tmc, !(get(tmc, AXICTL) & AXICTL_SCATTER_GATHER), AXICTL,
			"this ETR has no scatter-gather");
	}
	tmc->size = size;
}

static void start_capture(struct tmc *tmc)
{
	uint32_t mode = get(tmc, MODE);

	require(tmc, component_is_claimed(&tmc->component), CTL, "enabled without the claim tag");
	require(tmc,
		mode == MODE_CIRCULAR || (mode == MODE_HARDWARE_FIFO && tmc->kind == DEVICE_ETF),
		MODE, "enabled in a mode that it lacks");
	find_buffer(tmc);
	tmc->formatter = (struct formatter){
		.deliver = hold_frame,
		.owner = tmc,
		.bypassed = !(get(tmc, FFCR) & FFCR_FORMATTING),
	};
	tmc->state = TMC_RUNNING;
	set(tmc, RRP, tmc->base);
	set(tmc, RWP, tmc->base);
	set(tmc, STS, STS_EMPTY);
	set(tmc, FFSR, 0);
}

static void write_control(struct tmc *tmc, uint32_t value)
{
	if (!(value & CTL_CAPTURE)) {
		require(tmc, tmc->state != TMC_RUNNING, CTL,
			"disabled without a flush, a stop and a wait for TMCReady");
		tmc->state = TMC_DISABLED;
	} else if (tmc->state == TMC_DISABLED) {
		start_capture(tmc);
	}
	set(tmc, CTL, value & CTL_CAPTURE);
}

static void write_flush_control(struct tmc *tmc, uint32_t value)
{
	uint32_t before = get(tmc, FFCR);

	if (tmc->state != TMC_RUNNING) {
		set(tmc, FFCR, value & ~FFCR_FLUSH);
		return;
	}
	require(tmc, !((value ^ before) & FFCR_FORMATTING), FFCR,
		"formatting changed while capturing");
	value |= before & FFCR_FLUSH;
	set(tmc, FFSR, value & FFCR_FLUSH ? FFSR_FLUSHING : 0);
	set(tmc, FFCR, value);
}

static void write_read_pointer(struct tmc *tmc, uint32_t value)
{
	require(tmc, tmc->state != TMC_RUNNING, RRP, "written while capturing");
	set(tmc, RRP, value);
	if (tmc->state == TMC_DISABLED) {
		tmc->unread = 0;
		return;
	}
	require(tmc, value - tmc->base < tmc->size && value % FRAME_SIZE == 0, RRP,
		"not a frame of the buffer");
	start_reading(tmc);
}

static void write_register(struct tmc *tmc, unsigned offset, uint32_t value)
{
	switch (offset) {
	case CTL:
		write_control(tmc, value);
		return;
	case FFCR:
		write_flush_control(tmc, value);
		return;
	case RRP:
		write_read_pointer(tmc, value);
		return;
	case STS:
		require(tmc, value == STS_MEMORY_ERROR && tmc->state != TMC_RUNNING, offset,
			"only MemErr can be cleared, and only after a stop");
		set(tmc, STS, get(tmc, STS) & ~STS_MEMORY_ERROR);
		return;
	case RRPHI:
		require(tmc, tmc->state != TMC_RUNNING, offset, "written while capturing");
		return;
	case RSZ:
	case AXICTL:
	case DBALO:
	case DBAHI:
		require(tmc, tmc->kind == DEVICE_ETR, offset, "only an ETR's can be written");
		__attribute__((fallthrough));
	case RWP:
	case RWPHI:
	case TRG:
	case MODE:
	case BUFWM:
		require(tmc, tmc->state == TMC_DISABLED, offset, "written while enabled");
		__attribute__((fallthrough));
	case PSCR:
		set(tmc, offset, value);
		return;
	default:
		require(tmc, false, offset, "not a register that can be written");
	}
}

void tmc_written(struct tmc *tmc, unsigned offset, unsigned size)
{
	require(tmc, size == sizeof(uint32_t) && offset % size == 0, offset, "not a 32-bit write");
	pthread_mutex_lock(&tmc->lock);
	uint32_t value = component_take_write(&tmc->component, offset);

	require(tmc, offset == LAR || !component_is_locked(&tmc->component), offset,
		"written while locked");
	if (!component_manage(&tmc->component, offset, value))
		write_register(tmc, offset, value);
	require(tmc, tmc->state == TMC_DISABLED || component_is_claimed(&tmc->component), offset,
		"the claim tag was cleared while enabled");
	pthread_mutex_unlock(&tmc->lock);
}

void tmc_was_read(struct tmc *tmc, unsigned offset)
{
	pthread_mutex_lock(&tmc->lock);
	if (offset == RRD)
		word_was_read(tmc);
	finish_flush(tmc);
	pthread_mutex_unlock(&tmc->lock);
}
