/* Follows address spaces through mmap, fork and exec. */
#include "files/processes.h"

#include "base/error.h"
#include "files/binaries.h"

#include <search.h>

/* An address space for as long as code is only added to it. Nothing can have run at an address
 * before it was mapped, so one layout serves for the whole of that time. */
struct layout {
	struct space *space;
	struct program *program; /* made when first needed */
	int owner;		 /* a child shares its parent's layout until it changes it */
};

struct blend {
	size_t first_epoch;
	struct program *program;
};

struct epoch {
	uint64_t begin;
	struct layout *layout;
	LIST(struct blend) blends; /* of spans that end in this epoch */
};

struct process {
	int pid;
	LIST(struct epoch) epochs;
};

struct membership {
	int tid, pid;
	uint64_t moment;
};

struct processes {
	struct file *file;
	void *by_pid;
	LIST(struct layout *) layouts;
	LIST(struct membership) memberships; /* in order of thread, then moment */
	struct space *kernel;
	struct image *contested;
	struct program *kernel_only, *without_code;
};

static int compare_pids(const void *left, const void *right)
{
	return ORDER(*(const int *)left, *(const int *)right);
}

static struct process *find_process(const struct processes *processes, int pid)
{
	struct process **found = tfind(&pid, &processes->by_pid, compare_pids);

	return found && (*found)->epochs.count ? *found : NULL;
}

static int new_layout(struct processes *processes, const struct space *original, int owner,
		      struct layout **result)
{
	struct layout *layout = calloc(1, sizeof *layout);

	if (!layout || APPEND(processes->layouts, layout)) {
		free(layout);
		return fail_no_memory();
	}
	layout->owner = owner;
	*result = layout;
	return file_new_space(processes->file, &layout->space, original);
}

static int add_epoch(struct processes *processes, int pid, uint64_t moment, struct layout *layout)
{
	struct process *process = find_process(processes, pid);

	if (!process) {
		process = calloc(1, sizeof *process);
		if (!process)
			return fail_no_memory();
		process->pid = pid;
		if (!tsearch(process, &processes->by_pid, compare_pids)) {
			free(process);
			return fail_no_memory();
		}
	}
	return APPEND(process->epochs, (struct epoch){.begin = moment, .layout = layout});
}

static int start_afresh(struct processes *processes, const struct change *change)
{
	struct layout *layout;

	return new_layout(processes, NULL, change->thread.pid, &layout)
		       ?: add_epoch(processes, change->thread.pid, change->moment, layout);
}

static int apply_fork(struct processes *processes, const struct change *change)
{
	const struct process *parent = find_process(processes, change->parent_pid);

	if (!parent)
		return start_afresh(processes, change);
	return add_epoch(processes, change->thread.pid, change->moment,
			 LAST(parent->epochs).layout);
}

/* The lowest mapping that overlaps `*rest`, which is moved past it. */
static const struct mapping *next_overlap(const struct space *space, struct address_range *rest)
{
	const struct mapping *found = rest->start < rest->end ? space_first_in(space, *rest) : NULL;

	if (found)
		rest->start = found->range.end;
	return found;
}

static bool replaces_code(const struct space *space, const struct mapping *mapping)
{
	struct address_range rest = mapping->range;

	for (const struct mapping *old; (old = next_overlap(space, &rest));)
		if (!mappings_agree(old, mapping))
			return true;
	return false;
}

static int apply_map(struct processes *processes, struct binaries *binaries,
		     const struct change *change)
{
	int pid = change->thread.pid;
	struct mapping mapping = {change->range, NULL, change->offset};
	int error = binaries_map(binaries, change->binary, &mapping);

	if (!error && !find_process(processes, pid))
		error = start_afresh(processes, change);
	if (error)
		return error;

	struct epoch *epoch = &LAST(find_process(processes, pid)->epochs);
	struct layout *layout = epoch->layout;

	if (replaces_code(layout->space, &mapping) && change->moment != epoch->begin) {
		error = new_layout(processes, layout->space, pid, &layout)
				?: add_epoch(processes, pid, change->moment, layout);
	} else if (layout->owner != pid) {
		error = new_layout(processes, layout->space, pid, &layout);
		epoch->layout = layout;
	}
	return error ?: file_map(processes->file, layout->space, mapping);
}

static int add_membership(struct processes *processes, struct perf_thread thread, uint64_t moment)
{
	if (thread.tid <= 0 || thread.pid <= 0)
		return 0;
	return APPEND(processes->memberships, (struct membership){thread.tid, thread.pid, moment});
}

static int apply_change(struct processes *processes, struct perf_recording *recording,
			const struct change *change)
{
	struct mapping mapping = {change->range, NULL, change->offset};

	switch (change->kind) {
	case CHANGE_EXEC:
		return start_afresh(processes, change);
	case CHANGE_FORK:
		return apply_fork(processes, change);
	case CHANGE_MAP:
		return apply_map(processes, recording->binaries, change);
	case CHANGE_KERNEL_MAP:
		return recording->traces_kernel
			       ? binaries_map_kernel(recording->binaries, change->binary, mapping,
						     processes->kernel)
			       : 0;
	default:
		return 0;
	}
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *one = left, *other = right;

	return ORDER(one->moment, other->moment) ?: ORDER(one->order, other->order);
}

static int compare_memberships(const void *left, const void *right)
{
	const struct membership *one = left, *other = right;

	return ORDER(one->tid, other->tid) ?: ORDER(one->moment, other->moment);
}

static int play_changes(struct processes *processes, struct perf_recording *recording)
{
	int error = 0;

	SORT(recording->changes, compare_changes);
	for (size_t i = 0; i < recording->changes.count && !error; i++) {
		const struct change *change = &recording->changes.items[i];

		error = add_membership(processes, change->thread, change->moment)
				?: apply_change(processes, recording, change);
	}
	SORT(processes->memberships, compare_memberships);
	return error;
}

/* Makes a program of the kernel and a process's own code, which may be NULL. */
static int make_program(struct processes *processes, const struct space *kernel,
			const struct space *own, struct program **program)
{
	struct space *space;
	int error = file_new_space(processes->file, &space, own);

	if (error)
		return error;
	error = (kernel ? file_map_all(processes->file, space, kernel) : 0)
			?: file_new_program(processes->file, space, NULL, program);
	space_release(space);
	return error;
}

int processes_new(struct processes **result, struct perf_recording *recording)
{
	struct processes *processes = *result = calloc(1, sizeof *processes);

	if (!processes)
		return fail_no_memory();
	processes->file = recording->file;

	int error = space_new(&processes->kernel, NULL)
			    ?: image_unusable(
				       &processes->contested, "[replaced]",
				       "other code was mapped at this address during the same time "
				       "slice, and the recording does not say which ran");

	if (!error)
		error = play_changes(processes, recording)
				?: binaries_finish_kernel(recording->binaries, processes->kernel);
	return error ?: make_program(processes, processes->kernel, NULL, &processes->kernel_only)
		       ?: make_program(processes, NULL, NULL, &processes->without_code);
}

static void free_process(void *item)
{
	struct process *process = item;

	for (size_t i = 0; i < process->epochs.count; i++)
		free(process->epochs.items[i].blends.items);
	free(process->epochs.items);
	free(process);
}

void processes_free(struct processes *processes)
{
	if (!processes)
		return;
	tdestroy(processes->by_pid, free_process);
	for (size_t i = 0; i < processes->layouts.count; i++) {
		space_release(processes->layouts.items[i]->space);
		free(processes->layouts.items[i]);
	}
	space_release(processes->kernel);
	image_release(processes->contested);
	free(processes->layouts.items);
	free(processes->memberships.items);
	free(processes);
}

int process_of(const struct processes *processes, int tid, uint64_t moment)
{
	const struct membership *all = processes->memberships.items;
	struct membership wanted = {.tid = tid, .moment = moment};
	size_t next = UPPER_BOUND(processes->memberships, &wanted, compare_memberships);

	if (next && all[next - 1].tid == tid)
		return all[next - 1].pid;
	return next < processes->memberships.count && all[next].tid == tid ? all[next].pid : 0;
}

static int compare_epochs(const void *left, const void *right)
{
	return ORDER(((const struct epoch *)left)->begin, ((const struct epoch *)right)->begin);
}

static size_t epoch_at(const struct process *process, uint64_t moment)
{
	struct epoch wanted = {.begin = moment};

	return MAX(UPPER_BOUND(process->epochs, &wanted, compare_epochs), 1) - 1;
}

/* Lays a mapping over `space`, and marks where the two disagree. */
static int blend_mapping(struct processes *processes, struct space *space, struct mapping mapping)
{
	int error = 0;

	while (!error && mapping.range.start < mapping.range.end) {
		const struct mapping *old = space_first_in(space, mapping.range);
		struct mapping part = mapping;

		if (old && old->range.start > mapping.range.start) {
			part.range.end = old->range.start;
		} else if (old) {
			part.range.end = MIN(old->range.end, mapping.range.end);
			if (!mappings_agree(old, &mapping))
				part = (struct mapping){part.range, processes->contested,
							part.range.start};
		}
		error = file_map(processes->file, space, part);
		mapping.offset += part.range.end - mapping.range.start;
		mapping.range.start = part.range.end;
	}
	return error;
}

static int make_blend(struct processes *processes, const struct epoch *first,
		      const struct epoch *last, struct program **program)
{
	struct space *space;
	int error = file_new_space(processes->file, &space, first->layout->space);

	if (error)
		return error;
	for (const struct epoch *epoch = first + 1; epoch <= last && !error; epoch++) {
		size_t count;
		const struct mapping *mappings = space_mappings(epoch->layout->space, &count);

		error = file_count_mappings(processes->file, 1);
		for (size_t i = 0; i < count && !error; i++)
			error = blend_mapping(processes, space, mappings[i]);
	}
	if (!error)
		error = make_program(processes, processes->kernel, space, program);
	space_release(space);
	return error;
}

int process_program(struct processes *processes, int pid, struct span span,
		    struct program **program)
{
	const struct process *process = find_process(processes, pid);

	*program = processes->kernel_only;
	if (!process)
		return 0;

	size_t first = epoch_at(process, span.begin);
	struct epoch *last = &process->epochs.items[epoch_at(process, MAX(span.begin, span.end))];
	size_t count;

	/* perf starts tracing a command at its exec, and knows of no code before that. */
	space_mappings(process->epochs.items[first].layout->space, &count);
	first += !count && &process->epochs.items[first] < last;
	if (&process->epochs.items[first] == last) {
		struct layout *layout = last->layout;
		int error = layout->program ? 0
					    : make_program(processes, processes->kernel,
							   layout->space, &layout->program);

		*program = layout->program;
		return error;
	}
	for (size_t i = 0; i < last->blends.count; i++) {
		if (last->blends.items[i].first_epoch == first) {
			*program = last->blends.items[i].program;
			return 0;
		}
	}
	return make_blend(processes, &process->epochs.items[first], last, program)
		       ?: APPEND(last->blends, (struct blend){first, *program});
}

struct program *program_without_code(const struct processes *processes)
{
	return processes->without_code;
}
