#include "engine/capture/held_walks.h"

#include "engine/model/attr.h"
#include "symbols/cursor.h"

struct held_walk {
    enum dispatch dispatch; /* DISPATCH_NONE while there is no walk */
    struct walk_record *record;
};

static void free_held(void *pointer)
{
    struct held_walk *held = pointer;
    if (held)
        g_free(held->record);
    g_free(held);
}

void held_walks_destroy(struct held_walks *walks)
{
    g_clear_pointer(&walks->by_cpu, g_ptr_array_unref);
}

static struct held_walk *find_held(const struct held_walks *walks, int cpu)
{
    return walks->by_cpu && (unsigned)cpu < walks->by_cpu->len ? walks->by_cpu->pdata[cpu] : NULL;
}

static struct held_walk *add_held(struct held_walks *walks, int cpu)
{
    if (!walks->by_cpu)
        walks->by_cpu = g_ptr_array_new_with_free_func(free_held);
    if ((unsigned)cpu >= walks->by_cpu->len)
        g_ptr_array_set_size(walks->by_cpu, cpu + 1);
    struct held_walk *held = walks->by_cpu->pdata[cpu] = g_new0(struct held_walk, 1);
    held->record = g_malloc(sizeof *held->record + WALK_MOST_WORDS * sizeof(uint64_t));
    return held;
}

void held_walks_add(struct held_walks *walks, int cpu, const struct perf_event_header *raw)
{
    struct held_walk *held = find_held(walks, cpu) ?: add_held(walks, cpu);
    held->dispatch = DISPATCH_NONE;
    struct cursor in = cursor_over(raw, raw->size);
    const struct sample_start *start = cursor_take(&in, sizeof *start);
    cursor_u32(&in); /* the size of the raw data */
    const struct walk_header *header = cursor_take(&in, sizeof *header);
    if (in.failed || header->count > WALK_MOST_WORDS)
        return;
    size_t size = header->count * sizeof(uint64_t);
    const void *words = cursor_take(&in, size);
    if (in.failed)
        return;
    held->dispatch = (enum dispatch)header->dispatch;
    *held->record = (struct walk_record){
        .head = {.size = (uint32_t)(sizeof *held->record + size),
                 .type = RECORD_WALK,
                 .cpu = (uint16_t)cpu,
                 .time = start->time,
                 .pid = start->pid,
                 .tid = start->tid},
        .tag = header->tag,
        .count = header->count,
    };
    memcpy(held->record->words, words, size);
}

void held_walks_forget(struct held_walks *walks, int cpu)
{
    struct held_walk *held = find_held(walks, cpu);
    if (held)
        held->dispatch = DISPATCH_NONE;
}

const struct walk_record *held_walks_take(struct held_walks *walks, int cpu, enum dispatch dispatch,
                                          const struct perf_event_header *raw)
{
    struct held_walk *held = find_held(walks, cpu);
    if (!held || held->dispatch == DISPATCH_NONE)
        return NULL;
    const struct sample_start *start = (const void *)raw;
    bool is_in_user_code = (raw->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    bool is_its_own = dispatch == held->dispatch && start->tid == held->record->head.tid &&
                      (dispatch != DISPATCH_FLAT || is_in_user_code);
    /* A tracepoint runs its programs first, and then each of the events on it takes a sample. */
    bool serves_several = dispatch == DISPATCH_TRACEPOINT || dispatch == DISPATCH_PROBE;
    if (!is_its_own || !serves_several)
        held->dispatch = DISPATCH_NONE;
    return is_its_own ? held->record : NULL;
}
