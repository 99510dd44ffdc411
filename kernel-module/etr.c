// SPDX-License-Identifier: GPL-2.0-only
/*
 * Programs the ETR as a circular buffer (Arm DDI 0461), and reads that buffer.
 *
 * The manual does not let the write pointer be read during capture, and the
 * Full bit tells of the first lap only. So the buffer itself shows how far the
 * hardware has come: all that is not waiting to be read holds poison, a word
 * that the formatter cannot produce.
 */
#include <linux/bitfield.h>
#include <linux/dma-mapping.h>
#include <linux/iopoll.h>
#include <linux/property.h>
#include <linux/sizes.h>

#include "etr.h"

#define RSZ			0x004
#define STS			0x00c
#define   STS_READY		BIT(2)
#define   STS_MEMORY_ERROR	BIT(5)
#define RRP			0x014
#define RWP			0x018
#define CTL			0x020
#define   CTL_CAPTURE		BIT(0)
#define MODE			0x028
#define   MODE_CIRCULAR		0
#define RRPHI			0x038
#define RWPHI			0x03c
#define AXICTL			0x110
#define   AXICTL_NON_SECURE	BIT(1)
#define   AXICTL_WRITE_CACHE	GENMASK(5, 2)
#define   AXICTL_BURST		GENMASK(11, 8)
#define   AXICTL_READ_CACHE	GENMASK(19, 16)
#define DBALO			0x118
#define DBAHI			0x11c
#define FFCR			0x304
#define   FFCR_FORMAT		(BIT(0) | BIT(1))	/* EnFt and EnTI */
#define   FFCR_FLUSH		BIT(6)
#define   FFCR_TRIGGER_ON_FLUSH	BIT(10)
#define   FFCR_STOP_ON_FLUSH	BIT(12)
#define LAR			0xfb0
#define AUTHSTATUS		0xfb8
#define   AUTHSTATUS_INVASIVE	GENMASK(1, 0)		/* non-secure; both bits if allowed */
#define DEVID			0xfc8
#define   DEVID_KIND		GENMASK(7, 6)
#define   DEVID_KIND_ETR	1
#define   DEVID_LOG_BUS_BYTES	GENMASK(10, 8)
#define   DEVID_HAS_ADDRESS_BITS BIT(16)
#define   DEVID_ADDRESS_BITS	GENMASK(23, 17)

#define USUAL_ADDRESS_BITS	40
#define AXI_UNCACHED		0x2
#define AXI_WRITE_BACK		0xf

/* The ETR holds back anything less than a burst, and marks must push that out. */
#define BURST_BYTES		32
#define TIMEOUT_US		1000

#define POISON_BYTE		0xff
#define POISON_WORD		U32_MAX
/* Far enough behind the reader that writes which overtake each other do not matter. */
#define GUARD_FRAMES		(SZ_4K / FRAME_SIZE)

static u32 choose_axi_control(struct etr *etr, struct device *dev, u32 devid)
{
	u32 transfers = max(BURST_BYTES >> FIELD_GET(DEVID_LOG_BUS_BYTES, devid), 1);
	u32 cache = device_get_dma_attr(dev) == DEV_DMA_COHERENT ? AXI_WRITE_BACK : AXI_UNCACHED;
	u32 burst = FIELD_MAX(AXICTL_BURST);

	device_property_read_u32(dev, "arm,max-burst-size", &burst);
	return AXICTL_NON_SECURE | FIELD_PREP(AXICTL_BURST, min(burst, transfers - 1)) |
	       FIELD_PREP(AXICTL_WRITE_CACHE, cache) |
	       FIELD_PREP(AXICTL_READ_CACHE, etr->keeps_pointers ? cache : 0);
}

static int set_dma_mask(struct device *dev, u32 devid)
{
	u32 bits = FIELD_GET(DEVID_ADDRESS_BITS, devid);

	if (!(devid & DEVID_HAS_ADDRESS_BITS) || bits < 32 || bits > 52)
		bits = USUAL_ADDRESS_BITS;
	return dma_set_mask_and_coherent(dev, DMA_BIT_MASK(bits));
}

static void poison_all(struct etr *etr)
{
	memset(etr->frames, POISON_BYTE, etr_size(etr));
	etr->dirty = false;
}

int etr_init(struct etr *etr, struct device *dev, struct resource *registers, size_t size)
{
	struct csdev_access access;
	u32 devid;
	int ret;

	etr->base = devm_ioremap_resource(dev, registers);
	if (IS_ERR(etr->base))
		return PTR_ERR(etr->base);

	devid = readl_relaxed(etr->base + DEVID);
	if (FIELD_GET(DEVID_KIND, devid) != DEVID_KIND_ETR)
		return dev_err_probe(dev, -EINVAL, "this is an ETF or an ETB, not an ETR\n");
	if (~readl_relaxed(etr->base + AUTHSTATUS) & AUTHSTATUS_INVASIVE)
		return dev_err_probe(dev, -EACCES, "firmware forbids this ETR to write memory\n");

	access = CSDEV_ACCESS_IOMEM(etr->base);
	etr->keeps_pointers = (coresight_get_pid(&access) & PART_MASK) == PART_SOC_600;
	etr->axi_control = choose_axi_control(etr, dev, devid);

	ret = set_dma_mask(dev, devid);
	if (ret)
		return dev_err_probe(dev, ret, "this ETR reaches no memory\n");

	/* Both sides write the same cache lines, which rules out a streaming mapping. */
	etr->frames = dmam_alloc_coherent(dev, size, &etr->dma, GFP_KERNEL | __GFP_NOWARN);
	if (!etr->frames) {
		dev_err(dev, "no contiguous %zu KiB; lower buffer_kb\n", size / SZ_1K);
		return -ENOMEM;
	}
	etr->frame_count = size / FRAME_SIZE;
	poison_all(etr);
	return 0;
}

static void unlock_registers(struct etr *etr)
{
	writel_relaxed(CORESIGHT_UNLOCK, etr->base + LAR);
	mb();	/* the lock must be open before any other write arrives */
}

static void lock_registers(struct etr *etr)
{
	mb();	/* the other writes must arrive before the lock closes */
	writel_relaxed(0, etr->base + LAR);
}

static int wait_for(struct etr *etr, u32 offset, u32 mask, u32 wanted)
{
	u32 value;

	return readl_poll_timeout_atomic(etr->base + offset, value, (value & mask) == wanted,
					 1, TIMEOUT_US);
}

static int flush(struct etr *etr, u32 control)
{
	writel_relaxed(control | FFCR_FLUSH, etr->base + FFCR);
	return wait_for(etr, FFCR, FFCR_FLUSH, 0);
}

static void write_address(struct etr *etr, u32 low, u32 high)
{
	writel_relaxed(lower_32_bits(etr->dma), etr->base + low);
	writel_relaxed(upper_32_bits(etr->dma), etr->base + high);
}

static void program(struct etr *etr)
{
	if (readl_relaxed(etr->base + STS) & STS_MEMORY_ERROR)
		writel_relaxed(STS_MEMORY_ERROR, etr->base + STS);

	writel_relaxed(etr_size(etr) / sizeof(u32), etr->base + RSZ);
	writel_relaxed(MODE_CIRCULAR, etr->base + MODE);
	writel_relaxed(etr->axi_control, etr->base + AXICTL);
	write_address(etr, DBALO, DBAHI);
	if (etr->keeps_pointers) {
		write_address(etr, RRP, RRPHI);
		write_address(etr, RWP, RWPHI);
		writel_relaxed(0, etr->base + STS);
	}
	/* Our own flushes are the only cause of triggers, so that those can be counted. */
	writel_relaxed(FFCR_FORMAT | FFCR_TRIGGER_ON_FLUSH, etr->base + FFCR);
}

/* Returns -EBUSY if an external debugger has claimed the ETR. */
int etr_start(struct etr *etr)
{
	int ret;

	unlock_registers(etr);
	ret = coresight_claim_device_unlocked(etr->csdev);
	if (ret)
		goto out;

	ret = wait_for(etr, STS, STS_READY, STS_READY);
	if (ret) {
		coresight_disclaim_device_unlocked(etr->csdev);
		goto out;
	}

	if (etr->dirty)
		poison_all(etr);
	etr->next_frame = 0;
	program(etr);
	/* Not relaxed: the poison must be in memory before the first frame is. */
	writel(CTL_CAPTURE, etr->base + CTL);
	etr->running = true;
	etr->dirty = true;
out:
	lock_registers(etr);
	return ret;
}

/* On success, all trace so far is in memory for etr_read(). */
int etr_stop(struct etr *etr)
{
	int ret;

	unlock_registers(etr);
	/* The stop must be armed by a write of its own. */
	writel_relaxed(FFCR_FORMAT | FFCR_STOP_ON_FLUSH, etr->base + FFCR);
	ret = flush(etr, FFCR_FORMAT | FFCR_STOP_ON_FLUSH);
	if (!ret)
		ret = wait_for(etr, STS, STS_READY, STS_READY);
	if (readl_relaxed(etr->base + STS) & STS_MEMORY_ERROR)
		ret = -EIO;

	writel_relaxed(0, etr->base + CTL);
	coresight_disclaim_device_unlocked(etr->csdev);
	lock_registers(etr);
	etr->running = false;
	return ret;
}

/*
 * Puts a mark in the stream, after all that the tracers have made so far. It is
 * one zero byte under the trigger's ID, and reaches memory only when more trace
 * or more marks have filled its burst.
 */
int etr_mark(struct etr *etr)
{
	int ret;

	unlock_registers(etr);
	ret = flush(etr, FFCR_FORMAT | FFCR_TRIGGER_ON_FLUSH);
	lock_registers(etr);
	return ret;
}

/* A running ETR stops by itself after a memory error. */
int etr_check(struct etr *etr)
{
	return readl_relaxed(etr->base + STS) & (STS_MEMORY_ERROR | STS_READY) ? -EIO : 0;
}

static union frame *frame_at(struct etr *etr, u32 distance)
{
	return &etr->frames[(etr->next_frame + distance) & (etr->frame_count - 1)];
}

static bool has_poison(u64 half)
{
	return lower_32_bits(half) == POISON_WORD || upper_32_bits(half) == POISON_WORD;
}

/* Fails if any word of the frame has yet to arrive. */
static bool take_frame(union frame *from, union frame *to)
{
	to->halves[0] = READ_ONCE(from->halves[0]);
	to->halves[1] = READ_ONCE(from->halves[1]);
	if (has_poison(to->halves[0]) || has_poison(to->halves[1]))
		return false;

	WRITE_ONCE(from->halves[0], U64_MAX);
	WRITE_ONCE(from->halves[1], U64_MAX);
	return true;
}

/*
 * Takes the next frames out of the buffer, and returns how many. -EOVERFLOW
 * means that the hardware has lapped the reader, and must be started afresh.
 */
int etr_read(struct etr *etr, union frame *frames, unsigned int capacity)
{
	unsigned int count = 0;

	while (count < capacity && take_frame(frame_at(etr, count), &frames[count]))
		count++;

	/*
	 * To reach these frames again the hardware must cross the guard. If it
	 * has not done so even now, we copied nothing from a later lap, and
	 * poisoned nothing either.
	 */
	dma_mb();
	if (READ_ONCE(frame_at(etr, -GUARD_FRAMES)->halves[0]) != U64_MAX)
		return -EOVERFLOW;

	etr->next_frame += count;
	return count;
}
