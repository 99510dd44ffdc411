/* Writes the small programs and their trace, and describes what a trace of them holds. */
#include "files/workshop.h"

#include "common/require.h"
#include "decode/decoding.h"
#include "decode/synthetic/formatter.h"

#include <elf.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
	TEXT_SIZE = 4096,
	NON_SECURE_BIT = 0x20, /* of a context packet's first byte */
};

static char folder[PATH_MAX];
static char description[TEXT_SIZE], sentences[TEXT_SIZE];

static void remove_workshop(void)
{
	remove_folder(folder);
}

const char *make_workshop(void)
{
	char path[PATH_MAX + sizeof "/root/a"];

	make_scratch_folder(folder);
	REQUIRE(!atexit(remove_workshop));
	REQUIRE(!setenv("HOME", folder, true) && !unsetenv("PERF_BUILDID_DIR"));
	for (const char *name = "ab"; *name; name++) {
		snprintf(path, sizeof path, "%s/root/%c", folder, *name);
		write_binary(path, (struct binary_options){.id = *name});
	}
	return folder;
}

void enter_workshop(void)
{
	REQUIRE(!chdir(make_workshop()));
}

void write_list(const char *path, byte_list bytes)
{
	write_file(path, bytes.items, bytes.count);
	free(bytes.items);
}

byte_list read_list(const char *path)
{
	size_t size;
	uint8_t *bytes = read_file(path, &size);

	return (byte_list){bytes, size, size};
}

void put_bytes(byte_list *list, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		put_byte(list, ((const uint8_t *)bytes)[i]);
}

const uint32_t loop_code[LOOP_SIZE / sizeof(uint32_t)] = {
	0xf1000400, /* subs x0, x0, 1 */
	0x54ffffe1, /* b.ne .-4 */
	0xd503201f, /* nop */
	0xd4000001, /* svc 0 */
};

void write_binary(const char *path, struct binary_options options)
{
	struct start {
		Elf64_Ehdr header;
		Elf64_Phdr code, notes;
		Elf64_Nhdr note;
		char owner[4], id[20];
	} start = {
		.header = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
			   .e_type = options.is_core ? ET_CORE : ET_DYN,
			   .e_machine = options.is_x86 ? EM_X86_64 : EM_AARCH64,
			   .e_version = EV_CURRENT,
			   .e_phoff = sizeof start.header,
			   .e_ehsize = sizeof start.header,
			   .e_phentsize = sizeof start.code,
			   .e_phnum = options.id ? 2 : 1},
		.code = {PT_LOAD, PF_R | PF_X, .p_vaddr = options.link_address,
			 .p_filesz = BINARY_SIZE, .p_memsz = BINARY_SIZE},
		.notes = {PT_NOTE, PF_R, offsetof(struct start, note), .p_align = 4,
			  .p_filesz = sizeof start.note + sizeof start.owner + sizeof start.id},
		.note = {sizeof start.owner, sizeof start.id, NT_GNU_BUILD_ID},
		.owner = "GNU"};
	uint8_t bytes[BINARY_SIZE] = {0};

	memset(start.id, options.id, sizeof start.id);
	memcpy(bytes, &start, sizeof start);
	memcpy(bytes + LOOP_OFFSET, loop_code, LOOP_SIZE);
	write_file(path, bytes, sizeof bytes);
}

void put_run(byte_list *raw, const struct features *features, struct run run)
{
	struct core_state state = {run.exception_level, false, run.thread, run.thread};
	struct packet_writer writer;

	packet_writer_start(&writer, raw, features, NULL);
	if (!run.follows)
		put_alignment_sync(&writer);
	etm4_put_trace_info(&writer, 0);
	put_byte(raw, ETM4_TRACE_ON);

	size_t context_at = raw->count + 1;

	etm4_put_context(&writer, &state);
	if (run.secure)
		raw->items[context_at] &= ~NON_SECURE_BIT;
	etm4_put_address(&writer, (struct spot){.address = run.base + LOOP_OFFSET});
	if (features->timestamps)
		put_time(&writer, run.time);
	for (unsigned turn = 1; turn <= run.turns; turn++)
		put_atoms(&writer, turn < run.turns ? "E" : "N");
	etm4_put_exception(&writer, ETM4_CALL,
			   (struct spot){.address = run.base + LOOP_OFFSET + LOOP_SIZE}, false);
}

void put_framed_run(byte_list *frames, const struct features *features, uint8_t trace_id,
		    struct run run)
{
	byte_list raw = {0};

	put_run(&raw, features, run);
	put_frames(frames, &raw, trace_id, NULL);
	free(raw.items);
}

static void add_word(char text[TEXT_SIZE], const char *before, const char *word)
{
	size_t length = strlen(text);

	snprintf(text + length, TEXT_SIZE - length, "%s%s%s", length ? " " : "", before, word);
}

struct tally {
	char who[NAME_MAX];
	unsigned turns;
};

static void end_tally(struct tally *tally)
{
	char turns[NAME_MAX];

	snprintf(turns, sizeof turns, "*%u", tally->turns);
	if (tally->turns)
		add_word(description, tally->who, turns);
	tally->turns = 0;
}

static void count_turn(struct tally *tally, struct cstrace_trace *trace, uint64_t address,
		       int thread)
{
	struct cstrace_symbol symbol;
	bool has_function = cstrace_symbolise(trace, address, &symbol);
	char who[sizeof tally->who];

	snprintf(who, sizeof who, "%d:%s", thread,
		 has_function ? symbol.function : basename(symbol.module));
	if (strcmp(who, tally->who) != 0)
		end_tally(tally);
	memcpy(tally->who, who, sizeof who);
	tally->turns++;
}

const char *describe(struct cstrace_trace *trace)
{
	struct cstrace_branch record;
	struct tally tally = {0};
	ssize_t result;
	int thread = 0;

	*description = *sentences = 0;
	cstrace_show(trace, CSTRACE_SHOW_THREAD);
	while ((result = cstrace_read(trace, &record, 1)) > 0) {
		if (record.kind == CSTRACE_THREAD) {
			thread = record.to;
		} else if (record.kind == CSTRACE_CONDITIONAL) {
			count_turn(&tally, trace, record.from, thread);
		} else if (record.kind == CSTRACE_GAP) {
			struct record_text spelt = spell_record(&record);
			char *cause = spelt.text + strlen("gap ");

			end_tally(&tally);
			add_word(description, "!", strsep(&cause, " "));
			add_word(sentences, "", cstrace_explain_gap(trace, &record));
		}
	}
	end_tally(&tally);
	if (result < 0)
		add_word(description, "error: ", cstrace_error());
	return description;
}

const char *gap_sentences(void)
{
	return sentences;
}

bool same_traces(struct cstrace_trace *one, struct cstrace_trace *other)
{
	struct cstrace_trace *traces[] = {one, other};
	struct cstrace_branch records[2];
	ssize_t results[2];

	for (size_t i = 0; i < 2; i++) {
		REQUIRE(!cstrace_rewind(traces[i]));
		cstrace_show(traces[i], UINT_MAX);
	}
	do {
		for (size_t i = 0; i < 2; i++)
			results[i] = cstrace_read(traces[i], &records[i], 1);
	} while (results[0] > 0 && results[1] > 0 && same_record(&records[0], &records[1]));
	return results[0] <= 0 && results[0] == results[1];
}
