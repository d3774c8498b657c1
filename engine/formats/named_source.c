#include "engine/formats/named_source.h"

#define LEAST_ALLOWANCE ((uint64_t)256 << 20)
#define ROOM_FOR_ONE_STEP (1 << 16) /* ids */

enum {
    BYTES_PER_PACKED_BYTE = 128,
    BYTES_PER_PLAIN_BYTE = 16,
    BYTES_PER_HISTORY_BYTE = 4,
    TEXT_OVERHEAD = 48
};

void named_source_init(struct named_source *named, const struct input_request *request,
                       struct contents *contents)
{
    *named = (struct named_source){.path = g_strdup(request->path),
                                   .name = g_path_get_basename(request->path),
                                   .contents = contents,
                                   .history = request->history};
    named->source = (struct source){.host = "",
                                    .target = named->name,
                                    .is_recorded = true,
                                    .machine = OWN_MACHINE,
                                    .queue_size = 4096,
                                    .destroy = named_source_destroy};
    kinds_init(&named->kinds);
}

struct source *named_source_ready(struct named_source *named)
{
    source_set_kinds(&named->source, &named->kinds);
    return &named->source;
}

struct profile *named_source_begin(struct named_source *named, struct ingest *ingest)
{
    named->ingest = ingest;
    return &ingest->profile;
}

void named_source_destroy(struct source *source)
{
    struct named_source *named = (struct named_source *)source;
    g_clear_pointer(&named->contents, contents_free);
    kinds_destroy(&named->kinds);
    g_strfreev(named->source.hosts);
    g_free(named->path);
    g_free(named->name);
    g_free(named);
}

bool named_source_blame(const struct named_source *named, struct error *error)
{
    return error_within(error, "cannot open %s", named->path);
}

bool named_source_finish(struct named_source *named, struct error *error)
{
    bool is_whole = contents_check(named->contents, error) || named_source_blame(named, error);
    g_clear_pointer(&named->contents, contents_free);
    return is_whole;
}

static uint64_t allowance_of(const struct named_source *named)
{
    const struct contents *contents = named->contents;
    uint64_t earned = contents->size * BYTES_PER_PLAIN_BYTE;
    if (contents->packed)
        earned = MIN(earned, contents->packed * BYTES_PER_PACKED_BYTE);
    uint64_t given = MIN(named->history, UINT64_MAX / 8) * BYTES_PER_HISTORY_BYTE;
    return LEAST_ALLOWANCE + MAX(earned, given);
}

static bool has_ids_left(const struct table *table, unsigned bits)
{
    return table->limit + ROOM_FOR_ONE_STEP <= LOW_BITS(bits);
}

bool named_source_fits(const struct named_source *named, struct profile *profile,
                       struct error *error)
{
    uint64_t taken = named->charged, allowance = allowance_of(named);
    if (profile) {
        history_check_file(named->ingest);
        if (!has_ids_left(&profile->stacks.frames, CELL_FRAME_BITS) ||
            !has_ids_left(&profile->stacks.stacks, CELL_STACK_BITS) ||
            !has_ids_left(&profile->tasks.table, CELL_TASK_BITS))
            return error_set(error, "it has more frames, stacks or threads than viewer can hold");
        taken += table_bytes(&profile->stacks.frames) + table_bytes(&profile->stacks.stacks) +
                 table_bytes(&profile->tasks.table) + table_bytes(&profile->store.cells.table) +
                 profile->store.bytes;
    }
    if (taken <= allowance)
        return true;
    error_set(error, "it needs more than %lu MB of memory, the limit for a file of its size",
              allowance >> 20);
    return error_remedy(error, "if you trust it, --history SIZE allows %d times SIZE more",
                        BYTES_PER_HISTORY_BYTE);
}

uint64_t foreign_text_cost(const char *foreign)
{
    uint64_t cost = TEXT_OVERHEAD;
    for (const char *at = foreign; *at; at++)
        cost += g_ascii_isprint(*at) ? 1 : strlen("\\xNN");
    return cost;
}

void named_source_charge_text(struct named_source *named, const char *foreign)
{
    named->charged += foreign_text_cost(foreign);
}

uint32_t named_source_task(struct named_source *named, struct profile *profile,
                           const struct named_task *task)
{
    uint32_t known = profile->tasks.table.count, id = tasks_intern_named(&profile->tasks, task);
    if (profile->tasks.table.count > known) {
        named_source_charge_text(named, task->name);
        named_source_charge_text(named, task->process_name);
        named_source_charge_text(named, task->cgroup ?: "");
        named_source_charge_text(named, task->host ? task->host->chars : "");
    }
    return id;
}

/* Locations of one function may differ only in their lines: many tools give no addresses. */
static uint64_t place_of(uint64_t address, const struct frame_lines *lines)
{
    for (size_t i = 0; lines && i < lines->count; i++)
        address = hash_pair(hash_pair(address, lines->at[i].id),
                            lines->at[i].inlined ? lines->at[i].inlined->id : 0);
    return address;
}

uint32_t named_frame_add(struct stacks *stacks, const struct named_frame *named)
{
    /* Labels of one name may differ in the views that show them. */
    uint64_t place = place_of(named->address, named->lines);
    if (named->is_machinery || named->kind == CODE_RUNTIME)
        place = hash_pair(place, (uint64_t)named->kind + 1);
    uint32_t id = stacks_named_frame(stacks, named->dso, named->symbol, place, named->kind);
    struct frame *frame = stacks_frame(stacks, id);
    frame_lines_free(frame->lines);
    frame->lines = named->lines;
    frame->naming.address = named->address;
    frame->naming.failure = named->failure;
    frame->is_machinery = named->is_machinery;
    return id;
}

struct callchain named_call(struct stacks *stacks, struct callchain caller, uint32_t frame)
{
    if (!caller.frame)
        return (struct callchain){frame, 0};
    bool is_cut = !caller.callers &&
                  stacks_frame(stacks, caller.frame)->naming.symbol_id == stacks->cut_label->id;
    return (struct callchain){frame, is_cut ? STACK_CUT
                                            : stacks_push(stacks, caller.callers, caller.frame)};
}
