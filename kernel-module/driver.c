// SPDX-License-Identifier: GPL-2.0-only
/* Binds to the ETRs that the administrator names, and registers a sink for each. */
#include <linux/amba/bus.h>
#include <linux/clk.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/pm_runtime.h>
#include <linux/sizes.h>

#include "sink.h"

#if !defined(CONFIG_ARM64) || !IS_ENABLED(CONFIG_CORESIGHT)
#error "cstrace_sink needs an arm64 kernel with CONFIG_CORESIGHT"
#endif

#define MOST_DEVICES	256
#define LEAST_BUFFER_KB	16
#define MOST_BUFFER_KB	SZ_64K

static char *devices[MOST_DEVICES];
static unsigned int device_count;
module_param_array(devices, charp, &device_count, 0444);
MODULE_PARM_DESC(devices, "The ETRs to drive, by device name, such as 20070000.etr");

static unsigned int buffer_kb = SZ_4K;
module_param(buffer_kb, uint, 0444);
MODULE_PARM_DESC(buffer_kb, "Each ETR's buffer in KiB, a power of two (default 4096)");

static struct splitter *splitter_of(struct device *coresight_dev)
{
	struct sink *sink = dev_get_drvdata(coresight_dev->parent);

	return &sink->splitter;
}

static ssize_t buffer_size_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%#zx\n", etr_size(&splitter_of(dev)->etr));
}
static DEVICE_ATTR_RO(buffer_size);

static ssize_t wraps_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%lu\n", READ_ONCE(splitter_of(dev)->wraps));
}
static DEVICE_ATTR_RO(wraps);

static ssize_t faults_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%lu\n", READ_ONCE(splitter_of(dev)->faults));
}
static DEVICE_ATTR_RO(faults);

static struct attribute *sink_attrs[] = {
	&dev_attr_buffer_size.attr,
	&dev_attr_wraps.attr,
	&dev_attr_faults.attr,
	NULL,
};
ATTRIBUTE_GROUPS(sink);

/* The core keeps the device resumed for as long as an event has a path to it. */
static int sink_runtime_resume(struct device *dev)
{
	struct sink *sink = dev_get_drvdata(dev);

	return clk_bulk_prepare_enable(sink->clock_count, sink->clocks);
}

static int sink_runtime_suspend(struct device *dev)
{
	struct sink *sink = dev_get_drvdata(dev);

	clk_bulk_disable_unprepare(sink->clock_count, sink->clocks);
	return 0;
}

/* Tasks are frozen by now, so only a CPU-wide event can be running. */
static int sink_suspend(struct device *dev)
{
	struct sink *sink = dev_get_drvdata(dev);

	return READ_ONCE(sink->splitter.owner_count) ? -EBUSY : 0;
}

static const struct dev_pm_ops sink_pm_ops = {
	SYSTEM_SLEEP_PM_OPS(sink_suspend, NULL)
	RUNTIME_PM_OPS(sink_runtime_suspend, sink_runtime_resume, NULL)
};

static int register_sink(struct device *dev, struct etr *etr, int number)
{
	struct coresight_desc desc = {
		.type = CORESIGHT_DEV_TYPE_SINK,
		.subtype.sink_subtype = CORESIGHT_DEV_SUBTYPE_SINK_SYSMEM,
		.ops = &sink_operations,
		.dev = dev,
		.groups = sink_groups,
		.name = devm_kasprintf(dev, GFP_KERNEL, "cstrace_sink%d", number),
		.access = CSDEV_ACCESS_IOMEM(etr->base),
	};

	if (!desc.name)
		return -ENOMEM;

	desc.pdata = coresight_get_platform_data(dev);
	if (IS_ERR(desc.pdata))
		return PTR_ERR(desc.pdata);

	/*
	 * An ETR's output is a CATU, whose driver takes the buffer of any SYSMEM
	 * sink for coresight-tmc's own. For other sinks it passes writes through.
	 */
	if (desc.pdata->nr_outconns)
		desc.subtype.sink_subtype = CORESIGHT_DEV_SUBTYPE_SINK_BUFFER;

	etr->csdev = coresight_register(&desc);
	return PTR_ERR_OR_ZERO(etr->csdev);
}

/* Both buses call this and sink_remove() with the device resumed. */
static int sink_probe(struct device *dev, struct resource *registers)
{
	int number = match_string((const char **)devices, device_count, dev_name(dev));
	struct sink *sink;
	int ret;

	if (number < 0)
		return -ENODEV;

	sink = devm_kzalloc(dev, sizeof(*sink), GFP_KERNEL);
	if (!sink)
		return -ENOMEM;
	raw_spin_lock_init(&sink->lock);
	splitter_init(&sink->splitter);
	dev_set_drvdata(dev, sink);

	sink->clock_count = devm_clk_bulk_get_all(dev, &sink->clocks);
	if (sink->clock_count < 0)
		return sink->clock_count;

	ret = sink_runtime_resume(dev);
	if (ret)
		return ret;

	ret = etr_init(&sink->splitter.etr, dev, registers, (size_t)buffer_kb * SZ_1K) ?:
	      register_sink(dev, &sink->splitter.etr, number);
	if (ret)
		sink_runtime_suspend(dev);
	else
		pm_runtime_put(dev);
	return ret;
}

/* Every ring holds a reference to the module, so none is left. */
static void sink_remove(struct device *dev)
{
	struct sink *sink = dev_get_drvdata(dev);

	irq_work_sync(&sink->splitter.report);
	coresight_unregister(sink->splitter.etr.csdev);
	sink_runtime_suspend(dev);
}

/* The ETR must not go on writing into the next kernel's memory. */
static void sink_shutdown(struct device *dev)
{
	struct sink *sink = dev_get_drvdata(dev);

	raw_spin_lock_irq(&sink->lock);
	splitter_retire(&sink->splitter);
	raw_spin_unlock_irq(&sink->lock);
}

static int sink_amba_probe(struct amba_device *adev, const struct amba_id *id)
{
	return sink_probe(&adev->dev, &adev->res);
}

static void sink_amba_remove(struct amba_device *adev)
{
	sink_remove(&adev->dev);
}

static void sink_amba_shutdown(struct amba_device *adev)
{
	sink_shutdown(&adev->dev);
}

/* No device table is exported: the module loads only when asked to. */
static const struct amba_id sink_amba_ids[] = {
	{ .id = PART_SOC_400, .mask = PART_MASK },
	{ .id = PART_SOC_600, .mask = PART_MASK },
	{ }
};

static struct amba_driver sink_amba_driver = {
	.drv = {
		.name = KBUILD_MODNAME,
		.pm = pm_ptr(&sink_pm_ops),
		.probe_type = PROBE_FORCE_SYNCHRONOUS,
		.suppress_bind_attrs = true,
	},
	.probe = sink_amba_probe,
	.remove = sink_amba_remove,
	.shutdown = sink_amba_shutdown,
	.id_table = sink_amba_ids,
};

static void end_runtime_pm(struct device *dev)
{
	pm_runtime_disable(dev);
	pm_runtime_set_suspended(dev);
	pm_runtime_put_noidle(dev);
}

static int sink_platform_probe(struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;
	int ret;

	pm_runtime_get_noresume(dev);
	pm_runtime_set_active(dev);
	pm_runtime_enable(dev);
	ret = sink_probe(dev, platform_get_resource(pdev, IORESOURCE_MEM, 0));
	if (ret)
		end_runtime_pm(dev);
	return ret;
}

static void sink_platform_remove(struct platform_device *pdev)
{
	pm_runtime_get_sync(&pdev->dev);
	sink_remove(&pdev->dev);
	end_runtime_pm(&pdev->dev);
}

static void sink_platform_shutdown(struct platform_device *pdev)
{
	sink_shutdown(&pdev->dev);
}

static const struct acpi_device_id sink_acpi_ids[] = {
	{ "ARMHC501" },		/* SoC-600 ETR */
	{ "ARMHC97C" },		/* SoC-400 TMC */
	{ }
};

static struct platform_driver sink_platform_driver = {
	.driver = {
		.name = KBUILD_MODNAME "_acpi",
		.acpi_match_table = sink_acpi_ids,
		.pm = pm_ptr(&sink_pm_ops),
		.probe_type = PROBE_FORCE_SYNCHRONOUS,
		.suppress_bind_attrs = true,
	},
	.probe = sink_platform_probe,
	.remove = sink_platform_remove,
	.shutdown = sink_platform_shutdown,
};

static int __init check_bound(const char *name)
{
	struct device *dev __free(put_device) =
		bus_find_device_by_name(&amba_bustype, NULL, name) ?:
		bus_find_device_by_name(&platform_bus_type, NULL, name);

	if (!dev) {
		pr_err(KBUILD_MODNAME ": there is no device %s\n", name);
		return -ENODEV;
	}

	guard(device)(dev);
	if (!dev->driver) {
		pr_err(KBUILD_MODNAME ": %s is not an ETR that can be used\n", name);
		return -ENODEV;
	}
	if (dev->driver->owner != THIS_MODULE) {
		pr_err(KBUILD_MODNAME ": %s is held by %s; unload that first\n", name,
		       dev->driver->name);
		return -EBUSY;
	}
	return 0;
}

static void unregister_drivers(void)
{
	platform_driver_unregister(&sink_platform_driver);
	amba_driver_unregister(&sink_amba_driver);
}

static int __init sink_init(void)
{
	int ret;

	if (!device_count) {
		pr_err(KBUILD_MODNAME ": name an ETR with devices=\n");
		return -EINVAL;
	}
	if (!is_power_of_2(buffer_kb) || buffer_kb < LEAST_BUFFER_KB ||
	    buffer_kb > MOST_BUFFER_KB) {
		pr_err(KBUILD_MODNAME ": buffer_kb must be a power of two from %d to %d\n",
		       LEAST_BUFFER_KB, MOST_BUFFER_KB);
		return -EINVAL;
	}

	sink_init_timers();
	ret = amba_driver_register(&sink_amba_driver);
	if (ret)
		return ret;

	ret = platform_driver_register(&sink_platform_driver);
	if (ret) {
		amba_driver_unregister(&sink_amba_driver);
		return ret;
	}

	for (unsigned int i = 0; i < device_count && !ret; i++)
		ret = check_bound(devices[i]);
	if (ret)
		unregister_drivers();
	return ret;
}
module_init(sink_init);

static void __exit sink_exit(void)
{
	unregister_drivers();
}
module_exit(sink_exit);

MODULE_DESCRIPTION("A CoreSight ETR sink that every thread and process can use at once");
MODULE_LICENSE("GPL");
