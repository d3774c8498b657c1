#include "engine/capture/repeats.h"

struct copy {
    uint16_t cpu;
    uint32_t event;
    uint64_t id;
};

struct copies {
    GHashTable *by_thread; /* a GArray of struct copy */
};

struct copies *copies_new(void)
{
    struct copies *copies = g_new(struct copies, 1);
    copies->by_thread = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return copies;
}

void copies_free(struct copies *copies)
{
    if (copies)
        g_hash_table_unref(copies->by_thread);
    g_free(copies);
}

bool copies_admit(struct copies *copies, const struct record *record, uint32_t event, uint64_t id)
{
    void *tid = GINT_TO_POINTER(record->tid);
    if (record->type == RECORD_EXIT)
        g_hash_table_remove(copies->by_thread, tid);
    /* Records of tasks and mappings can be applied twice. */
    if (record->type != RECORD_SAMPLE && record->type != RECORD_SWITCH)
        return true;
    GArray *heard = g_hash_table_lookup(copies->by_thread, tid);
    if (!heard) {
        heard = g_array_new(FALSE, FALSE, sizeof(struct copy));
        g_hash_table_insert(copies->by_thread, tid, heard);
    }
    for (size_t i = 0; i < heard->len; i++) {
        const struct copy *copy = &g_array_index(heard, struct copy, i);
        if (copy->cpu == record->cpu && copy->event == event)
            return copy->id == id;
    }
    g_array_append_vals(heard, &(struct copy){record->cpu, event, id}, 1);
    return true;
}

void handover_init(struct handover *handover, uint64_t cut)
{
    *handover = (struct handover){cut, g_hash_table_new(NULL, NULL)};
}

void handover_destroy(struct handover *handover)
{
    g_hash_table_unref(handover->twins);
}

bool handover_admits_sampled(const struct handover *handover, uint64_t time, bool is_old)
{
    return is_old == (time < handover->cut);
}

/*
 * The two records of one occurrence have different times, so a cut could fall between them. But the
 * kernel serves the newer event first. So a new record always counts, and an old one counts unless
 * it follows its twin.
 */
bool handover_admits_exact(struct handover *handover, const struct record *record, uint16_t event,
                           bool is_old)
{
    void *key = GSIZE_TO_POINTER((size_t)record->cpu << 32 | (size_t)record->type << 16 | event);
    void *tid = GINT_TO_POINTER(record->tid), *twin_tid;
    if (!is_old) {
        g_hash_table_insert(handover->twins, key, tid);
        return true;
    }
    return !g_hash_table_steal_extended(handover->twins, key, NULL, &twin_tid) || twin_tid != tid;
}
