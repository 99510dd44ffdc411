/* Keeps the records that truth.h describes, in memory or as lines of a file. */
#include "record.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "a64.h"
#include "fail.h"

#define THREAD_IDS (1 << 22) /* Linux's PID_MAX_LIMIT */
#define FIRST_CAPACITY 256
#define MOST_ENTRIES (1 << 27)

static struct thread *threads_by_id[THREAD_IDS];
static struct thread *all_threads;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

static void *allocated(void *memory)
{
	if (!memory)
		fail_run("out of memory for the record of execution");
	return memory;
}

struct thread *thread_find(uint32_t id)
{
	return threads_by_id[id % THREAD_IDS];
}

struct thread *thread_get(uint32_t id)
{
	struct thread *thread = thread_find(id);

	if (thread)
		return thread;
	thread = allocated(calloc(1, sizeof(*thread)));
	thread->whole.thread_id = id;
	threads_by_id[id % THREAD_IDS] = thread;
	pthread_mutex_lock(&list_lock);
	thread->next = all_threads;
	all_threads = thread;
	pthread_mutex_unlock(&list_lock);
	return thread;
}

void threads_forget(void)
{
	while (all_threads) {
		struct thread *thread = all_threads;

		all_threads = thread->next;
		threads_by_id[thread->whole.thread_id % THREAD_IDS] = NULL;
		if (thread->whole.active)
			record_resume(&thread->whole, 0);
		free(thread->region.entries);
		free(thread);
	}
}

static void print_entry(const struct record *record, const struct board_branch *entry)
{
	static const char *const names[] = {
		[BOARD_CONDITIONAL] = "conditional",
		[BOARD_JUMP] = "jump",
		[BOARD_CALL] = "call",
		[BOARD_INDIRECT_JUMP] = "indirect-jump",
		[BOARD_INDIRECT_CALL] = "indirect-call",
		[BOARD_RETURN] = "return",
		[BOARD_SYSTEM_CALL] = "system-call",
		[BOARD_TRAP] = "trap",
		[BOARD_FAULT] = "fault",
		[BOARD_INTERRUPT] = "interrupt",
		[BOARD_STOP] = "stop",
	};

	fprintf(record->file, "%" PRIu32 " %s %" PRIx64 " %" PRIx64 " %d %" PRIu32 "\n",
		record->thread_id, names[entry->kind], entry->from, entry->to, entry->taken,
		entry->instructions);
}

static void keep_entry(struct record *record, const struct board_branch *entry)
{
	if (record->count == MOST_ENTRIES)
		fail_run("a record has reached %d entries; use board_truth_start_counting()",
			 MOST_ENTRIES);
	if (record->count == record->capacity) {
		record->capacity = record->capacity ? 2 * record->capacity : FIRST_CAPACITY;
		record->entries =
			allocated(reallocarray(record->entries, record->capacity, sizeof(*entry)));
	}
	record->entries[record->count++] = *entry;
	record->counts.entries++;
}

static void add_entry(struct record *record, struct board_branch entry)
{
	entry.instructions = record->instructions;
	record->instructions = 0;
	if (record->file)
		print_entry(record, &entry);
	else if (record->mode != BOARD_MARK_COUNT)
		keep_entry(record, &entry);
}

static void count_up_to(struct record *record, uint64_t end)
{
	uint32_t instructions = (end - record->position) / INSTRUCTION_SIZE;

	record->instructions += instructions;
	record->counts.instructions += instructions;
}

void record_start(struct record *record, enum board_mark mode, uint64_t position)
{
	free(record->entries);
	*record = (struct record){
		.active = true,
		.mode = mode,
		.position = position,
		.thread_id = record->thread_id,
	};
}

void record_stop(struct record *record, uint64_t position)
{
	count_up_to(record, position);
	add_entry(record,
		  (struct board_branch){.from = position, .to = position, .kind = BOARD_STOP});
	record->active = false;
}

void record_branch(struct record *record, enum board_kind kind, uint64_t from, uint64_t to,
		   bool taken)
{
	count_up_to(record, from + INSTRUCTION_SIZE);
	record->counts.branches++;
	record->position = to;
	if (record->mode == BOARD_MARK_COUNT)
		return;
	add_entry(record,
		  (struct board_branch){.from = from, .to = to, .kind = kind, .taken = taken});
}

void record_exception(struct record *record, enum board_kind kind, uint64_t return_address)
{
	count_up_to(record, return_address);
	record->in_kernel = true;
	record->exception =
		(struct board_branch){.from = return_address, .kind = kind, .taken = true};
	if (kind == BOARD_SYSTEM_CALL) {
		record->exception.from -= INSTRUCTION_SIZE;
		record->counts.system_calls++;
	} else {
		record->counts.other_exceptions++;
	}
}

void record_resume(struct record *record, uint64_t address)
{
	struct board_branch *exception = &record->exception;

	exception->to = address;
	if (record->in_kernel &&
	    (exception->kind == BOARD_SYSTEM_CALL || exception->from != address ||
	     record->mode == BOARD_MARK_RECORD_EXCEPTIONS))
		add_entry(record, *exception);
	record->in_kernel = false;
	record->position = address;
}

size_t record_take(struct record *record, struct board_branch *entries, size_t capacity)
{
	size_t count = record->counts.entries < capacity ? record->counts.entries : capacity;

	if (record->active || !count)
		return 0;
	memcpy(entries, record->entries + (record->count - record->counts.entries),
	       count * sizeof(*entries));
	record->counts.entries -= count;
	return count;
}
