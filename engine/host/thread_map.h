/* The threads that events are opened on, in the order they were added. Shared by reference. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdint.h>

#define ANY_THREAD (-1)

struct thread_map;

/*
 * Returns a map of `count` threads, with one reference, which is the caller's. Without `tids`, each
 * slot is ANY_THREAD.
 */
struct thread_map *thread_map_new(const int32_t *tids, size_t count);
/* One ANY_THREAD slot named "dummy", for events that follow a CPU. */
struct thread_map *thread_map_new_dummy(void);
/* The threads of a process; empty when it is gone. */
struct thread_map *thread_map_from_pid(int32_t pid);
/* Takes a reference and returns the map. The count is not atomic, so threads must take turns. */
struct thread_map *thread_map_ref(struct thread_map *map);
/* Drops a reference, and frees the map with the last. It accepts NULL. */
void thread_map_unref(struct thread_map *map);

/* Appends a thread unless it is there already. */
void thread_map_add(struct thread_map *map, int32_t tid);
/* Appends it in any case, so that events are opened on it once more. */
void thread_map_add_again(struct thread_map *map, int32_t tid);
/* The number of slots, in which a thread that was added again counts again. */
size_t thread_map_count(const struct thread_map *map);
/* The thread in the slot `index`, which must be below the count. */
int32_t thread_map_tid(const struct thread_map *map, size_t index);
/*
 * The name of the thread in that slot, which the map owns. It is read from /proc on first use, and
 * is "" for a thread that is gone.
 */
const char *thread_map_name(struct thread_map *map, size_t index);
/* The first slot of `tid`, or -1. */
int thread_map_index(const struct thread_map *map, int32_t tid);

/*
 * As perf.data's THREAD_MAP record. NULL when the threads exceed a record's 64 KiB. Free it with
 * g_free().
 */
struct perf_event_header *thread_map_to_record(struct thread_map *map);
/* Returns a new map from such a record, or NULL when the record is malformed. */
struct thread_map *thread_map_from_record(const struct perf_event_header *record);

typedef struct thread_map ThreadMap;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadMap, thread_map_unref)
