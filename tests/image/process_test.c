/* Snapshots of the running process. */
#include "common/files.h"
#include "image/process.h"
#include "image/support.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

/* libc exports a function of this name too. */
__attribute__((noinline)) static int advance(int value)
{
	return value + 1;
}

static struct space *snapshot(const struct space *previous)
{
	struct space *space;

	assert_int_equal(process_snapshot(&space, previous), 0);
	return space;
}

static void own_functions_are_found(void **state)
{
	struct space *space = snapshot(NULL);
	uintptr_t address = (uintptr_t)advance;
	uint8_t code[4];

	(void)state;
	assert_int_equal(function_range(space, "advance", 1).start, address);
	assert_int_equal(space_read(space, address, code, sizeof code), sizeof code);
	assert_memory_equal(code, (void *)address, sizeof code);
	assert_string_equal(basename(describe(space, address).module),
			    program_invocation_short_name);
	space_release(space);
}

static void an_ifunc_is_its_target(void **state)
{
	struct space *space = snapshot(NULL);
	void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);

	(void)state;
	assert_int_equal(function_range(space, "libc:strlen", 1).start,
			 (uintptr_t)dlsym(libc, "strlen"));
	dlclose(libc);
	space_release(space);
}

static void modules_are_found(void **state)
{
	static const char *const names[] = {"libc", "libc.so", "libc.so.6", "[vdso]"};
	struct space *space = snapshot(NULL);
	range_list list = {0};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		assert_int_equal(find_module(space, names[i], &list), 0);
	assert_int_equal(list.count, COUNT_OF(names));
	assert_true(range_holds(list.items[0], function_range(space, "libc:getpid", 1).start));
	assert_int_equal(list.items[3].start, getauxval(AT_SYSINFO_EHDR));
	assert_int_equal(find_module(space, "libnone", &list), -ENOENT);
	assert_contains(cstrace_error(), "libc.so.6");
	assert_int_equal(space_role(space, function_range(space, "_dl_debug_state", 1).start),
			 CODE_LOADER);
	free(list.items);
	space_release(space);
}

/* Writes over the file in place, as cp does. */
static void install(const char *plugin, const char *path)
{
	size_t size;
	void *bytes = read_file(plugin, &size);

	write_file(path, bytes, size);
	free(bytes);
}

struct plugin {
	void *handle;
	uintptr_t address;
	uint8_t code[8];
};

static struct plugin load(const char *path)
{
	struct plugin plugin = {.handle = dlopen(path, RTLD_NOW)};

	assert_non_null(plugin.handle);
	plugin.address = (uintptr_t)dlsym(plugin.handle, "plugin_answer");
	memcpy(plugin.code, (void *)plugin.address, sizeof plugin.code);
	return plugin;
}

static void assert_holds(const struct space *space, const struct plugin *plugin)
{
	uint8_t code[sizeof plugin->code];

	assert_int_equal(function_range(space, "plugin_answer", 1).start, plugin->address);
	assert_int_equal(space_read(space, plugin->address, code, sizeof code), sizeof code);
	assert_memory_equal(code, plugin->code, sizeof code);
}

static void code_outlives_dlclose_and_an_overwritten_file(void **state)
{
	const char *path = "./overwritten.so";
	uint64_t generation = process_generation();

	(void)state;
	install(FIRST_PLUGIN, path);
	assert_int_equal(process_generation(), generation);

	struct plugin first = load(path);
	struct space *before = snapshot(NULL);

	assert_int_not_equal(process_generation(), generation);
	generation = process_generation();
	dlclose(first.handle);
	assert_int_not_equal(process_generation(), generation);
	install(SECOND_PLUGIN, path);

	struct plugin second = load(path);
	struct space *after = snapshot(before);

	assert_holds(before, &first);
	assert_holds(after, &second);
	assert_ptr_equal(space_find(before, (uintptr_t)advance)->image,
			 space_find(after, (uintptr_t)advance)->image);
	dlclose(second.handle);
	unlink(path);
	space_release(before);
	space_release(after);
}

static void check_replaced(const char *loaded, const char *replacement)
{
	const char *path = TEST_FOLDER "/replaced.so";

	install(loaded, path);

	struct plugin plugin = load(path);

	unlink(path);
	if (replacement)
		install(replacement, path);

	struct space *space = snapshot(NULL);

	dlclose(plugin.handle);
	assert_holds(space, &plugin);
	unlink(path);
	space_release(space);
}

static void deleted_and_replaced_files_come_from_memory(void **state)
{
	(void)state;
	check_replaced(FIRST_PLUGIN, NULL);
	check_replaced(FIRST_PLUGIN, SECOND_PLUGIN);
	check_replaced(SECOND_PLUGIN, THIRD_PLUGIN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(own_functions_are_found),
		cmocka_unit_test(an_ifunc_is_its_target),
		cmocka_unit_test(modules_are_found),
		cmocka_unit_test(code_outlives_dlclose_and_an_overwritten_file),
		cmocka_unit_test(deleted_and_replaced_files_come_from_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
