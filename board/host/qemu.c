/* Starts QEMU. Files reach it as descriptors, so nothing is left on disk or needs quoting. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

#define QEMU "qemu-system-aarch64"
#define MOST_WORDS 64

/* Any oops or warning panics, and a panic ends QEMU. A busy host must not look like a lock-up. */
#define KERNEL_ARGUMENTS                                                                           \
	"console=ttyAMA0 loglevel=5 oops=panic panic_on_warn=1 panic=-1 nokaslr maxcpus=1 "        \
	"nowatchdog rcupdate.rcu_cpu_stall_suppress=1 rcupdate.rcu_expedited=1 cma=128M "          \
	"mitigations=off cryptomgr.notests audit=0 kvm-arm.mode=none"

struct command_line {
	const char *words[MOST_WORDS];
	size_t count;
};

static void add(struct command_line *line, const char *option, const char *value)
{
	line->words[line->count++] = option;
	if (value)
		line->words[line->count++] = value;
}

static char *path_of(int file)
{
	return text("/proc/self/fd/%d", file);
}

static char *pass_file(const char *folder, const char *name)
{
	char *path = text("%s/%s", folder, name);
	int file = must(open(path, O_RDONLY), path);

	free(path);
	return path_of(file);
}

static void add_share(struct command_line *line, const char *tag, const char *folder, bool writable)
{
	add(line, "-fsdev",
	    text("local,id=%s,path=%s/.,security_model=none,multidevs=remap,readonly=%s", tag,
		 pass_file(folder, "."), writable ? "off" : "on"));
	add(line, "-device", text("virtio-9p-device,fsdev=%s,mount_tag=%s", tag, tag));
}

static struct command_line describe_machine(const struct options *options)
{
	const struct hardware *hardware = &options->hardware;
	struct command_line line = {0};

	add(&line, QEMU, NULL);
	add(&line, "-nodefaults", NULL);
	add(&line, "-no-user-config", NULL);
	add(&line, "-no-reboot", NULL);
	add(&line, "-display", "none");
	add(&line, "-accel", "tcg,thread=multi");
	add(&line, "-machine", hardware->kernel_at_el2 ? "virt,virtualization=on" : "virt");
	add(&line, "-cpu",
	    options->pointer_authentication ? "max,pauth-impdef=on,sve=off,sme=off,lpa2=off"
					    : "neoverse-n1");
	add(&line, "-smp", text("%u", hardware->cpus));
	add(&line, "-m", text("%u", hardware->megabytes));
	return line;
}

static pid_t spawn(const struct command_line *line, char *preload, int console)
{
	pid_t pid = must(fork(), "fork");

	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(must(open("/dev/null", O_RDONLY), "/dev/null"), STDIN_FILENO);
		dup2(console, STDOUT_FILENO);
		dup2(console, STDERR_FILENO);
		execvpe(QEMU, (char **)line->words, (char *[]){preload, NULL});
		err(EXIT_BOARD_FAILED, "install Debian's qemu-system-arm; " QEMU);
	}
	return pid;
}

/* QEMU writes its tree by renaming, so this one file has a name for a moment. */
static int make_device_tree(const struct options *options, int console)
{
	struct command_line line = describe_machine(options);
	char path[] = P_tmpdir "/cstrace-board-XXXXXX";
	int status;

	close(must(mkstemp(path), path));
	add(&line, "-machine", text("dumpdtb=%s", path));
	must(waitpid(spawn(&line, NULL, console), &status, 0), "waitpid");
	int tree = must(open(path, O_RDWR), path);

	unlink(path);
	if (status) {
		copy_file(console, 0, STDERR_FILENO);
		errx(EXIT_BOARD_FAILED, "QEMU cannot make the machine");
	}
	must(ftruncate(console, 0), "ftruncate");
	add_coresight(tree, &options->hardware);
	return tree;
}

static void add_plugin(struct command_line *line, const struct options *options,
		       const struct parts *parts)
{
	const struct hardware *hardware = &options->hardware;
	int ram = memory_file("ram", NULL, 0);
	int truth = -1;

	if (options->truth)
		truth = must(open(options->truth, O_WRONLY | O_CREAT | O_TRUNC, 0666),
			     options->truth);
	must(ftruncate(ram, hardware->megabytes * MEGABYTE), "making the guest's RAM");
	add(line, "-object",
	    text("memory-backend-file,id=ram,share=on,size=%uM,mem-path=%s", hardware->megabytes,
		 path_of(ram)));
	add(line, "-machine", "memory-backend=ram");
	add(line, "-plugin",
	    text("%s,hardware=%d,ram=%d,truth=%d", pass_file(parts->helpers, "plugin.so"),
		 memory_file("hardware", hardware, sizeof(*hardware)), ram, truth));
}

static char *kernel_arguments(const struct hardware *hardware, const struct parts *parts)
{
	char *sinks = text("%s", "");

	for (unsigned path = 0; parts->module && path < path_count(hardware); path++) {
		char *before = sinks;

		sinks = text("%s%s%" PRIx64 ".etr", before,
			     path ? "," : " sink_parameters=devices=",
			     device_address(hardware, DEVICE_ETR, path));
		free(before);
	}
	return text(KERNEL_ARGUMENTS " mem=%uM%s", hardware->megabytes - DEVICE_MEGABYTES, sinks);
}

pid_t start_qemu(const struct options *options, const struct parts *parts, int channel, int console)
{
	struct command_line line = describe_machine(options);

	add_plugin(&line, options, parts);
	add(&line, "-dtb", path_of(make_device_tree(options, console)));
	add(&line, "-kernel", pass_file(parts->kernel, "image"));
	add(&line, "-initrd", path_of(make_initramfs(parts)));
	add(&line, "-append", kernel_arguments(&options->hardware, parts));
	add(&line, "-chardev", "file,id=console,path=/proc/self/fd/2,append=on");
	add(&line, "-serial", "chardev:console");
	add(&line, "-chardev", text("socket,id=channel,fd=%d", channel));
	add(&line, "-device", "virtio-serial-device,max_ports=2");
	add(&line, "-device", "virtserialport,chardev=channel,nr=1");
	add_share(&line, "host", "/", true);
	add_share(&line, "sysroot", parts->sysroot, false);
	add_share(&line, "kernel", parts->kernel, false);
	return spawn(&line, text("LD_PRELOAD=%s", pass_file(parts->helpers, "owner.so")), console);
}
