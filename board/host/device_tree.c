/* Adds the CoreSight devices to the device tree that QEMU makes for its "virt" machine. */
#include <inttypes.h>
#include <libfdt.h>
#include <unistd.h>

#include "host.h"

#define TREE_CAPACITY (2 * MEGABYTE)

static _Alignas(uint64_t) char tree[TREE_CAPACITY];

static int checked(int result)
{
	if (result < 0)
		errx(EXIT_BOARD_FAILED, "editing the device tree: %s", fdt_strerror(result));
	return result;
}

/* A node's offset changes with every edit before it, so nodes are known by their handles. */
static int node_of(uint32_t handle)
{
	return checked(fdt_node_offset_by_phandle(tree, handle));
}

static uint32_t handle_of(int node)
{
	uint32_t handle = fdt_get_phandle(tree, node);

	if (!handle) {
		checked(fdt_generate_phandle(tree, &handle));
		checked(fdt_setprop_u32(tree, node, "phandle", handle));
	}
	return handle;
}

static uint32_t handle_at(const char *path)
{
	return handle_of(checked(fdt_path_offset(tree, path)));
}

static uint32_t add_device(const struct hardware *hardware, enum device kind, unsigned index)
{
	static const char *const names[] = {"etm", "etf", "etr"};
	uint64_t address = device_address(hardware, kind, index);
	uint32_t clock = handle_at("/apb-pclk");
	char name[32];

	snprintf(name, sizeof(name), "%s@%" PRIx64, names[kind], address);
	int node = checked(fdt_add_subnode(tree, 0, name));

	checked(fdt_setprop_string(tree, node, "compatible",
				   kind == DEVICE_ETM ? "arm,coresight-etm4x"
						      : "arm,coresight-tmc"));
	checked(fdt_appendprop_string(tree, node, "compatible", "arm,primecell"));
	checked(fdt_appendprop_addrrange(tree, 0, node, "reg", address, DEVICE_SIZE));
	checked(fdt_setprop_u32(tree, node, "clocks", clock));
	checked(fdt_setprop_string(tree, node, "clock-names", "apb_pclk"));
	if (kind == DEVICE_ETR)
		checked(fdt_setprop(tree, node, "dma-coherent", NULL, 0));
	return handle_of(node);
}

static uint32_t add_funnel(void)
{
	int node = checked(fdt_add_subnode(tree, 0, "funnel"));

	checked(fdt_setprop_string(tree, node, "compatible", "arm,coresight-static-funnel"));
	return handle_of(node);
}

static uint32_t add_endpoint(uint32_t device, const char *direction, unsigned number)
{
	int ports = fdt_subnode_offset(tree, node_of(device), direction);
	char name[32];

	if (ports < 0) {
		ports = checked(fdt_add_subnode(tree, node_of(device), direction));
		checked(fdt_setprop_u32(tree, ports, "#address-cells", 1));
		checked(fdt_setprop_u32(tree, ports, "#size-cells", 0));
	}
	snprintf(name, sizeof(name), "port@%u", number);
	int port = checked(fdt_add_subnode(tree, ports, name));

	checked(fdt_setprop_u32(tree, port, "reg", number));
	return handle_of(checked(fdt_add_subnode(tree, port, "endpoint")));
}

static void connect_devices(uint32_t from, uint32_t to, unsigned input_port)
{
	uint32_t output = add_endpoint(from, "out-ports", 0);
	uint32_t input = add_endpoint(to, "in-ports", input_port);

	checked(fdt_setprop_u32(tree, node_of(output), "remote-endpoint", input));
	checked(fdt_setprop_u32(tree, node_of(input), "remote-endpoint", output));
}

/* Returns the path's first device. */
static uint32_t add_path(const struct hardware *hardware, unsigned index)
{
	uint32_t etr = hardware->has_etr ? add_device(hardware, DEVICE_ETR, index) : 0;
	uint32_t etf = hardware->has_etf ? add_device(hardware, DEVICE_ETF, index) : 0;

	if (etf && etr)
		connect_devices(etf, etr, 0);
	return etf ? etf : etr;
}

static void add_tracer(const struct hardware *hardware, unsigned cpu, uint32_t next, unsigned port)
{
	uint32_t etm = add_device(hardware, DEVICE_ETM, cpu);
	char path[32];

	snprintf(path, sizeof(path), "/cpus/cpu@%u", cpu);
	uint32_t core = handle_at(path);

	checked(fdt_setprop_u32(tree, node_of(etm), "cpu", core));
	if (!has_cpu(hardware->without_path, cpu))
		connect_devices(etm, next, port);
}

void add_coresight(int tree_file, const struct hardware *hardware)
{
	uint32_t funnel = 0;

	must(pread(tree_file, tree, sizeof(tree), 0), "reading the device tree");
	checked(fdt_open_into(tree, tree, sizeof(tree)));
	if (!hardware->sink_per_cpu) {
		funnel = add_funnel();
		connect_devices(funnel, add_path(hardware, 0), 0);
	}
	/* A new node goes first, and Linux numbers devices in the tree's order. */
	for (unsigned cpu = hardware->cpus; cpu-- > 0;) {
		uint32_t next = funnel ? funnel : add_path(hardware, cpu);

		if (!has_cpu(hardware->without_tracer, cpu))
			add_tracer(hardware, cpu, next, funnel ? cpu : 0);
	}
	checked(fdt_pack(tree));
	must(ftruncate(tree_file, 0), "writing the device tree");
	must(pwrite(tree_file, tree, fdt_totalsize(tree), 0), "writing the device tree");
}
