#include "engine/host/thread_map.h"

#include "engine/host/proc.h"
#include "symbols/cursor.h"

enum { RECORD_THREAD_MAP = 73 };

/* Also the layout of an entry in the record. */
struct slot {
    int64_t tid;
    char name[16];
};

struct thread_map {
    GArray *slots;
    GHashTable *positions; /* tid to index + 1 */
};

static struct slot *slot_at(const struct thread_map *map, size_t index)
{
    g_assert(index < map->slots->len);
    return &g_array_index(map->slots, struct slot, index);
}

static void append(struct thread_map *map, struct slot slot)
{
    g_array_append_val(map->slots, slot);
    if (thread_map_index(map, (int32_t)slot.tid) < 0)
        g_hash_table_insert(map->positions, GINT_TO_POINTER(slot.tid),
                            GUINT_TO_POINTER(map->slots->len));
}

struct thread_map *thread_map_new(const int32_t *tids, size_t count)
{
    struct thread_map *map = g_rc_box_new(struct thread_map);
    map->slots = g_array_new(FALSE, FALSE, sizeof(struct slot));
    map->positions = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++)
        append(map, (struct slot){.tid = tids ? tids[i] : ANY_THREAD});
    return map;
}

struct thread_map *thread_map_new_dummy(void)
{
    struct thread_map *map = thread_map_new(NULL, 0);
    append(map, (struct slot){ANY_THREAD, "dummy"});
    return map;
}

struct thread_map *thread_map_from_pid(int32_t pid)
{
    g_autoptr(GArray) tids = proc_threads(pid);
    return thread_map_new((const void *)tids->data, tids->len);
}

struct thread_map *thread_map_ref(struct thread_map *map)
{
    return g_rc_box_acquire(map);
}

static void clear(void *box)
{
    struct thread_map *map = box;
    g_array_unref(map->slots);
    g_hash_table_unref(map->positions);
}

void thread_map_unref(struct thread_map *map)
{
    if (map)
        g_rc_box_release_full(map, clear);
}

void thread_map_add(struct thread_map *map, int32_t tid)
{
    if (thread_map_index(map, tid) < 0)
        append(map, (struct slot){.tid = tid});
}

void thread_map_add_again(struct thread_map *map, int32_t tid)
{
    append(map, (struct slot){.tid = tid});
}

size_t thread_map_count(const struct thread_map *map)
{
    return map->slots->len;
}

int32_t thread_map_tid(const struct thread_map *map, size_t index)
{
    return (int32_t)slot_at(map, index)->tid;
}

const char *thread_map_name(struct thread_map *map, size_t index)
{
    struct slot *slot = slot_at(map, index);
    if (!*slot->name) {
        g_autofree char *name = proc_name((int32_t)slot->tid, (int32_t)slot->tid);
        g_strlcpy(slot->name, name ? name : "", sizeof slot->name);
    }
    return slot->name;
}

int thread_map_index(const struct thread_map *map, int32_t tid)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(map->positions, GINT_TO_POINTER(tid))) - 1;
}

struct perf_event_header *thread_map_to_record(struct thread_map *map)
{
    uint64_t count = thread_map_count(map);
    size_t size = sizeof(struct perf_event_header) + sizeof count + count * sizeof(struct slot);
    if (size > UINT16_MAX)
        return NULL;
    struct perf_event_header *record = g_malloc(size);
    *record = (struct perf_event_header){.type = RECORD_THREAD_MAP, .size = (uint16_t)size};
    char *at = mempcpy(record + 1, &count, sizeof count);
    for (size_t i = 0; i < count; i++) {
        thread_map_name(map, i);
        at = mempcpy(at, slot_at(map, i), sizeof(struct slot));
    }
    return record;
}

struct thread_map *thread_map_from_record(const struct perf_event_header *record)
{
    struct cursor cursor = cursor_over(record, record->size);
    cursor_take(&cursor, sizeof *record);
    g_autoptr(ThreadMap) map = thread_map_new(NULL, 0);
    for (uint64_t left = cursor_u64(&cursor); left && !cursor.failed; left--) {
        struct slot slot;
        cursor_copy(&cursor, &slot, sizeof slot);
        slot.name[sizeof slot.name - 1] = '\0';
        append(map, slot);
    }
    return record->type == RECORD_THREAD_MAP && !cursor.failed ? g_steal_pointer(&map) : NULL;
}
