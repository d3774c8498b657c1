/*
 * Calls of probed functions that have begun and not ended. A call is known by its place on its
 * stack, not by its thread: fibers and goroutines change threads, and an exception skips exits.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "engine/model/probe_hit.h"
#include "engine/model/record.h"

enum { MAX_OPEN_CALLS = 64 * 1024 };

/* The first member of what a user of the table keeps for each call. */
struct open_call {
    struct call_key {
        uint64_t goroutine, depth;
        uint32_t return_address;
        int32_t pid;
        uint64_t event;
    } key;
    uint64_t serial;
};

/* All zeroes is an empty table. */
struct open_calls {
    GHashTable *table; /* a set of struct open_call, or NULL */
    uint64_t opened;
    uint64_t dropped; /* from a full table; its user may reset this */
};

/* Forgets all calls and frees their memory. The table can be used again. */
void open_calls_clear(struct open_calls *calls);
/* The sample's raw data, or NULL when it is too short to be that of a user probe. */
const struct probe_hit *probe_hit_of(const struct sample_record *sample);
/* The same at a call's entry and at its exit, given the same `event`. The sample has a hit. */
struct call_key call_key_of(const struct sample_record *sample, unsigned event);

/*
 * Returns `size` bytes for the call, in place of any earlier call with the key, which was left
 * without an exit. When the table is full, the older half of it is dropped first.
 */
void *open_calls_add(struct open_calls *calls, struct call_key key, size_t size);
/* The bytes that open_calls_add() gave for the call, or NULL when there is no such call. */
void *open_calls_find(const struct open_calls *calls, struct call_key key);
/* Forgets the call and frees its bytes. Returns whether there was such a call. */
bool open_calls_remove(struct open_calls *calls, struct call_key key);
