/* Makes edges, and keeps the views through which records find them. */
#include "analysis/edges.h"

#include "base/error.h"

#include <stdlib.h>

enum {
	FIRST_HASH_COUNT = 1024,
	HASHES_PER_SLOT = 8, /* keeps most searches to one probe */
	WORD = 4,
	HALFWORD = 2,
};

void edges_init(struct edges *edges)
{
	*edges = (struct edges){.all = TABLE_OF(struct edge)};
	catalog_init(&edges->catalog);
}

static void collect_counts(struct edges *edges, struct view *view)
{
	for (size_t i = 1; i < view->slots.count; i++) {
		struct edge_slot *slot = &view->slots.items[i];

		slot_edge(edges, slot)->count += slot->count;
		slot->count = 0;
	}
}

void edges_collect_counts(struct edges *edges)
{
	for (size_t i = 0; i < KEPT_VIEWS; i++)
		collect_counts(edges, &edges->views[i]);
}

static void drop_view(struct view *view)
{
	program_release(view->program);
	free(view->slots.items);
	free(view->by_hash);
	*view = (struct view){0};
}

void edges_deinit(struct edges *edges)
{
	for (size_t i = 0; i < KEPT_VIEWS; i++)
		drop_view(&edges->views[i]);
	table_clear(&edges->all);
	catalog_deinit(&edges->catalog);
}

static void index_slot(struct view *view, uint32_t index)
{
	uint64_t probe = first_probe(&view->slots.items[index].record);

	while (view->by_hash[probe & view->mask])
		probe++;
	view->by_hash[probe & view->mask] = index;
}

static int rehash(struct view *view, size_t hash_count)
{
	uint32_t *by_hash = calloc(hash_count, sizeof *by_hash);

	if (!by_hash)
		return fail_no_memory();
	free(view->by_hash);
	view->by_hash = by_hash;
	view->mask = hash_count - 1;
	for (size_t i = 1; i < view->slots.count; i++)
		index_slot(view, i);
	return 0;
}

static int start_view(struct view *view)
{
	int error = APPEND(view->slots, (struct edge_slot){.record.kind = UINT8_MAX});

	return error ? error : rehash(view, FIRST_HASH_COUNT);
}

static struct edge_slot *add_slot(struct view *view, struct edge_slot slot)
{
	if ((view->slots.count * HASHES_PER_SLOT > view->mask &&
	     rehash(view, 2 * (view->mask + 1)) < 0) ||
	    APPEND(view->slots, slot) < 0)
		return NULL;
	index_slot(view, view->slots.count - 1);
	return &LAST(view->slots);
}

int edges_enter_program(struct edges *edges, struct program *program)
{
	struct view *views = edges->views;
	size_t at = 0;

	while (at < KEPT_VIEWS - 1 && views[at].program != program)
		at++;

	bool is_new = views[at].program != program || !views[at].by_hash;

	if (is_new) {
		collect_counts(edges, &views[at]);
		drop_view(&views[at]);
		if (start_view(&views[at]) < 0)
			return -ENOMEM;
		views[at].program = program ? program_hold(program) : NULL;
	}
	for (; at > 0; at--) {
		struct view newer = views[at - 1];

		views[at - 1] = views[at];
		views[at] = newer;
	}
	return is_new && program;
}

static int make_key(struct edges *edges, const struct cstrace_branch *record, uint64_t start,
		    struct edge_key *key)
{
	const struct program *program = edges->views[0].program;
	const struct space *space = program ? program_space(program) : NULL;
	uint16_t branch_size = cstrace_is_branch(record) ? record->detail : 0;
	uint64_t end = record->from + branch_size, longest = WORD * (uint64_t)record->instructions;

	if (start > end || end - start > longest || end - start < longest / 2)
		start = end - MIN(end, longest);
	*key = (struct edge_key){
		.start = catalog_place(&edges->catalog, space, start),
		.to = catalog_place(&edges->catalog, space, record->to),
		.instructions = record->instructions,
		.kind = record->kind,
		.taken = record->taken,
		.branch_size = branch_size,
	};
	key->end = key->start.offset + (end - start);
	return key->start.module && key->to.module ? 0 : -ENOMEM;
}

static int describe_edge(struct catalog *catalog, struct edge *edge)
{
	const struct edge_key *key = &edge->key;
	struct place last = {key->start.module, key->end - (key->instructions ? 1 : 0)};

	edge->first = catalog_function(catalog, key->start);
	edge->last = catalog_function(catalog, last);
	edge->target = edge->first && edge->last ? catalog_function(catalog, key->to) : NULL;
	if (!edge->target)
		return -ENOMEM;

	bool is_local = !key->taken || key->kind == CSTRACE_CONDITIONAL ||
			key->kind == CSTRACE_JUMP || key->kind == CSTRACE_INDIRECT_JUMP;

	edge->reaches_entry = is_entry(edge->target, key->to);
	edge->crosses_symbols = edge->first != edge->last;
	edge->moves_stack = !ends_in_branch(edge) || !is_local || edge->crosses_symbols ||
			    edge->target != edge->last;
	return 0;
}

struct edge_slot *edges_add(struct edges *edges, const struct cstrace_branch *record,
			    uint64_t start)
{
	struct edge_key key;

	if (make_key(edges, record, start, &key) < 0)
		return NULL;

	struct edge *edge = table_get(&edges->all, &key);

	if (edge && !edge->number)
		edge->number = edges->all.count;
	if (!edge || (!edge->target && describe_edge(&edges->catalog, edge) < 0))
		return NULL;
	return add_slot(&edges->views[0],
			(struct edge_slot){*record, 0, edge->moves_stack, edge->number});
}

/* The top five bits of a T32 instruction's first halfword tell whether it has a second. */
static uint32_t count_thumb(const struct image *image, uint64_t start, uint64_t end)
{
	const uint8_t first_wide = 0xe8;
	uint32_t count = 0;
	size_t size;
	const uint8_t *bytes = image_bytes(image, &size);

	for (uint64_t at = start; at < end && at + 1 < size; count++)
		at += bytes[at + 1] >= first_wide ? WORD : HALFWORD;
	return count;
}

uint32_t instructions_between(const struct edge *edge, uint64_t start, uint64_t end)
{
	const struct edge_key *key = &edge->key;
	uint64_t size = key->end - key->start.offset;

	if (end - start == size)
		return key->instructions;
	if (size == WORD * (uint64_t)key->instructions || !key->start.module->image)
		return (end - start) * key->instructions / size;
	return count_thumb(key->start.module->image, start, end);
}
