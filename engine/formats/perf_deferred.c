#include "engine/formats/perf_deferred.h"

#define MOST_HELD ((size_t)128 << 20)

enum { OVERHEAD = 96 /* bytes that holding a record takes, beside its own */ };

struct held {
    struct record *record;
    uint64_t cookie; /* 0 once it waits no more */
};

static void free_held(void *held)
{
    g_free(((struct held *)held)->record);
    g_free(held);
}

static void end_waiting(void *samples)
{
    for (size_t i = 0; i < ((GPtrArray *)samples)->len; i++)
        ((struct held *)((GPtrArray *)samples)->pdata[i])->cookie = 0;
    g_ptr_array_unref(samples);
}

void perf_deferred_init(struct perf_deferred *deferred)
{
    *deferred =
        (struct perf_deferred){.waiting = g_hash_table_new_full(NULL, NULL, NULL, end_waiting)};
}

void perf_deferred_destroy(struct perf_deferred *deferred)
{
    g_hash_table_unref(deferred->waiting);
    g_queue_clear_full(&deferred->records, free_held);
}

/* NULL unless some of the thread's samples wait for this cookie. */
static GPtrArray *waiting_for(const struct perf_deferred *deferred, int32_t tid, uint64_t cookie)
{
    GPtrArray *samples = g_hash_table_lookup(deferred->waiting, GINT_TO_POINTER(tid));
    return samples && ((struct held *)samples->pdata[0])->cookie == cookie ? samples : NULL;
}

bool perf_deferred_hold(struct perf_deferred *deferred, const struct record *record,
                        uint64_t cookie)
{
    if (!cookie && !deferred->records.length)
        return false;
    struct held *held = g_new(struct held, 1);
    *held = (struct held){g_memdup2(record, record->size), cookie};
    g_queue_push_tail(&deferred->records, held);
    deferred->bytes += record->size + OVERHEAD;
    /* After an exit no chain comes, and after an exec it is the new program's. */
    if (record->type == RECORD_EXIT || record->type == RECORD_EXEC)
        g_hash_table_remove(deferred->waiting, GINT_TO_POINTER(record->tid));
    if (!cookie)
        return true;
    GPtrArray *samples = waiting_for(deferred, record->tid, cookie);
    if (!samples) {
        /* If the thread's earlier samples still wait, their chain was lost. */
        samples = g_ptr_array_new();
        g_hash_table_replace(deferred->waiting, GINT_TO_POINTER(record->tid), samples);
    }
    g_ptr_array_add(samples, held);
    return true;
}

/* The addresses go between the kernel's chain and the registers. Returns the bytes added. */
static size_t insert_chain(struct held *held, struct cursor addresses)
{
    size_t old_size = held->record->size, added = MIN(addresses.left, RECORD_MAX_SIZE - old_size);
    held->record = g_realloc(held->record, old_size + added);
    struct sampled_stack *stack = (void *)sample_stack((struct sample_record *)held->record);
    char *at = (char *)sampled_registers(stack);
    memmove(at + added, at, old_size - (size_t)(at - (char *)held->record));
    memcpy(at, addresses.at, added);
    stack->user_depth += (uint16_t)(added / 8);
    held->record->size += (uint32_t)added;
    return added;
}

void perf_deferred_complete(struct perf_deferred *deferred, const struct deferred_chain *chain)
{
    GPtrArray *samples = waiting_for(deferred, chain->tid, chain->cookie);
    if (!samples)
        return;
    for (size_t i = 0; i < samples->len; i++) {
        if (deferred->bytes < 2 * MOST_HELD)
            deferred->bytes += insert_chain(samples->pdata[i], chain->addresses);
        else
            deferred->given_up++;
    }
    g_hash_table_remove(deferred->waiting, GINT_TO_POINTER(chain->tid));
}

bool perf_deferred_take(struct perf_deferred *deferred, bool is_at_end, struct record *out)
{
    if (!deferred->records.length)
        return false;
    struct held *held = g_queue_peek_head(&deferred->records);
    if (held->cookie) {
        if (!is_at_end && deferred->bytes < MOST_HELD)
            return false;
        if (!is_at_end)
            deferred->given_up += waiting_for(deferred, held->record->tid, held->cookie)->len;
        g_hash_table_remove(deferred->waiting, GINT_TO_POINTER(held->record->tid));
    }
    memcpy(out, held->record, held->record->size);
    deferred->bytes -= held->record->size + OVERHEAD;
    free_held(g_queue_pop_head(&deferred->records));
    return true;
}
