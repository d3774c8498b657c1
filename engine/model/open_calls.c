#include "engine/model/open_calls.h"

#include <xxhash.h>

static guint hash_key(const void *key)
{
    return (guint)XXH3_64bits(key, sizeof(struct call_key));
}

static gboolean keys_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct call_key)) == 0;
}

void open_calls_clear(struct open_calls *calls)
{
    g_clear_pointer(&calls->table, g_hash_table_unref);
}

const struct probe_hit *probe_hit_of(const struct sample_record *sample)
{
    return sample->raw_size >= sizeof(struct probe_hit) ? (const void *)(sample + 1) : NULL;
}

struct call_key call_key_of(const struct sample_record *sample, unsigned event)
{
    const struct probe_hit *hit = probe_hit_of(sample);
    g_assert(hit);
    /* Go moves a stack as it grows, but the distance from its top stays. */
    return (struct call_key){
        .goroutine = hit->goroutine,
        .depth = hit->stack_top - hit->stack_pointer,
        .return_address = hit->return_address,
        .pid = sample->head.pid,
        .event = event,
    };
}

static gboolean is_old(void *call, void *unused G_GNUC_UNUSED, void *calls)
{
    return ((struct open_calls *)calls)->opened - ((struct open_call *)call)->serial >
           MAX_OPEN_CALLS / 2;
}

void *open_calls_add(struct open_calls *calls, struct call_key key, size_t size)
{
    g_assert(size >= sizeof(struct open_call));
    if (!calls->table)
        calls->table = g_hash_table_new_full(hash_key, keys_equal, g_free, NULL);
    if (g_hash_table_size(calls->table) == MAX_OPEN_CALLS)
        calls->dropped += g_hash_table_foreach_remove(calls->table, is_old, calls);
    struct open_call *call = g_malloc(size);
    *call = (struct open_call){key, calls->opened++};
    g_hash_table_add(calls->table, call);
    return call;
}

void *open_calls_find(const struct open_calls *calls, struct call_key key)
{
    return calls->table ? g_hash_table_lookup(calls->table, &key) : NULL;
}

bool open_calls_remove(struct open_calls *calls, struct call_key key)
{
    return calls->table && g_hash_table_remove(calls->table, &key);
}
